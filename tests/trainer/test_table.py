import pytest

from cxrviewer.errors import UserError
from tests.made_up import save_film
from trainer.data import read_data
from trainer.data.label_names import NIH_FINDINGS
from trainer.recipe import Reading

HEADER = ",".join(["path", "patient", *NIH_FINDINGS])
CLEAN = "\n".join([HEADER, *(f"{n}.png,p{n // 2},{n % 2}" + ",0" * 13 for n in range(8))]) + "\n"


@pytest.fixture
def read(tmp_path):
    for number in range(8):
        (tmp_path / f"{number}.png").touch()

    def read(text):
        (tmp_path / "labels.csv").write_bytes(text.encode())
        return read_data([tmp_path / "labels.csv"], Reading()).splits

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("1.png,p0", "1.png,P0.0"),
        CLEAN.replace("1.png,p0", "1.png,p\N{FULLWIDTH DIGIT ZERO}"),
        "\ufeffOur reads, March\n\n" + CLEAN.replace("\n", "\n,,,\n"),
        CLEAN.replace(HEADER, HEADER.upper().replace("_", " ")),
        CLEAN.replace(",0", ",No").replace(",1,", ",TRUE,"),
        CLEAN.replace(",", ";").replace(";0", ";0,0").replace(";1;", ";1,0;"),
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(read, text):
    clean = read(CLEAN)
    assert sum(film.findings == {"Atelectasis"} for films in clean.values() for film in films) == 4
    assert read(text) == clean


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("1.png,p0,1", "1.png,p0,-1", "not '-1'"),
        ("1.png,p0", "1.png,", "line 3: splits are by patient"),
        ("1.png,p0", "1.png,p0,1,1", "line 3: there are 18 cells"),
        ("1.png", "0.png", "line 3: the same image is on line 2"),
        ("1.png,p0,1,0,0", "1.png,p0,1", "line 3: there are 14 cells"),
        ("Hernia", "Mass", "more than one column for Mass"),
        ("path", "where", "no header"),
    ],
)
def test_what_is_ambiguous_is_named(read, old, new, cause):
    with pytest.raises(UserError, match=cause):
        read(CLEAN.replace(old, new))


def test_a_split_column_is_followed_but_may_not_part_a_patient(read):
    def with_splits(*splits):
        return "\n".join(f"{line},{split}" for line, split in zip(CLEAN.split(), ["Split", *splits], strict=True))

    assert len(read(with_splits(*["train"] * 4, "val", "val", "Test", "test"))["train"]) == 4
    with pytest.raises(UserError, match="both train and val: p2"):
        read(with_splits(*["train"] * 5, "val", "test", "test"))


def labels(splits):
    return {film.path.stem: film.labels for films in splits.values() for film in films}


def test_blank_cells_and_absent_columns_are_masked(read, capsys):
    found = labels(read("path,patient,Mass,Efusion\n0.png,a,1,0\n1.png,b,,1\n2.png,c,0,0"))
    assert found == {"0": {"Mass": True, "No_Finding": False}, "1": {}, "2": {"Mass": False}}
    assert "not used: efusion" in capsys.readouterr().err
    with pytest.raises(UserError, match="Mass has blanks and no 0"):
        read("path,patient,Mass\n0.png,a,1\n1.png,b,\n2.png,c,")


def test_findings_may_be_listed_in_one_column(read):
    found = labels(read("File;Patient ID;Labels\n0.png;a;mass|Pleural effusion\n1.png;b;No finding\n2.png;c;Mass"))
    assert found["1"] == {"Effusion": False, "Mass": False, "No_Finding": True} and found["0"]["Effusion"]
    with pytest.raises(UserError, match=r"line 2: findings must be .* not 'Tumour'"):
        read("path,patient,findings\n0.png,a,Tumour")


def test_ages_may_be_written_as_in_dicom(read):
    splits = read("path,patient,age,Mass\n0.png,a,058Y,1\n1.png,b,,0\n2.png,c,61,0")
    assert {film.patient: film.age for films in splits.values() for film in films} == {"a": 58, "b": None, "c": 61}


def test_dicom_files_name_their_own_patients(read, tmp_path):
    for number in range(6):
        save_film(tmp_path / f"{number}.dcm", number, PatientID=f"H{number // 2}", PatientSex="M")
    splits = read("path,Mass\n" + "\n".join(f"{number}.dcm,{number % 2}" for number in range(6)))
    assert sorted((a.patient, b.patient, a.sex) for a, b in splits.values()) == [
        (f"h{n}", f"h{n}", "M") for n in range(3)
    ]
    with pytest.raises(UserError, match="line 2: splits are by patient"):
        read("path,Mass\n0.png,1")
