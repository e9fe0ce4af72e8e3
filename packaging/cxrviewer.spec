"""PyInstaller's recipe for every system. One folder, not one file: it starts sooner, and Qt stays replaceable."""

import sys
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, copy_metadata

import cxrviewer

sys.path.insert(0, SPECPATH)

from contents import (
    CODECS,
    EXCLUDED_MODULES,
    HIDDEN_MODULES,
    NEED_METADATA,
    TORCH_LIBRARIES,
    TORCH_MODULES,
    pythons_own_libraries,
    without_unused_qt,
)
from icon import write_icon
from notices import write_licences

# PyInstaller only logs a name that a library has since changed, and the bundle then fails on those films.
if missing := [name for name in CODECS + HIDDEN_MODULES if not find_spec(name)]:
    sys.exit(f"contents.py names modules that do not exist: {', '.join(missing)}")

analysis = Analysis(
    [str(Path(cxrviewer.__file__).with_name("__main__.py"))],
    binaries=[
        *pythons_own_libraries(),
        *(file for name, globs in TORCH_LIBRARIES.items() for file in collect_dynamic_libs(name, None, globs)),
    ],
    datas=[
        (str(cxrviewer.RESOURCES), "cxrviewer/resources"),
        *collect_data_files("highdicom"),
        *(entry for name in NEED_METADATA for entry in copy_metadata(name)),
    ],
    hiddenimports=CODECS + HIDDEN_MODULES + TORCH_MODULES,
    excludes=EXCLUDED_MODULES,
)
if sys.platform == "linux":
    # The package depends on the system's own libraries instead, which get its security updates.
    analysis.exclude_system_libraries()
    # onnxruntime's Python module has the runtime linked in; the C library beside it is a second copy.
    analysis.binaries = [file for file in analysis.binaries if "libonnxruntime.so" not in file[0]]
files = without_unused_qt(analysis.binaries + analysis.datas)

licences = Path(workpath, "licences")
write_licences([source for _, source, _ in files + analysis.pure + analysis.scripts], licences)

modules = PYZ(analysis.pure)
icon = None if sys.platform == "linux" else str(write_icon(Path(workpath, "icon.png"), 1024))


def program(name, console):
    return EXE(modules, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon, upx=False)


programs = [program("cxrviewer", console=sys.platform != "darwin")]
if sys.platform == "win32":
    # A Windows program either always has a console or never has one.
    programs.append(program("cxrviewer-window", console=False))
folder = COLLECT(*programs, files, Tree(str(licences), "licences"), name="cxrviewer", upx=False)

if sys.platform == "darwin":
    dicom, session = "org.nema.dicom", "cxrviewer.session"
    BUNDLE(
        folder,
        name="cxrviewer.app",
        icon=icon,
        bundle_identifier="cxrviewer",
        version=cxrviewer.__version__,
        info_plist={
            "LSApplicationCategoryType": "public.app-category.medical",
            "CFBundleDocumentTypes": [
                {"CFBundleTypeName": "DICOM image", "CFBundleTypeRole": "Viewer", "LSItemContentTypes": [dicom]},
                {"CFBundleTypeName": "Review session", "CFBundleTypeRole": "Viewer", "LSItemContentTypes": [session]},
            ],
            "UTExportedTypeDeclarations": [
                {
                    "UTTypeIdentifier": session,
                    "UTTypeConformsTo": ["public.data"],
                    "UTTypeTagSpecification": {"public.filename-extension": ["cxrsession"]},
                }
            ],
            "UTImportedTypeDeclarations": [
                {
                    "UTTypeIdentifier": dicom,
                    "UTTypeConformsTo": ["public.data"],
                    "UTTypeTagSpecification": {
                        "public.filename-extension": ["dcm", "dicom"],
                        "public.mime-type": "application/dicom",
                    },
                }
            ],
        },
    )
