"""Which files are one study, and which read each finds."""

import shutil

import pytest

from cxrviewer.errors import UserError
from cxrviewer.review.listing import load_studies
from cxrviewer.review.rendered_film import digest_at
from tests.imaging.builders import phantom, picture, write
from tests.made_up import finds, save_film

ANONYMOUS = {"PatientID": "ANON001", "PatientName": "Anonymous", "StudyInstanceUID": "1.2.3"}
NAMELESS = {"PatientID": "", "PatientName": "", "StudyInstanceUID": "1.2.3"}
PROVEN = {"PatientID": "A7", "PatientName": "Ito", "PatientBirthDate": "19610307", "StudyInstanceUID": "1.2.3"}


@pytest.fixture
def films(tmp_path):
    return tmp_path / "films"


@pytest.mark.parametrize(
    ("header", "first", "second", "folder", "studies"),
    [
        (ANONYMOUS, {}, {}, "", 1),
        (ANONYMOUS, {"PatientAge": "070Y"}, {"PatientAge": "025Y"}, "", 2),
        (ANONYMOUS, {"PatientSex": "F"}, {"PatientSex": "M"}, "", 2),
        (PROVEN, {"StudyDate": "20200101"}, {"StudyDate": "20230101"}, "", 2),
        (PROVEN, {"AccessionNumber": "1"}, {"AccessionNumber": "2"}, "", 2),
        (PROVEN, {"AccessionNumber": "1"}, {}, "other", 1),
        (ANONYMOUS, {}, {}, "other", 2),
        (NAMELESS, {}, {}, "other", 2),
    ],
)
def test_files_are_one_study_only_where_nothing_speaks_against_it(films, header, first, second, folder, studies):
    save_film(films / "a.dcm", 1, **header | first)
    save_film(films / folder / "b.dcm", 2, **header | second)
    assert len(load_studies([films])[0]) == studies


def test_a_read_is_found_from_any_of_its_files_and_covers_no_later_one(restart, films):
    for number in (2, 3):
        save_film(films / f"{number}.dcm", number, **NAMELESS)
    restart(films).sign_normal()
    assert restart(films / "3.dcm").selection.study.state == "signed"
    save_film(films / "1.dcm", 1, **NAMELESS)
    (study,) = restart(films).worklist.rows
    assert [bool(study.read.signature_for(film.digest)) for film in study.films] == [False, True, True]
    assert study.state == "in progress"


def test_a_read_follows_the_pixels_and_not_the_path(restart, films):
    location = write(films / "x.png", picture(phantom(seed=1), "PNG"))
    signed = restart(films).sign_normal().selection.study.read
    shutil.move(location.path, films / "y.png")
    write(location.path, picture(phantom(seed=2), "PNG"))
    viewer = restart(films)
    assert (viewer.go_to("x.png").state, viewer.go_to("y.png").read) == ("unread", signed)
    assert signed.signature_for(digest_at(location)) is None


def test_a_study_that_was_split_by_hand_stays_so_and_loses_its_signature(restart, films):
    for number in (1, 2):
        save_film(films / f"{number}.dcm", number, **PROVEN)
    viewer = restart(films)
    viewer.editor.edit(finds("Mass"))
    viewer.sign_normal().go_to("2.dcm")
    viewer.editor.amend()
    viewer.editor.draw(viewer.editor.draft("length", ((0, 0), (9, 9))))
    viewer.settle().study_editor.split_off()
    assert viewer.settle().groups() == [["1.dcm"], ["2.dcm"]]
    viewer = restart(films)
    rest, part = viewer.go_to("1.dcm").read, viewer.go_to("2.dcm").read
    assert (rest.signatures, rest.history[0].present, rest.measurements) == ([], ["Mass"], ())
    assert (part.history, part.report.observations, len(part.measurements)) == ((), (), 1)


def test_studies_are_joined_by_hand_unless_they_contradict_each_other(restart, films):
    for number, sex in enumerate(["F", "", "M"]):
        save_film(films / str(number) / f"{number}.dcm", number, **ANONYMOUS, PatientSex=sex)
    viewer = restart(films).sign_normal()
    man, unstated = viewer.go_to("2.dcm"), viewer.go_to("1.dcm")
    viewer.go_to("0.dcm")
    assert viewer.study_editor.joinable() == [unstated]
    with pytest.raises(UserError, match="differ in sex"):
        viewer.study_editor.join(man)
    viewer.study_editor.join(unstated)
    assert viewer.settle().selection.study.state == "in progress"
    assert restart(films).groups() == [["0.dcm", "1.dcm"], ["2.dcm"]]
