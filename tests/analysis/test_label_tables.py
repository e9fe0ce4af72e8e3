import subprocess
import sys

import pytest

from cxrviewer.analysis.label_tables import LabelTable, finding_named, read_plain_table
from cxrviewer.analysis.vocabulary import known_terms
from cxrviewer.errors import UserError


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "labels.csv").write_text(text, encoding="utf-8")
        return tmp_path / "labels.csv"

    return save


def test_a_plain_table_needs_neither_patients_nor_its_films(saved, tmp_path):
    table = read_plain_table(saved("File;Oedema;Ward\nfilms\\a.png;yes;3\nb.png;0;4\nc.png;;4"))
    assert {row.path.relative_to(tmp_path).as_posix(): row.labels for row in table.rows} == {
        "films/a.png": {"Edema": True, "No_Finding": False},
        "b.png": {"Edema": False},
        "c.png": {},
    }
    assert table.unused_columns == ["ward"]


def test_every_spelling_in_the_vocabulary_names_its_own_finding():
    for label, term in known_terms().items():
        assert {finding_named(spelling.upper()) for spelling in (label, term.name, *term.also)} == {label}


@pytest.mark.parametrize(
    ("cell", "years"),
    [
        ("58", 58),
        ("058Y", 58),
        ("58 years", 58),
        ("018M", 1.5),
        ("58,5", 58.5),
        ("", None),
        ("411Y", None),
        ("-1", None),
    ],
)
def test_an_age_is_in_years_or_none(saved, cell, years):
    [row] = LabelTable(saved(f"path;Patient Age\na.png;{cell}"), "path")
    assert row.age() == years


def test_what_cannot_be_read_is_named(saved, tmp_path):
    [row] = LabelTable(saved("path,age\na.png,old"), "path")
    with pytest.raises(UserError, match="line 2: age must be a number, not 'old'"):
        row.age()
    with pytest.raises(UserError, match=r"gone\.csv cannot be read: No such file"):
        LabelTable(tmp_path / "gone.csv", "path")


def test_reading_tables_imports_no_runtime():
    script = "import sys, cxrviewer.analysis.label_tables; print({'onnxruntime', 'pydicom', 'torch'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
