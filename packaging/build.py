"""Builds this system's installer in dist/. It needs only the Python that .python-version names."""

import argparse
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=HERE.parent / "dist", metavar="DIR")
    parser.add_argument("--gpu", action="store_true", help="the GPU edition, with torch and the further heatmaps")
    options = parser.parse_args()
    wanted = (HERE.parent / ".python-version").read_text().strip()
    if sysconfig.get_python_version() != wanted:
        sys.exit(f"The installer holds the Python that builds it. Run this with Python {wanted}.")
    # A fresh environment, since PyInstaller collects any optional import that happens to be installed.
    with tempfile.TemporaryDirectory() as environment:
        venv.create(environment, with_pip=True)
        python = Path(environment, "Scripts" if sys.platform == "win32" else "bin", "python")
        install = ["install", "--no-compile", f"{HERE.parent}{'[gpu]' * options.gpu}", "-r", HERE / "requirements.txt"]
        subprocess.run([python, "-m", "pip", *install], check=True)
        subprocess.run([python, HERE / "installers.py", options.out.resolve()], check=True)


if __name__ == "__main__":
    main()
