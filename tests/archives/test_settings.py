import json
from pathlib import Path

from cxrviewer.exchange.archives.settings import Node, Settings


def test_the_settings_of_release_0_1_open_whole():
    stored = json.loads((Path(__file__).parents[1] / "fixtures" / "pacs_settings_1.json").read_text())
    nodes = (
        Node("Main é", "pacs.example.org", 104, "ARCHIVE"),
        Node("Second", "10.1.2.3", 2762, "OLD PACS", "move", tls=True),
    )
    files = (f"/etc/pacs/{name}" for name in ("authority.pem", "own.pem", "own.key"))
    assert Settings.among({"pacs": stored}) == Settings(nodes, "READING1", "127.0.0.1", 11113, True, True, *files, 45)
