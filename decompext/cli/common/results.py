"""How `evaluate` and `score` end: the figures on the screen, and the files that were asked for."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...reporting.tables import plain_table, summary_cells, write_text
from .guards import check_outputs

if TYPE_CHECKING:
    from ...experiments.results import Evaluation


def check_results(out: Path | None, json_file: Path | None, methods: Sequence[str], inputs: Iterable[Any]) -> None:
    outputs = [json_file] if json_file else []
    if out:
        from ...reporting.files import check_folder, report_files
        from ...store.atomic import check_writable

        check_writable(out, folder=True)
        outputs += report_files(out, methods)
    check_outputs(outputs, inputs)
    if out:
        check_folder(out, methods)


def show_results(result: "Evaluation", baseline: str | None, out: Path | None, json_file: Path | None) -> None:
    from ...experiments.class_metrics import is_right
    from ...experiments.results import provenance_of

    provenance = provenance_of(result)
    summary = result.summary(baseline)
    log = logging.getLogger("decompext")
    print(plain_table(summary_cells(summary, result.metric), numbers=True), flush=True)
    if (curve := result.curve) is not None:
        means = curve.groupby("method", sort=False)["mean"]
        rows = [[name, *(f"{mean:.2f}" for mean in own)] for name, own in means]
        print("\n" + plain_table([["training images per class", *map(str, provenance.curve)], *rows], numbers=True))
    if provenance.partial:
        print("PARTIAL: the benchmark is incomplete, so these figures cannot be compared with published ones")
    if result.metric == "accuracy":
        over = "classes and trials" if len(result.splits) > 1 else "classes"
        for name, right in is_right(result.predictions).groupby(result.predictions["method"], sort=False):
            if abs(100 * right.mean() - summary.loc[name, "mean"]) >= 0.005:
                share = f"{right.sum():,} of {len(right):,} predictions are right ({right.mean():.2%})"
                log.info("%s: %s; the table gives the mean over %s", name, share, over)
    if json_file:
        write_text(json_file, result.to_json(baseline=baseline))
    if out:
        log.info("The report is %s, with its tables and charts beside it", result.save(out, baseline=baseline))
