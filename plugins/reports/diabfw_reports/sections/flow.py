"""From the file's rows to those that trained and tested the models."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import attrs

from diabfw import ClassCounts, Counts, FlowStep, Record, Run, Section
from diabfw_kit.frames import SMALLEST_CELL
from diabfw_kit.gate.counts import WITHHELD, Exclusion, exclusions, is_few
from diabfw_kit.report import Number, Paragraph, Plot, Table, count, is_blank, percentage
from diabfw_reports.diagrams import flow_diagram
from diabfw_reports.sections.common import Blocks, records, splits_in_a_word, used_at

_MOST_SPLITS = 50


def real_rows(record: Record) -> Counts:
    """Before a published protocol made any up, or left any out."""
    data = record.data
    return data.before_split[0].before if data.before_split else Counts(data.rows, data.cases)


def has_telling_splits(run: Run) -> bool:
    """Whether the splits are places or periods, of which some count is too small to show."""
    splits = run.record.splits
    if not any(split.site or split.period for split in splits):
        return False
    sides = [(s.test, s.test_cases or 0) for s in splits] + [
        (s.train, s.train_cases or 0) for s in splits
    ]
    is_small = any(min(cases, rows - cases) < SMALLEST_CELL for rows, cases in sides)
    tables = records(run, "sites") + [
        row
        for row in records(run, "subgroups")
        if row["variable"] == used_at(run, "evaluation")[1].get("column")
    ]
    return is_small or any(is_blank(row["cases"]) for row in tables)


def _span(values: Sequence[int | None]) -> str:
    known = sorted({value for value in values if value is not None})
    return " to ".join(f"{value:,}" for value in dict.fromkeys(known[:1] + known[-1:]))


def _sizes(rows: Sequence[int], cases: Sequence[int | None]) -> str:
    return f"{_span(rows)} rows" + f", {_span(cases)} cases" * bool(_span(cases))


def _classes(counts: Sequence[Counts]) -> str:
    return (
        f"{_span([c.cases for c in counts])} cases, {_span([c.rows - c.cases for c in counts])} "
        "non-cases"
    )


def _resampling(counts: Sequence[ClassCounts]) -> str:
    before, after = _classes([c.before for c in counts]), _classes([c.after for c in counts])
    return f"Before: {before}\nAfter: {after}"


def _steps(run: Run) -> tuple[FlowStep, str, list[Exclusion]]:
    """The first step, its count as it may be shown, and the rest."""
    flow = run.record.data.flow or (FlowStep("in the dataset", real_rows(run.record).rows),)
    is_telling = is_few(sum(step.patients for step in exclusions(flow)))
    return flow[0], WITHHELD if is_telling else count(flow[0].rows), exclusions(flow)


def _left_out(step: Exclusion) -> str:
    unknown = f", {step.unknown:,} of them for lack of a value" if step.unknown else ""
    return f"Left out: {step.in_words}{unknown}\nKept: {'; '.join(step.labels)}"


def _trunk(run: Run) -> Iterator[tuple[str, str]]:
    """Each box down the middle, with what left on the way to it."""
    record, (first, rows, steps), real = run.record, _steps(run), real_rows(run.record)
    analysed = f"Analysed: {count(real.rows)} rows, {count(real.cases)} cases"
    steps = [step for step in steps if step.gone]
    if steps:
        yield f"Rows {first.label}" + f": {rows}" * (rows != WITHHELD), ""
    yield from ((f"{count(step.left)} rows", _left_out(step)) for step in steps[:-1])
    yield analysed, _left_out(steps[-1]) if steps else ""
    for each in record.data.before_split:
        yield f"The whole table, by {used_at(run, each.step)[0]}\n{_resampling([each])}", ""


def _branches(run: Run) -> list[list[str]]:
    splits, word = run.record.splits, splits_in_a_word(run)
    if run.record.validation:
        return [["Every row scored by the saved model"]]
    each = f", in each of {len(splits)} splits" * bool(word)
    if has_telling_splits(run):
        return [
            [f"{side}{each}\nCounts withheld, since some are small"]
            for side in ("Training", "Testing")
        ]
    train = [
        f"Training{each}\n{_sizes([s.train for s in splits], [s.train_cases for s in splits])}"
    ]
    test = f"Testing{each}\n{_sizes([s.test for s in splits], [s.test_cases for s in splits])}"
    by_step: dict[str, list[ClassCounts]] = {}
    for counts in (counts for split in splits for counts in split.resampled):
        by_step.setdefault(counts.step, []).append(counts)
    train += [
        f"{used_at(run, step)[0]}, at {step}\n{_resampling(each)}" for step, each in by_step.items()
    ]
    return [train[:5], [test + f"\n{splits[0].period}" * bool(splits[0].period and not word)]]


@attrs.frozen
class Flow(Section):
    """The flow of participants, as a diagram."""

    title: ClassVar = "Participant flow"
    order: ClassVar = 20

    def blocks(self, run: Run) -> Blocks:
        record, real = run.record, real_rows(run.record)
        share = f" ({percentage(real.cases / real.rows)})" * (not is_few(real.cases))
        text = (
            f"The study had {count(real.rows)} rows, of which {count(real.cases)}{share} were "
            "cases."
        )
        if record.data.before_split:
            text += (
                f" The published protocol resampled them to {count(record.data.rows)} rows, with "
                f"{count(record.data.cases)} cases, before any split."
            )
        yield Paragraph(text)
        caption = "The flow of participants."
        if any(
            counts.before.rows < split.train
            for split in record.splits
            for counts in split.resampled
        ):
            caption += (
                " A resampler is not given rows that an earlier step left out, that were "
                "censored, or that were set aside for early stopping."
            )
        if any(split.removed for split in record.splits):
            caption += " Rows that belong with a test row were left out of training."
        yield Plot("flow", caption, flow_diagram(list(_trunk(run)), _branches(run)))


@attrs.frozen
class RowCounts(Section):
    """The rows after each step, in each split, and before and after each resampler."""

    title: ClassVar = "Rows in each step and split"
    order: ClassVar = 140

    def blocks(self, run: Run) -> Blocks:
        (first, start, steps), record = _steps(run), run.record
        rows: list[list[str]] = [[first.label, start, "", ""]]
        for step in steps:
            is_told = start != WITHHELD or step.left == real_rows(record).rows
            rows.append(
                [
                    "; ".join(step.labels),
                    count(step.left if is_told else None),
                    step.in_words if is_few(step.patients) else count(step.gone),
                    count(step.unknown),
                ]
            )
        caption = (
            "Rows left after each step. A row with a gap in a rule cannot be judged, and leaves."
        )
        if steps:
            yield Table(
                "flow", caption, [["Step", "Rows", "Left out", "Of those, not judged"], *rows]
            )
        if record.validation or has_telling_splits(run):
            return
        splits = record.splits[:_MOST_SPLITS]
        names = [s.site or s.period or f"repeat {s.repeat}, fold {s.fold}" for s in splits]
        names = names if splits[1:] or splits[0].period else ["the one split"]
        some = f" The first {_MOST_SPLITS} splits are shown." * bool(record.splits[_MOST_SPLITS:])
        rows = [
            [name, *map(_exactly, (s.train, s.train_cases, s.test, s.test_cases))]
            for name, s in zip(names, splits, strict=True)
        ]
        header = ["Split", "Training rows", "Training cases", "Test rows", "Test cases"]
        yield Table("splits", f"Rows and cases in each split.{some}", [header, *rows])
        resampled = [("the whole table", each) for each in record.data.before_split]
        resampled += [(n, each) for n, s in zip(names, splits, strict=True) for each in s.resampled]
        if rows := [
            [name, f"{used_at(run, each.step)[0]}, at {each.step}", *_class_cells(each)]
            for name, each in resampled
        ]:
            header = [
                "Split",
                "Step",
                "Cases before",
                "Non-cases before",
                "Cases after",
                "Non-cases after",
                "Made up",
            ]
            yield Table(
                "resampling", f"Class counts before and after resampling.{some}", [header, *rows]
            )


def _exactly(value: int | None) -> str:
    """Who fell into a random split says nothing of them, so its counts may be small."""
    return Number("n/a" if value is None else f"{value:,}", value)


def _class_cells(counts: ClassCounts) -> list[str]:
    sides = (counts.before, counts.after)
    return [
        *map(_exactly, (n for c in sides for n in (c.cases, c.rows - c.cases))),
        _exactly(counts.after.made_up),
    ]
