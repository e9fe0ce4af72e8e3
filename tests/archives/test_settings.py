import io
import json
from pathlib import Path

import keyring.backends.fail
import pytest
from msgspec.structs import replace

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.settings import Node, Settings
from tests.exchange.terminal import run

DIMSE = Node("Main", "pacs.example.org", 104, "ARCHIVE")
WEB = Node("Web", url="https://pacs.example.org/dicom-web", auth="basic", user="me")


def test_the_settings_of_release_0_1_open_whole():
    stored = json.loads((Path(__file__).parents[1] / "fixtures" / "pacs_settings_1.json").read_text())
    nodes = (
        Node("Main é", "pacs.example.org", 104, "ARCHIVE"),
        Node("Second", "10.1.2.3", 2762, "OLD PACS", "move", tls=True),
    )
    files = (f"/etc/pacs/{name}" for name in ("authority.pem", "own.pem", "own.key"))
    assert Settings.among({"pacs": stored}) == Settings(nodes, "READING1", "127.0.0.1", 11113, True, True, *files, 45)


def test_settings_are_plain_json_and_survive_unknown_fields():
    settings = Settings((DIMSE, WEB), send_on_signing="Web")
    stored = json.loads(json.dumps(settings.as_preference()))
    stored["pacs"]["later"] = stored["pacs"]["nodes"][0]["later"] = 1
    assert Settings.among(stored) == settings
    assert Settings.among({}) == Settings(nodes=(), receive=False, send_on_signing="")


@pytest.mark.parametrize(
    ("node", "change"),
    [
        *((DIMSE, each) for each in ({"name": " "}, {"host": ""}, {"host": "a b"}, {"port": 0}, {"title": "A" * 17})),
        *((DIMSE, each) for each in ({"connections": 0}, {"auth": "bearer"})),
        *((WEB, {"url": url}) for url in ("pacs.example.org", "https://", "https://pacs.example.org:port/")),
        *((WEB, {"url": url}) for url in ("https://me:secret@pacs.example.org", "https://pacs.example.org?key=1")),
        (WEB, {"url": "http://pacs.example.org"}),
        (WEB, {"user": ""}),
    ],
)
def test_a_bad_node_is_refused(node, change):
    with pytest.raises(UserError, match="needs"):
        replace(node, **change)


def test_send_on_signing_follows_its_node():
    settings = Settings((DIMSE, WEB), send_on_signing="Web")
    assert settings.with_node(replace(WEB, name="New"), replacing="Web").send_on_signing == "New"
    assert (settings.without("Web").send_on_signing, settings.without("Main").send_on_signing) == ("", "Web")
    with pytest.raises(UserError, match="not a listed node"):
        replace(settings, send_on_signing="Other")


def test_a_secret_is_kept_in_the_keyring_alone_and_goes_with_its_node(secrets, user_folders, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("s3cret-token\r\n"))
    assert run("pacs", "add", "Web", "--url", WEB.url, "--auth", "bearer") == run("pacs", "show") == 0
    assert list(secrets.values()) == ["s3cret-token"]
    assert "s3cret" not in str(capsys.readouterr())
    assert not any(b"s3cret" in path.read_bytes() for path in user_folders.rglob("*") if path.is_file())
    assert run("pacs", "remove", "Web") == 0 and not secrets


def test_without_a_keyring_no_node_that_needs_one_is_listed(monkeypatch, capsys):
    monkeypatch.setattr(keyring.core, "_keyring_backend", keyring.backends.fail.Keyring())
    monkeypatch.setattr("sys.stdin", io.StringIO("s3cret\n"))
    assert run("pacs", "add", "Web", "--url", WEB.url, "--user", "me") == 1 and run("pacs", "show") == 0
    output = capsys.readouterr()
    assert "keyring is missing" in output.err and "Web" not in output.out
