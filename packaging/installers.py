"""Freezes the installed cxrviewer and wraps it for this system. build.py runs it in a clean environment."""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from contents import IS_GPU_EDITION, NAME
from debian_package import debian_package

from cxrviewer import SAMPLE_FILM, __version__

HERE = Path(__file__).resolve().parent
LARGEST_DOWNLOAD_MB = 200


def windows_installer(out: Path, work: Path) -> Path:
    name = f"{NAME}-{__version__}-setup"
    compiler = Path(os.environ["PROGRAMFILES(X86)"], "Inno Setup 6", "ISCC.exe")
    options = [f"/DVersion={__version__}", f"/DFrozen={out / 'cxrviewer'}", f"/O{out}", f"/F{name}"]
    subprocess.run([compiler, *options, HERE / "windows" / "cxrviewer.iss"], check=True)
    return out / f"{name}.exe"


def macos_disk_image(out: Path, work: Path) -> Path:
    image, contents = out / f"{NAME}-{__version__}-{platform.machine()}.dmg", work / "image"
    shutil.copytree(out / "cxrviewer.app", contents / "cxrviewer.app", symlinks=True)
    (contents / "Applications").symlink_to("/Applications")
    subprocess.run(["hdiutil", "create", "-ov", "-volname", "cxrviewer", "-srcfolder", contents, image], check=True)
    return image


def main(out: Path) -> None:
    wrap = {"linux": debian_package, "win32": windows_installer, "darwin": macos_disk_image}[sys.platform]
    os.umask(0o022)  # every user must be able to read what is installed
    with tempfile.TemporaryDirectory() as work:
        # In a process of its own: Qt, loaded here, brings the system's libexpat, which may be too old for Python's.
        freeze = [sys.executable, "-m", "PyInstaller", HERE / "cxrviewer.spec", "-y", "--distpath", out]
        subprocess.run([*freeze, "--workpath", work], check=True)
        # A bundle that lacks a model or a library freezes without complaint.
        program = out / "cxrviewer" / "cxrviewer"
        subprocess.run([program, "analyze", SAMPLE_FILM], check=True)
        if IS_GPU_EDITION:
            through_torch = ["--overlay", "Mass", "--method", "LayerCAM", "--out", Path(work, "mass.png")]
            subprocess.run([program, "render", SAMPLE_FILM, *through_torch], check=True)
        installer = wrap(out, Path(work))
    megabytes = installer.stat().st_size / 1e6
    print(f"{installer}: {megabytes:.0f} MB")
    if megabytes >= LARGEST_DOWNLOAD_MB and not IS_GPU_EDITION:
        sys.exit(f"The installer must be under {LARGEST_DOWNLOAD_MB} MB.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
