"""Times PDFs of many films against their analysis alone, and each export of a 9-megapixel film.

python -m tests.benchmarks.exports ../shared/data/nih/images [--films 1000] [--repeats 3]
"""

import argparse
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cxrviewer.exchange.exporting import DICOM_KINDS, export
from tests.exchange import reports


def seconds_of(*arguments):
    """On the clock, and of processor time."""
    started, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-m", "cxrviewer", *arguments, "--model", "fast"], capture_output=True, check=True)
    return time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def time_batch(source, count, repeats, folder):
    (films := folder / "films").mkdir()
    for path in sorted(source.iterdir())[:count]:
        shutil.copy(path, films)
    analysing, exporting = [], []
    for repeat in range(repeats):
        analysing.append(seconds_of("analyze", films, "--format", "csv"))
        exporting.append(seconds_of("export", films, "--as", "pdf", "--out", out := folder / f"out-{repeat}"))
    print(f"{count} films with `fast`, which gave {len(list(out.iterdir()))} PDFs: the median of {repeats}")
    for place, name in enumerate(("clock", "processor")):
        alone, with_pdfs = (statistics.median(run[place] for run in runs) for runs in (analysing, exporting))
        print(f"  {name:10} analyze {alone:.1f} s, export {with_pdfs:.1f} s, ratio {with_pdfs / alone:.2f}")


def time_formats(repeats, folder):
    report = reports.report_of(reports.save_film(folder / "large.dcm", (3000, 3000)))
    print("Export of a signed 3000 x 3000 film: the first, which loads its libraries, then the median")
    for kind in ("pdf", *DICOM_KINDS, "text"):
        times = []
        for _ in range(repeats + 1):
            started = time.perf_counter()
            export(report, [kind], folder, overwrite=True)
            times.append(time.perf_counter() - started)
        print(f"  {kind:5}{times[0]:7.2f} s{statistics.median(times[1:]):7.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--films", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        time_batch(options.folder, options.films, options.repeats, Path(folder))
        time_formats(options.repeats, Path(folder))


if __name__ == "__main__":
    main()
