"""Times each export of a 9-megapixel film, and a retrieval from Orthanc against DCMTK's getscu.

python -m tests.benchmarks.exchange [--studies 100] [--side 2000] [--repeats 3]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sysconfig
import tempfile
import time
from functools import partial
from pathlib import Path

from pydicom import dcmread, uid

from cxrviewer.exchange.archives.inbox import Inbox
from cxrviewer.exchange.archives.retrieve import retrieve
from cxrviewer.exchange.exporting import export
from tests.exchange import archives, reports

# pynetdicom installs a getscu of its own beside the interpreter.
GETSCU = shutil.which("getscu", path=os.pathsep.join(set(os.get_exec_path()) - {sysconfig.get_path("scripts")}))


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def time_exports(folder, repeats):
    report = reports.report_of(reports.save_film(folder / "large.dcm", (3000, 3000)))
    print("Export of an open 3000 x 3000 film: the first, which loads its libraries, then the median")
    for kind in ("pdf", "sr", "sc", "gsps", "text"):
        first, *others = (seconds(partial(export, report, [kind], folder, True)) for _ in range(repeats + 1))
        print(f"  {kind:5}{first:7.2f} s{statistics.median(others):7.2f} s")


def time_retrieval(folder, count, side, repeats):
    (folder / "archive").mkdir()
    with archives.orthanc(folder / "archive") as settings:
        node, film = settings.node(), dcmread(reports.save_film(folder / "film.dcm", (side, side)))
        studies = [uid.generate_uid() for _ in range(count)]
        for study in studies:
            film.StudyInstanceUID, film.SOPInstanceUID = study, uid.generate_uid()
            assert archives.push([film], node.port, node.title) == [0]

        out = folder / "out"
        getscu = [GETSCU, "-S", "-aet", settings.title, "-aec", node.title, "-od", out, node.host]
        getscu += [str(node.port), "-k", "QueryRetrieveLevel=STUDY", "-k", "StudyInstanceUID=" + "\\".join(studies)]
        ways = {
            "cxrviewer": lambda: retrieve(archives.link_to(settings), studies, Inbox(lambda: out, id, print)),
            "getscu": partial(subprocess.run, getscu, check=True),
        }
        times = {name: [] for name in ways}
        for _ in range(repeats):
            for name, way in ways.items():
                out.mkdir()
                times[name].append(seconds(way))
                assert sum(path.is_file() for path in out.rglob("*")) == count
                shutil.rmtree(out)
    ours, theirs = map(statistics.median, times.values())
    print(f"C-GET of {count} studies, each one {side} x {side} film, over one association: the median")
    print(f"  cxrviewer {ours:.2f} s, getscu {theirs:.2f} s, ratio {ours / theirs:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=100)
    parser.add_argument("--side", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        time_exports(Path(folder), options.repeats)
        if archives.ORTHANC and GETSCU:
            time_retrieval(Path(folder), options.studies, options.side, options.repeats)
        else:
            print("The retrieval is not timed: it needs Orthanc and DCMTK.")


if __name__ == "__main__":
    main()
