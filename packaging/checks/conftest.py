"""The Debian package, installed on a minimal Debian that has no Python and is used without a network.

sudo python -m pytest packaging/checks [--package FILE.deb]
"""

import platform
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

USER = "reader"
HOME = Path("/home", USER)
# The mounts belong to the new namespace, and end with the command.
_ENTER = 'for part in proc sys dev tmp/.X11-unix; do mount --rbind "/$part" "$0/$part" || exit; done; exec "$@"'


def pytest_addoption(parser):
    parser.addoption("--package", type=Path, help="by default, the newest in dist/")


@dataclass
class System:
    root: Path

    @property
    def home(self):
        return self.root / HOME.relative_to("/")

    def as_root(self, *command):
        environment = ["env", "DEBIAN_FRONTEND=noninteractive", "LC_ALL=C"]
        subprocess.run(["chroot", self.root, *environment, *command], check=True)

    def run(self, *command, **variables):
        return subprocess.run(self._as_user(command, variables), capture_output=True, text=True, timeout=600)

    @contextmanager
    def start(self, *command, **variables):
        with subprocess.Popen(self._as_user(command, variables)) as process:
            try:
                yield process
            finally:
                process.kill()

    def _as_user(self, command, variables):
        variables |= {"HOME": HOME, "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        return [
            *("unshare", "--net", "--mount", "sh", "-c", _ENTER, self.root),
            *("chroot", f"--userspec={USER}:{USER}", self.root),
            *("env", "-i", f"--chdir={HOME}", *(f"{name}={value}" for name, value in variables.items())),
            *command,
        ]


@pytest.fixture(scope="session")
def package(request):
    built = (request.config.rootpath / "dist").glob("*.deb")
    return request.config.getoption("package") or max(built, key=lambda path: path.stat().st_mtime)


@pytest.fixture(scope="session")
def system(package, tmp_path_factory):
    system = System(tmp_path_factory.mktemp("debian"))
    system.root.chmod(0o755)
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    subprocess.run(["debootstrap", "--variant=minbase", release, system.root], check=True)
    shutil.copyfile(package, system.root / "tmp" / "package.deb")
    system.as_root("apt-get", "update")
    system.as_root("apt-get", "install", "--yes", "--no-install-recommends", "/tmp/package.deb")
    system.as_root("useradd", "--create-home", USER)
    for folder in (Path("/tmp/.X11-unix"), system.root / "tmp" / ".X11-unix"):
        folder.mkdir(exist_ok=True)
    yield system
    shutil.rmtree(system.root)
