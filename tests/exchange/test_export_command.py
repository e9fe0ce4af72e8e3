"""`cxrviewer export`, and the set-up of `cxrviewer pacs`."""

import csv
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from cxrviewer.analysis import batch, phrases
from cxrviewer.cli import export
from cxrviewer.cli.export import open_store
from cxrviewer.review.cached_analyser import CachedAnalyser
from cxrviewer.review.listing import load_studies
from cxrviewer.review.reads.read import StudySummary
from cxrviewer.review.rendered_film import open_picture
from cxrviewer.review.storage.store import default_path
from tests import made_up
from tests.exchange.reports import AWKWARD_NOTE
from tests.exchange.terminal import run


@pytest.fixture
def clinic(tmp_path, monkeypatch, qapp):
    scripted = made_up.ScriptedAnalyser()
    for module in (export, batch):
        monkeypatch.setattr(module, "Analyser", lambda *arguments, **options: scripted)
    monkeypatch.setattr(CachedAnalyser, "load", lambda engine: scripted)
    made_up.save_film(
        tmp_path / "Zebedee" / "Quilla.dcm",
        1,
        "Effusion",
        PatientName="山田",
        PatientID="=1+1",
        SpecificCharacterSet="ISO_IR 192",
    )
    made_up.save_film(tmp_path / "Zebedee" / "second.dcm", 2, "Mass")
    return tmp_path / "Zebedee"


def sign_first(clinic, blind):
    (study, _), _ = load_studies([clinic])
    opinion, digest = StudySummary.of(made_up.analysis(["Effusion"])), open_picture(study.films[0]).digest
    with open_store() as store:
        session = store.create_session("Monday", "Dr Reader", blind)
        store.save_session(replace(session, sources=(clinic,)))

        def sign(read):
            read = made_up.writes(AWKWARD_NOTE + " Seen 2024-03-05: 山田")(made_up.finds("Effusion", side="left")(read))
            return read.record("signed", "Dr Reader", opinion, {digest: True})

        store.edit(session.id, study.key, study.label, sign)


def texts_in(folder):
    return [path.read_text(encoding="utf-8") for path in sorted(folder.iterdir())]


def rows_in(folder):
    (path,) = folder.iterdir()
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("kind", ["pdf", "epdf", "sr", "sc", "gsps", "text"])
def test_each_film_gets_a_file_and_a_bad_one_does_not_stop_the_rest(clinic, tmp_path, capsys, kind):
    (clinic / "broken.dcm").write_bytes(b"nothing")
    assert run("export", clinic, "--as", kind, "--out", tmp_path / "out") == 1
    printed = capsys.readouterr()
    assert (
        sorted(printed.out.split()) == sorted(map(str, (tmp_path / "out").iterdir())) and len(printed.out.split()) == 2
    )
    assert "broken.dcm" in printed.err


def test_a_second_export_needs_leave_to_overwrite(clinic, tmp_path, capsys):
    command = ["export", clinic, "--as", "text", "--out", tmp_path / "out"]
    assert [run(*command), run(*command), run(*command, "--overwrite")] == [0, 1, 0]
    assert "Add --overwrite" in capsys.readouterr().err


def test_a_declined_film_is_exported_only_by_force_and_says_so(clinic, tmp_path, capsys):
    lateral = made_up.save_film(tmp_path / "lateral.dcm", 3, "Mass", ViewPosition="LL")
    command = ["export", lateral, "--as", "text", "--out", tmp_path / "out"]
    assert run(*command) == 1 and "--force" in capsys.readouterr().err and not (tmp_path / "out").exists()
    assert run(*command, "--force") == 0 and phrases.FORCED in texts_in(tmp_path / "out")[0]


@pytest.mark.parametrize("blind", [False, True])
def test_a_sessions_read_goes_with_its_own_study_and_a_blind_one_conceals_the_model(clinic, tmp_path, blind):
    sign_first(clinic, blind)
    assert run("export", clinic, "--as", "text", "--session", "Monday", "--out", tmp_path / "out") == 0
    unread, signed = texts_in(tmp_path / "out")
    assert "Left pleural effusion." in signed and AWKWARD_NOTE in signed and "Signed by Dr Reader" in signed
    assert "UNSIGNED" in unread and ("Mass" in unread) != blind

    assert run("export", "--as", "csv", "--session", "Monday", "--out", tmp_path / "table") == 0
    signed, unread = rows_in(tmp_path / "table")
    assert (signed["state"], signed["reader_present"], signed["Effusion"]) == ("signed", "Effusion", "0.8")
    assert AWKWARD_NOTE in signed["note"] and (signed["patient"], signed["patient_id"]) == ("山田", "'=1+1")
    model = ("concealed", "", "") if blind else ("ok", "Mass", "0.8")
    assert (unread["model_status"], unread["model_flagged"], unread["Mass"]) == model


@pytest.mark.parametrize("what", ["films", "session", "text"])
def test_without_identity_no_name_or_path_is_left(clinic, tmp_path, what):
    sign_first(clinic, blind=False)
    (clinic / "Quilla-broken.dcm").write_bytes(b"nothing")
    source = ["--session", "Monday"] if what == "session" else [clinic]
    source += ["--model", Path(__file__).parents[1] / "fixtures" / "pack_format_1"] * (what == "films")
    source += ["--session", "Monday"] * (what == "text")
    run("export", *source, "--as", "text" if what == "text" else "csv", "--no-identity", "--out", tmp_path / "out")
    written = " ".join([*texts_in(tmp_path / "out"), *(path.name for path in (tmp_path / "out").iterdir())])
    assert "ffusion" in written
    assert not [word for word in ("Zebedee", "Quilla", "山田", "Number2", "P2", "2024") if word in written]


def test_a_study_is_reported_as_one_and_a_late_image_apart_and_unsigned(clinic, tmp_path):
    sign_first(clinic, blind=False)
    same = {"PatientName": "山田", "PatientID": "=1+1", "SpecificCharacterSet": "ISO_IR 192"}
    made_up.save_film(clinic / "late.dcm", 1, "Mass", seed=7, **same)
    (clinic / "second.dcm").unlink()
    assert run("export", clinic, "--as", "text", "--session", "Monday", "--appendix", "--out", tmp_path / "out") == 0
    late, signed = texts_in(tmp_path / "out")
    assert "Signed by" in signed and "Effusion, right lower, flagged" in signed and "Mass" not in signed
    assert "UNSIGNED" in late and "Signed by" not in late and "Left pleural" not in late


def test_the_reads_of_the_first_release_export_as_they_were_signed(clinic, tmp_path):
    stored = Path(__file__).parents[1] / "fixtures" / "store_1"
    default_path().parent.mkdir(parents=True)
    shutil.copy(stored / "reviews.sqlite", default_path())
    command = ["export", stored / "films" / "clinic", "--as", "text", "--session", "Everyday reading"]
    assert run(*command, "--out", tmp_path / "out") == 0
    png, without_id, old, young, amended, normal, begun = texts_in(tmp_path / "out")
    assert all("Signed by Reader One" in text for text in (png, without_id, amended, normal))
    assert all("UNSIGNED" in text for text in (old, young, begun)) and "Mass" not in young
    assert "No mass." in amended and "Small right effusion. 胸水" in amended and "here (Lateral view)" in amended


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("export --as pdf --out out", "Name the files"),
        ("export --as csv --out out", "PATH or --session"),
        ("export --as csv --session Tuesday --out out", "no session called Tuesday"),
        ("pacs echo", "No PACS is set up"),
        ("pacs receive --out out", "none is listed"),
        ("pacs set --receive-tls", "needs a certificate"),
    ],
)
def test_mistakes_are_explained(arguments, message, capsys):
    assert run(*arguments.split()) == 1
    assert message in capsys.readouterr().err


def test_nodes_are_kept_until_removed(capsys):
    for name in ("One", "Two"):
        assert run("pacs", "add", name, "--host", "127.0.0.1", "--port", 4242, "--title", "A", "--tls") == 0
    assert run("pacs", "echo") == 1 and "One, Two" in capsys.readouterr().err
    assert run("pacs", "remove", "One") == run("pacs", "set", "--title", "ROOM4") == run("pacs", "show") == 0
    shown = capsys.readouterr().out
    assert "title\tROOM4" in shown and "Two\tA at 127.0.0.1, port 4242\tC-GET\tTLS" in shown and "One" not in shown
    assert run("pacs", "retrieve", "--out", "out") == 1 and "Either name" in capsys.readouterr().err


def test_declaring_the_commands_imports_no_library():
    check = "import sys, cxrviewer.cli.options; print({'numpy', 'pydicom', 'PySide6'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
