"""Gathers the licence of everything that is in the bundle."""

import platform
import re
import shutil
import sys
import sysconfig
from collections.abc import Iterable
from importlib.metadata import Distribution, distributions
from pathlib import Path

# Qt's wheels hold no licence text, so it is kept here.
KEPT = Path(__file__).parent / "licences"
QT_DISTRIBUTIONS = {"pyside6_essentials", "shiboken6"}
_NOTICE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)


def write_licences(sources: Iterable[str], folder: Path) -> None:
    """One subfolder for each distribution that any of the bundled files came from."""
    bundled = {Path(source).resolve() for source in sources}
    shutil.copytree(KEPT, folder)
    python = sys.base_prefix if sys.platform == "win32" else sysconfig.get_path("stdlib")
    _copy(Path(python, "LICENSE.txt"), folder / "Python" / "LICENSE.txt")
    listed = {f"Python {platform.python_version()}"}
    for distribution in distributions():
        if any(Path(file.locate()).resolve() in bundled for file in distribution.files or ()):
            listed.add(f"{distribution.name} {distribution.version}")
            if distribution.name.lower() not in QT_DISTRIBUTIONS:
                _copy_notices(distribution, folder / distribution.name)
    heading = "This application holds the following. Their licences are in the folders beside this file.\n"
    (folder / "README.txt").write_text("\n".join([heading, *sorted(listed, key=str.lower), ""]), encoding="utf-8")


def _copy_notices(distribution: Distribution, folder: Path) -> None:
    files = distribution.files or ()
    notices = [file for file in files if _NOTICE.search(str(file)) and file.suffix not in (".py", ".pyc")]
    if not notices:
        sys.exit(f"{distribution.name} would be bundled, but holds no licence text.")
    for notice in notices:
        _copy(Path(notice.locate()), folder / notice)


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
