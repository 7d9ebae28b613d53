"""Reading and writing users' tables. A format's library is imported only when a file needs it."""

from icem_guard.tables.cells import cell_text
from icem_guard.tables.examples import Examples
from icem_guard.tables.labelled import concept_values, read_examples
from icem_guard.tables.resumable import ResumableOutput
from icem_guard.tables.sources import DataSource, open_table
from icem_guard.tables.table import Row, Table
from icem_guard.tables.writing import write_table

__all__ = [
    "DataSource",
    "Examples",
    "ResumableOutput",
    "Row",
    "Table",
    "cell_text",
    "concept_values",
    "open_table",
    "read_examples",
    "write_table",
]
