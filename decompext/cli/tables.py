"""Tables for the terminal. Those for files are in reporting/tables.py, and the commands take both kinds from here."""

from ..reporting.tables import as_text, latex_table, summary_cells, write_csv, write_text

__all__ = ["as_text", "latex_table", "plain_table", "summary_cells", "write_csv", "write_text"]


def plain_table(rows: list[list[str]], *, numbers: bool = False) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    align = [str.ljust, *[str.rjust if numbers else str.ljust] * (len(widths) - 1)]
    return "\n".join("  ".join(f(c, w) for f, c, w in zip(align, row, widths, strict=True)).rstrip() for row in rows)
