"""`score`."""

from .common import options
from .common.results import check_results, show_results


def score(
    model: options.ModelFile,
    data: options.Data,
    json_file: options.JsonFile = None,
    out: options.ReportFolder = None,
    settings: options.StorageSettings = None,
    columns: options.Columns = None,
    label_separator: options.LabelSeparator = None,
    exclude: options.Exclude = None,
    groups: options.Groups = None,
    jobs: options.Jobs = -1,
    cache: options.CacheFolder = None,
    no_cache: options.NoCache = False,
    scheduler: options.Scheduler = None,
    skip_bad: options.SkipBad = False,
    partial: options.Partial = False,
    quiet: options.Quiet = False,
) -> None:
    """Measure a saved model on new labelled images. If the data has a split, only its test side is used."""
    from ..experiments.scoring import score_model

    changes = options.reading_settings(settings, options.AFTER_TRAINING)
    changes |= {"n_jobs": jobs, "scheduler": scheduler, "cache": options.cache_choice(cache, no_cache, default=False)}
    table = options.load_table(data, partial, columns, label_separator, exclude)
    check_results(out, json_file, [model.stem], [model, *options.files_of(table)])
    result = score_model(model, table, groups=groups, explain_mistakes=bool(out), skip_bad=skip_bad, **changes)
    show_results(result, None, out, json_file)
