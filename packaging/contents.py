"""What goes into the frozen application, beyond or short of what PyInstaller finds by itself."""

import re
import sys
from importlib.util import find_spec
from pathlib import Path, PurePath

from PyInstaller.depend.bindepend import get_imports

from cxrviewer.analysis.runtimes.torch_process import has_torch

type Entry = tuple[str, str, str]
"""PyInstaller's record of a file: its name in the bundle, its source and its kind."""

IS_GPU_EDITION = has_torch()
NAME = "cxrviewer-gpu" if IS_GPU_EDITION else "cxrviewer"
# The torch process imports this by name.
TORCH_MODULES = ["cxrviewer.analysis.runtimes.on_torch"] if IS_GPU_EDITION else []
# Loaded by path, so that PyInstaller finds no link to them.
TORCH_LIBRARIES = {"torchvision": ["*.so", "*.pyd"], "nvidia": ["libnvrtc-builtins*"]} if IS_GPU_EDITION else {}

# Imported from compiled code.
HIDDEN_MODULES = ["msgspec._utils"]
# These look up their own version. PyInstaller's hook does the same for keyring, which finds its backends that way.
NEED_METADATA = ["dicomweb-client"]

# imagecodecs loads each codec by name on first use.
CODECS = [
    f"imagecodecs._{name}" for name in ("shared", "shared_cython", "imcd", "jpeg", "jpegls", "jpeg2k", "png", "tiff")
]

EXCLUDED_MODULES = [
    # These link GPL libraries.
    *("readline", "_gdbm", "_dbm"),
    # torch's compiler is never used.
    "triton",
    # Codecs that no film is given to.
    *("jpeg_ls", "_CharLS"),
    # Reached only by optional imports.
    *("PIL._imagingtk", "PySide6.QtTest", "PySide6.QtUiTools", "curses", "tkinter"),
    *(() if IS_GPU_EDITION else ("PIL._imagingft", "setuptools")),
]

# Named one by one because some of Qt, such as its virtual keyboard, is under the GPL alone. These are all LGPL.
QT_MODULES = {
    *("Core", "DBus", "Gui", "Network", "OpenGL", "OpenGLWidgets", "Svg", "Widgets"),
    *("WaylandClient", "XcbQpa"),
}
QT_PLUGINS = {
    *("qcocoa", "qoffscreen", "qwayland", "qwindows", "qxcb"),
    *("adwaita", "bradient", "xdg-shell", "qxdgdesktopportal"),
    *("composeplatforminputcontextplugin", "ibusplatforminputcontextplugin"),
    *("qsvg", "qsvgicon"),
    "qjpeg",  # without it a PDF holds its figure uncompressed
}


def pythons_own_libraries() -> list[tuple[str, str]]:
    """A Python may bring its own OpenSSL and libexpat. Unless named, the older ones that Qt links to would win."""
    specs = [find_spec(name) for name in ("_ssl", "pyexpat")] if sys.platform == "linux" else []
    linked = {path for spec in specs if spec.has_location for _, path in get_imports(spec.origin) if path}
    return [(path, ".") for path in linked if Path(path).resolve().is_relative_to(Path(sys.base_prefix).resolve())]


def without_unused_qt(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if _is_needed(PurePath(entry[0]))]


def _is_needed(path: PurePath) -> bool:
    if path.parts[0] == "PySide6" and "plugins" in path.parts:
        return path.stem.removeprefix("lib") in QT_PLUGINS
    if path.parts[0] == "PySide6" and ("translations" in path.parts or path.name == "opengl32sw.dll"):
        return False
    # libQt6Core.so.6, Qt6Core.dll, QtCore.framework/..., and the bindings' QtCore.abi3.so or QtCore.pyd
    module = re.search(r"(?:^|/)(?:lib)?Qt6?([A-Z]\w+)(?:\.(?:so|dll|framework|abi3|pyd)|$)", path.as_posix())
    return module is None or module[1] in QT_MODULES
