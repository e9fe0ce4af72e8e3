"""Times fetching studies from Orthanc, by C-GET and by DICOMweb, against DCMTK's getscu.

python -m tests.benchmarks.exchange [--studies 100] [--side 2000] [--repeats 3]

Each is a whole command, start-up included. The archive runs on the same computer and is not in the CPU time.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pydicom import dcmread, uid

from tests.archives import servers
from tests.exchange import reports

CXRVIEWER = [sys.executable, "-m", "cxrviewer", "pacs"]


def measure(command, environment):
    """Seconds on the clock, and of CPU time."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, check=True, env=environment, stdout=subprocess.DEVNULL)
    clock, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return clock, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def fill(ways, folder, count, side):
    film = dcmread(reports.save_film(folder / "film.dcm", (side, side)))
    studies = [uid.generate_uid() for _ in range(count)]
    for study in studies:
        film.StudyInstanceUID, film.SOPInstanceUID = study, uid.generate_uid()
        assert list(servers.archive_of(ways["web"]).store([film])) == [None]
    return studies


def commands(ways, studies, out, environment):
    node = ways["get"].node()
    dimse = ["--host", node.host, "--port", str(node.port), "--title", node.title]
    for name, where in {"dimse": dimse, "web": ["--url", ways["web"].node().url]}.items():
        subprocess.run([*CXRVIEWER, "add", name, *where], check=True, env=environment)
    getscu = [servers.dcmtk_tool("getscu"), "-S", "-aet", ways["get"].title, "-aec", node.title, "-od", out, node.host]
    getscu += [str(node.port), "-k", "QueryRetrieveLevel=STUDY", "-k", "StudyInstanceUID=" + "\\".join(studies)]
    return {
        "getscu": getscu,
        "C-GET": [*CXRVIEWER, "retrieve", "--node", "dimse", "--out", out, *studies],
        "DICOMweb": [*CXRVIEWER, "retrieve", "--node", "web", "--out", out, *studies],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=100)
    parser.add_argument("--side", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if not (servers.HAS_ORTHANC and servers.DCMQRSCP and sys.platform == "linux"):
        sys.exit("This needs Linux, DCMTK, and Orthanc with its DICOMweb plug-in.")
    with tempfile.TemporaryDirectory() as name, servers.orthanc(Path(name), AuthenticationEnabled=False) as ways:
        folder, out = Path(name), Path(name) / "out"
        # An installed program starts from compiled modules, which the unmeasured first round leaves behind.
        environment = os.environ | {"XDG_DATA_HOME": str(folder / "data"), "PYTHONDONTWRITEBYTECODE": ""}
        environment.setdefault("PYTHONPYCACHEPREFIX", str(folder / "compiled"))
        contenders = commands(ways, fill(ways, folder, options.studies, options.side), out, environment)
        times = {way: [] for way in contenders}
        for _ in range(options.repeats + 1):
            for way, command in contenders.items():
                out.mkdir()
                times[way].append(measure(command, environment))
                assert sum(path.is_file() for path in out.rglob("*")) == options.studies
                shutil.rmtree(out)
    medians = {way: list(map(statistics.median, zip(*runs[1:], strict=True))) for way, runs in times.items()}
    print(f"{options.studies} studies, each one {options.side} x {options.side} film: the median of {options.repeats}")
    for way, (clock, cpu) in medians.items():
        print(f"  {way:9}{clock:7.2f} s, CPU {cpu:6.2f} s, {medians['getscu'][0] / clock:5.2f} times getscu's speed")


if __name__ == "__main__":
    main()
