"""Tables of labels as people and spreadsheets save them, for the trainer and the viewer alike."""

from cxrviewer.analysis.label_tables.plain_table import LabelledRow, PlainTable, read_plain_table
from cxrviewer.analysis.label_tables.spellings import NO_FINDING, Labels, finding_named, plain
from cxrviewer.analysis.label_tables.table_rows import LabelTable, TableRow

__all__ = [
    "NO_FINDING",
    "LabelTable",
    "LabelledRow",
    "Labels",
    "PlainTable",
    "TableRow",
    "finding_named",
    "plain",
    "read_plain_table",
]
