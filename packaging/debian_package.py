"""The frozen folder as a Debian package."""

import shutil
import subprocess
from importlib.metadata import metadata
from pathlib import Path

from contents import NAME
from icon import DRAWING, write_icon

from cxrviewer import INTENDED_USE, __version__

TEMPLATES = Path(__file__).parent / "debian"
APPLICATION = Path("opt/cxrviewer")


def debian_package(out: Path, work: Path) -> Path:
    root = work / "debian" / "cxrviewer"
    shutil.copytree(out / "cxrviewer", root / APPLICATION, symlinks=True)
    _add_desktop_files(root / "usr")
    architecture = _output("dpkg", "--print-architecture")
    (root / "DEBIAN").mkdir()
    fields = {
        "name": NAME,
        "version": __version__,
        "architecture": architecture,
        "kibibytes": _output("du", "-sk", "--apparent-size", root).split()[0],
        "libraries": _system_libraries(root, work),
        "summary": metadata("cxrviewer")["Summary"],
        "intended_use": INTENDED_USE,
    }
    (root / "DEBIAN" / "control").write_text((TEMPLATES / "control.in").read_text().format_map(fields))
    package = out / f"{NAME}_{__version__}_{architecture}.deb"
    subprocess.run(["dpkg-deb", "--root-owner-group", "--build", root, package], check=True)
    return package


def _add_desktop_files(usr: Path) -> None:
    def place(name: str) -> Path:
        (usr / name).parent.mkdir(parents=True, exist_ok=True)
        return usr / name

    place("bin/cxrviewer").symlink_to("/" / APPLICATION / "cxrviewer")
    place("share/doc/cxrviewer/licences").symlink_to("/" / APPLICATION / "_internal" / "licences")
    shutil.copyfile(TEMPLATES / "copyright", place("share/doc/cxrviewer/copyright"))
    shutil.copyfile(TEMPLATES / "cxrviewer.desktop", place("share/applications/cxrviewer.desktop"))
    shutil.copyfile(TEMPLATES / "mime-types.xml", place("share/mime/packages/cxrviewer.xml"))
    shutil.copyfile(DRAWING, place("share/icons/hicolor/scalable/apps/cxrviewer.svg"))
    write_icon(place("share/icons/hicolor/48x48/apps/cxrviewer.png"), 48)


def _system_libraries(root: Path, work: Path) -> str:
    """The packages that hold what the bundle links to. It fails on a library that is neither there nor bundled."""
    bundle = root / APPLICATION
    libraries = [path for path in bundle.rglob("*.so*") if path.is_file() and not path.is_symlink()]
    # These link to NVIDIA's driver and to cluster libraries, which a user may well lack.
    libraries = [path for path in libraries if not {"nvidia", "torch", "torchvision", "cuda"} & set(path.parts)]
    (work / "debian" / "control").touch()  # dpkg-shlibdeps insists on a source package's layout
    options = ["-O", "--warnings=0", *{f"-l{library.parent}" for library in libraries}]
    found = _output("dpkg-shlibdeps", *options, bundle / "cxrviewer", *libraries, folder=work)
    return found.removeprefix("shlibs:Depends=")


def _output(*command: str | Path, folder: Path | None = None) -> str:
    return subprocess.check_output(command, cwd=folder, text=True).strip()
