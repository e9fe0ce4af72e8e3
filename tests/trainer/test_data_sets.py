"""The published layouts, on made-up sets."""

from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cxrviewer.errors import UserError
from tests.trainer.made_up_sets import make_chexpert, make_chexpert_batches, make_rsna, make_vindr, make_vindr_physionet
from trainer.data import kind_of, read_data
from trainer.data.films import LabelledFilm, split_by_patient
from trainer.recipe import Reading


def by_patient(*paths, **reading):
    return {film.patient: film for films in read_data(paths, Reading(**reading)).splits.values() for film in films}


def sizes(*paths, **reading):
    return [len(films) for films in read_data(paths, Reading(**reading)).splits.values()]


def test_nih_as_published(nih):
    (nih / "Data_Entry_2017_v2020.csv").rename(nih / "Data_Entry_2017.csv")
    (nih / "images_001").mkdir()
    (nih / "images").rename(nih / "images_001" / "images")
    pooled = [(nih / f"{split}_list.txt").read_text() for split in ("train", "val")]
    (nih / "train_val_list.txt").write_text("\n".join(pooled))
    for split in ("train", "val"):
        (nih / f"{split}_list.txt").unlink()
    assert sizes(nih, split=(60, 20, 20)) == [71, 25, 16]
    first = by_patient(nih)["1"]
    assert first.path.is_file() and first.findings == {"Mass"} and first.boxes["Mass"][0][0] == 176 / 1024
    for name in ("train_val", "test"):
        (nih / f"{name}_list.txt").unlink()
    assert sizes(nih, split=(60, 20, 20)) == [66, 23, 23]


def test_a_patient_in_two_splits_stops_the_run(nih):
    with (nih / "test_list.txt").open("a") as names:
        names.write("\n00000007_000.png")
    with pytest.raises(UserError, match=r"both train and test: 7$"):
        sizes(nih)


@pytest.mark.parametrize(("policy", "label"), [("ones", True), ("zeros", False), ("ignore", None)])
def test_chexpert_follows_the_uncertainty_policy(tmp_path, policy, label):
    films = by_patient(make_chexpert(tmp_path / "renamed"), uncertain=policy)
    assert len(films) == 48 and all(film.path.is_file() for film in films.values())
    normal, effusion, uncertain, heart = (films[f"patient{n:05}"] for n in range(4))
    assert uncertain.labels.get("Effusion") is label and uncertain.labels.get("No_Finding") is not True
    assert normal.labels["No_Finding"] and effusion.findings == {"Effusion"} and "Cardiomegaly" in heart.findings
    assert effusion.labels["Atelectasis"] is False and "Mass" not in effusion.labels
    assert (effusion.age, effusion.sex, effusion.view) == (51, "F", "AP")
    assert films["patient00040"].splits == ("test",)


@pytest.mark.parametrize(
    ("agreement", "labels"),
    [(1, [False, True, True, True]), (2, [False, None, True, True]), (3, [False, None, None, True])],
)
def test_vindr_counts_radiologists_not_boxes(tmp_path, agreement, labels):
    films = by_patient(make_vindr(tmp_path), agreement=agreement)
    assert [films[f"v{n}"].labels.get("Aortic_Enlargement") for n in range(4)] == labels
    assert [films[f"v{n}"].labels.get("No_Finding") for n in range(4)] == [x if x is None else not x for x in labels]
    assert films["v3"].boxes["Aortic_Enlargement"][0] == pytest.approx((17 / 128, 32 / 128, 63 / 128, 32 / 128))
    assert films["v0"].labels["Mass"] is False and "Edema" not in films["v0"].labels


def without_paths(films):
    assert all(film.path.is_file() for film in films.values())
    return {patient: replace(film, path=film.path.name) for patient, film in films.items()}


def test_chexpert_in_batches_reads_like_the_first_release(tmp_path):
    first_release = without_paths(by_patient(make_chexpert(tmp_path / "first")))
    download = make_chexpert_batches(tmp_path / "downloads" / "chexpertchestxrays-u20210408")
    for given_folder in (download, download.parent, *download.glob("*batch 1*")):
        assert without_paths(by_patient(given_folder)) == first_release
    assert not any("Lung_Opacity" in film.labels for film in first_release.values())


def test_chexpert_must_be_unpacked(tmp_path):
    (tmp_path / "CheXpert-v1.0 batch 1 (validate & csv).zip").touch()
    with pytest.raises(UserError, match="Unpack each"):
        sizes(tmp_path)


def test_vindr_from_physionet_has_more_classes_and_a_test_set(tmp_path):
    make_vindr_physionet(tmp_path / "vindr" / "physionet.org/files/vindr-cxr/1.0.0")
    films, kaggle = without_paths(by_patient(tmp_path / "vindr")), by_patient(make_vindr(tmp_path / "kaggle"))
    for name in ("v0", "v1", "v2", "v3"):
        for label in ("Aortic_Enlargement", "No_Finding", "Mass"):
            assert films[name].labels.get(label) == kaggle[name].labels.get(label)
        assert films[name].boxes == kaggle[name].boxes and films[name].splits == ("train", "val")
    assert films["v4"].findings == {"Pneumonia"} and films["v0"].labels["Edema"] is False
    assert [films[f"t{n}"].labels["No_Finding"] for n in range(4)] == [True, False, False, True]
    assert films["t1"].labels["Edema"] and films["t1"].boxes == {"Edema": [(0.25, 0.25, 0.25, 0.5)]}
    assert "Lung_Opacity" not in films["t1"].labels and sizes(tmp_path / "vindr")[2] == 4


@pytest.mark.parametrize(
    ("old", "new", "cause"), [("Edema", "Bronchitis", "no class bronchitis"), ("t3,0", "t3,2", "line 5")]
)
def test_a_fault_in_vindrs_labels_is_named(tmp_path, old, new, cause):
    table = make_vindr_physionet(tmp_path) / "annotations" / "image_labels_test.csv"
    table.write_text(table.read_text().replace(old, new))
    with pytest.raises(UserError, match=cause):
        sizes(tmp_path)


def test_rsna_as_published(tmp_path, capsys):
    films = without_paths(by_patient(make_rsna(tmp_path)))
    normal, opacity, other = (films[f"r-{n}"] for n in range(3))
    assert kind_of([tmp_path]) == "rsna" and len(films) == 12 and "names no patients" in capsys.readouterr().err
    assert normal.labels == {"Lung_Opacity": False, "No_Finding": True} and not normal.boxes
    assert other.labels == {"Lung_Opacity": False, "No_Finding": False} and other.radiologists_class == "other abnormal"
    assert opacity.findings == {"Lung_Opacity"} and len(opacity.boxes["Lung_Opacity"]) == 2
    assert opacity.boxes["Lung_Opacity"][0] == (1 / 4, 1 / 8, 1 / 16, 1 / 2)
    assert (opacity.age, opacity.sex, opacity.view, normal.age) == (51, "F", "PA", None)


def test_rsna_is_not_merged_with_nih(nih, tmp_path):
    with pytest.raises(UserError, match="same patients in training and in testing"):
        sizes(nih, make_rsna(tmp_path / "rsna"))


def test_merging_masks_what_a_source_lacks_and_keeps_each_ones_splits(tmp_path):
    sets = make_chexpert(tmp_path / "chexpert"), make_vindr(tmp_path / "vindr")
    films = by_patient(tmp_path)
    assert kind_of([tmp_path]) == "merged" and films == by_patient(*sets) and len(films) == 80
    assert "Aortic_Enlargement" not in films["chexpert patient00001"].labels
    assert sizes(tmp_path) == [one + other for one, other in zip(*map(sizes, sets), strict=True)]
    single = by_patient(tmp_path, single_finding=True, agreement=3, uncertain="ignore")
    assert len(single) == 24 + 16 and all(len(film.findings) <= 1 for film in single.values())


def test_a_folder_with_no_data_set_is_named(tmp_path):
    with pytest.raises(UserError, match="holds no label file"):
        sizes(tmp_path)


@given(st.lists(st.integers(0, 60), min_size=3).filter(lambda patients: len(set(patients)) >= 3), st.randoms())
def test_dealing_keeps_patients_whole_fills_every_split_and_ignores_order(patients, random):
    films = [LabelledFilm(Path(str(number)), str(patient), {}) for number, patient in enumerate(patients)]
    divided = [{film.patient for film in split} for split in split_by_patient(films, (70, 15, 15)).values()]
    assert all(divided) and sum(map(len, divided)) == len(set(patients))
    random.shuffle(films)
    assert [{film.patient for film in split} for split in split_by_patient(films, (70, 15, 15)).values()] == divided
    assert not divided[0] & {film.patient for film in split_by_patient(films, (80, 10, 10))["test"]}
