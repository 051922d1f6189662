"""Tables as CSV and LaTeX, with users' text kept as text."""

from pathlib import Path
from typing import TYPE_CHECKING

from ..data.tables.escaping import as_text

if TYPE_CHECKING:
    import pandas as pd

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}"} | {special: f"\\{special}" for special in "&%$#_{}"}


def write_text(path: Path, text: str) -> None:
    from ..store.atomic import atomic_file

    with atomic_file(path) as file:
        file.write(text.encode(errors="surrogateescape"))


def write_csv(path: Path, table: "pd.DataFrame", digits: int = 6) -> None:
    safe = table.rename(columns=as_text)
    for place, kind in enumerate(table.dtypes):
        if kind.kind not in "biuf":
            safe.isetitem(place, table.iloc[:, place].map(as_text).to_numpy())
    write_text(path, safe.to_csv(index=False, float_format=f"%.{digits}g", lineterminator="\n"))


def plain_table(rows: list[list[str]], *, numbers: bool = False) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    align = [str.ljust, *[str.rjust if numbers else str.ljust] * (len(widths) - 1)]
    return "\n".join("  ".join(f(c, w) for f, c, w in zip(align, row, widths, strict=True)).rstrip() for row in rows)


def summary_cells(summary: "pd.DataFrame", metric: str) -> list[list[str]]:
    """A header, and a row for each method."""
    import pandas as pd

    rows = [["method", f"{metric.replace('_', ' ')} (%)", "std", "difference", "95% interval", "p"]]
    for name, row in summary.iterrows():
        cells = [str(name), f"{row['mean']:.2f}", "" if pd.isna(row["std"]) else f"{row['std']:.2f}"]
        if name == summary.attrs["baseline"]:
            rows.append([*cells, "baseline", "", ""])
        elif pd.isna(row["low"]):
            rows.append(
                [*cells, f"{row['difference']:+.2f}", "needs 2 trials" if pd.isna(row["std"]) else "no interval", ""]
            )
        else:
            interval = f"[{row['low']:+.2f}, {row['high']:+.2f}]"
            rows.append([*cells, f"{row['difference']:+.2f}", interval, f"{row['p_value']:.2g}"])
    if "direction" in summary:
        rows[0] += ["on new images", "direction"]
        for cells, row in zip(rows[1:], summary.itertuples(), strict=True):
            low, high = row.low_on_new_images, row.high_on_new_images
            cells += [
                "" if pd.isna(low) else f"[{low:+.2f}, {high:+.2f}]",
                "" if pd.isna(row.direction) else row.direction,
            ]
    return rows if len(summary) > 1 else [row[:3] for row in rows]


def latex_table(rows: list[list[str]]) -> str:
    lines = [" & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in rows]
    columns = "l" + "r" * (len(rows[0]) - 1)
    return "\n".join(
        [
            rf"\begin{{tabular}}{{{columns}}}",
            r"\hline",
            lines[0],
            r"\hline",
            *lines[1:],
            r"\hline",
            r"\end{tabular}",
            "",
        ]
    )
