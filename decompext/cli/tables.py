"""Tables for the terminal. Those for files are in reporting/tables.py, and the commands take both kinds from here."""

from ..reporting.tables import as_text, latex_table, plain_table, summary_cells, write_csv, write_text

__all__ = ["as_text", "latex_table", "plain_table", "summary_cells", "write_csv", "write_text"]
