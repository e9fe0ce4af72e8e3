import pytest

from cxrviewer.analysis.findings import NIH_FINDINGS
from trainer.errors import TrainingError
from trainer.table import read_table

HEADER = ",".join(["path", "patient", *NIH_FINDINGS])
CLEAN = "\n".join([HEADER, *(f"{n}.png,p{n // 2},{n % 2}" + ",0" * 13 for n in range(8))]) + "\n"


@pytest.fixture
def read(tmp_path):
    for number in range(8):
        (tmp_path / f"{number}.png").touch()

    def read(text):
        (tmp_path / "labels.csv").write_bytes(text.encode())
        return read_table(tmp_path / "labels.csv").splits

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        CLEAN.replace(",", " , "),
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
        ("1.png,p0,1", "1.png,p0,", "line 3: Atelectasis must be 1 or 0"),
        ("1.png,p0,1", "1.png,p0,-1", "not '-1'"),
        ("1.png,p0", "1.png,", "line 3: the path and the patient"),
        ("1.png,p0", "1.png,p0,1,1", "line 3: there are more cells"),
        ("1.png", "0.png", "lines 2 and 3"),
        ("1.png", "gone.png", "gone.png"),
        ("Hernia", "Mass", "one column called hernia"),
        ("path", "file", "no header"),
    ],
)
def test_what_is_ambiguous_is_named(read, old, new, cause):
    with pytest.raises(TrainingError, match=cause):
        read(CLEAN.replace(old, new))


def test_a_split_column_is_followed_but_may_not_part_a_patient(read):
    def with_splits(*splits):
        return "\n".join(f"{line},{split}" for line, split in zip(CLEAN.split(), ["Split", *splits], strict=True))

    assert len(read(with_splits(*["train"] * 4, "val", "val", "Test", "test"))["train"]) == 4
    with pytest.raises(TrainingError, match="both train and val: p2"):
        read(with_splits(*["train"] * 5, "val", "test", "test"))
