from pathlib import Path

import pytest

from cxrviewer.errors import UserError
from cxrviewer.imaging import Location
from cxrviewer.review.readers.reference_table import match_table
from cxrviewer.review.worklist import Film, Study


@pytest.fixture
def match(tmp_path):
    def match(text, *studies):
        (table := tmp_path / "labels.csv").write_text(text)
        listed = [
            Study(str(n), [Film(Location(Path("/x", x))) for x in names.split()]) for n, names in enumerate(studies)
        ]
        return {int(study.key): labels for study, labels in match_table(table, listed).labels.items()}

    return match


def test_films_are_found_by_the_ends_of_their_paths(match):
    found = match(
        "path;Effusion\na/1.png;1\nb\\1.png;0\nc/1.png;1\n2.png;0\n3.png;1\n", "a/1.jpg", "b/1.jpg", "d/1.jpg", "3 2"
    )
    assert {study: labels["Effusion"] for study, labels in found.items()} == {0: True, 1: False, 3: True}


def test_a_panels_columns_are_used_and_not_the_mined_labels_beside_them(match):
    header = "Image Index,Finding Labels,Fracture,Pneumothorax,Airspace opacity,Nodule or mass\n"
    assert match(f"{header}1.png,Pneumothorax,,NO,YES,NO\n", "1.png") == {
        0: {"Pneumothorax": False, "Airspace_opacity": True, "Nodule_or_mass": False}
    }
    with pytest.raises(UserError, match="line 2: Pneumothorax must be"):
        match(f"{header}1.png,Mass,NO,maybe,NO,NO\n", "1.png")


@pytest.mark.parametrize(("name", "reason"), [("1.png", "2 listed films are called"), ("9.png", "names none")])
def test_a_name_that_fits_two_films_or_none_is_refused(match, name, reason):
    with pytest.raises(UserError, match=reason):
        match(f"path,Effusion\n{name},0\n", "a/1.png", "b/1.png")
