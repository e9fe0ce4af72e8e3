"""The three formats of `cxrviewer analyze`."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from cxrviewer import INTENDED_USE
from cxrviewer.analysis import phrases
from cxrviewer.analysis.batch import Result
from cxrviewer.analysis.results import Analysis
from cxrviewer.cli.console import printable
from cxrviewer.exchange.spreadsheet import csv_line

BAR_WIDTH = 20


def record(result: Result) -> dict[str, Any]:
    analysis = result.analysis or Analysis(result.model)
    status = "error" if result.error else "ok" if analysis.findings else "declined"
    width, height = result.size or (None, None)
    return {
        "path": str(result.location),
        "status": status,
        "reason": None if status == "ok" else result.error or analysis.declined,
        "model": result.model,
        "width": width,
        "height": height,
        "findings": {
            finding.label: {
                "probability": round(finding.probability, 6),
                "band": finding.band,
                "peak": finding.peak,
                "box": finding.box,
                "zone": finding.zone and str(finding.zone),
            }
            for finding in analysis.findings
        },
        "triage": {name: round(chance, 4) for name, chance in analysis.triage.items()} or None,
        "ctr": analysis.ctr and round(analysis.ctr, 3),
        "ap": analysis.ap if analysis.findings else None,
        "forced": bool(analysis.declined and analysis.findings),
        "notices": phrases.cautions(analysis) if analysis.findings else [],
    }


def as_jsonl(results: Iterable[Result], labels: Sequence[str]) -> Iterator[str]:
    return (json.dumps(record(result)) + "\n" for result in results)


def as_csv(results: Iterable[Result], labels: Sequence[str]) -> Iterator[str]:
    first, last = ["path", "status", "reason", "model", "width", "height"], ["ctr", "ap", "forced"]
    yield csv_line([*first, *labels, "flagged", *last, "notices"])
    for row in map(record, results):
        findings = row["findings"]
        yield csv_line(
            [
                *(row[key] for key in first),
                *(findings[label]["probability"] if findings else None for label in labels),
                "|".join(label for label in findings if findings[label]["band"] == "flagged"),
                *(row[key] for key in last),
                " ".join(row["notices"]),
            ]
        )


def as_table(results: Iterable[Result], labels: Sequence[str]) -> Iterator[str]:
    for result in results:
        lines = _table_lines(result.analysis) if result.analysis else [f"Error: {result.error}"]
        yield "\n  ".join(map(printable, [str(result.location), *lines])) + "\n\n"
    yield f"{INTENDED_USE}.\n"


def _table_lines(analysis: Analysis) -> Iterator[str]:
    yield f"{phrases.summary(analysis)} (model {analysis.model})"
    yield from phrases.cautions(analysis)
    for finding in analysis.findings:
        bar = "#" * round(finding.probability * BAR_WIDTH)
        zone = finding.zone if finding.band != "unlikely" and finding.zone else ""
        yield f"{finding.name:19}{bar:.<{BAR_WIDTH}}{finding.percent:>5}  {finding.band:10}{zone}".rstrip()
    if analysis.ctr:
        yield phrases.ratio_text(analysis.ctr, analysis.ap)


FORMATS: dict[str, Callable[[Iterable[Result], Sequence[str]], Iterator[str]]] = {
    "table": as_table,
    "jsonl": as_jsonl,
    "csv": as_csv,
}
