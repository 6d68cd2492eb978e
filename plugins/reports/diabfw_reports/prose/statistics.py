"""How the figures were worked out."""

from collections.abc import Iterator

from diabfw import Run
from diabfw_kit.report import metric_in_text
from diabfw_kit.wording import listed
from diabfw_reports.sections.common import has_folds, primary_of, splits_in_a_word
from diabfw_reports.sections.flow import real_rows

_OWN_INTERVALS = "diabfw_evaluation.hooks"


def _intervals(run: Run) -> Iterator[str]:
    record = run.record
    if others := [name for name in record.interval_hooks if name != _OWN_INTERVALS]:
        yield f"Intervals were asked first of {', '.join(others)}."
        return
    if record.data.survey:
        yield (
            "Intervals are design-based, by Taylor linearisation, with the eligible rows as a "
            "subpopulation."
        )
    else:
        is_grouped = record.data.patients < real_rows(record).rows and not record.data.before_split
        groups = ", with each group of rows counted as one" * is_grouped
        yield f"Intervals come from each row's influence on the metric{groups}."
    if has_folds(run):
        yield (
            f"They are widened for the dependence between the {splits_in_a_word(run)}, whose "
            "models share training rows."
        )
    if all(split.site for split in record.splits):
        yield "Where the variation between sites gives a wider one, that is used."
    if len({split.repeat for split in record.splits}) > 1:
        yield "Each figure is a mean over the repeats, which do not narrow its interval."


def statistics(run: Run) -> Iterator[str]:
    record = run.record
    measured = [name for name, found in primary_of(run).metrics.items() if found.value is not None]
    yield f"We measured {listed(map(metric_in_text, measured))}." * bool(measured)
    if has_folds(run) and not primary_of(run).optimism and record.averaged is not None:
        splits, averaged = splits_in_a_word(run), list(map(metric_in_text, record.averaged))
        if averaged:
            rest = "; the other metrics pool their rows" * (
                len(averaged) < len(primary_of(run).metrics)
            )
            yield f"For {listed(averaged)} we report the mean over the {splits}{rest}."
        else:
            yield f"Each metric pools the rows of the {splits}."
    yield from _intervals(run)
    # An analysis with no sentence of its own has only its settings, which the supplement lists.
    spoken = (
        p
        for p in record.parts
        if p.tables and not p.description.startswith(f"The analysis {p.name} was")
    )
    yield from dict.fromkeys(part.description for part in spoken)
    yield f"The analysis used diabfw {record.versions.diabfw}, with the seed {record.seed}."
