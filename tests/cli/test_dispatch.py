import subprocess
import sys

import pytest

from cxrviewer import SAMPLE_FILM
from cxrviewer.cli.dispatch import main
from cxrviewer.cli.options import COMMANDS

PACK = str(SAMPLE_FILM.parents[1] / "tests" / "fixtures" / "pack_format_1")


def test_help_imports_nothing_heavy():
    script = f"""
import contextlib, sys
from cxrviewer.cli.dispatch import main
for command in [[], *([name] for name in {COMMANDS})]:
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
print({{"numpy", "pydicom", "PySide6", "keyring"}} & set(sys.modules))
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert output.count("usage:") == len(COMMANDS) + 1 and output.endswith("set()\n")


@pytest.mark.parametrize("missing", [["stdout"], ["stderr"], ["stdout", "stderr"]])
def test_a_start_without_a_console_keeps_its_exit_status(monkeypatch, tmp_path, missing):
    for paths, status in (([SAMPLE_FILM], 0), ([SAMPLE_FILM, tmp_path / "absent.dcm"], 1)):
        for name in missing:
            monkeypatch.setattr(sys, name, None)
        assert main(["analyze", *map(str, paths), "--model", PACK]) == status
        for name in missing:
            getattr(sys, name).close()


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a POSIX shell")
def test_a_closed_standard_output_gives_no_traceback():
    command = ["sh", "-c", '"$@" >&-', "sh", sys.executable, "-m", "cxrviewer", "analyze", SAMPLE_FILM, "--model", PACK]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert (finished.returncode, finished.stderr) == (0, "")
