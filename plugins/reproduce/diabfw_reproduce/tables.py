"""The findings as tables of text, which the page, the Markdown and the terminal all show."""

from collections.abc import Iterator, Sequence

import attrs

from diabfw_kit.report import metric_name
from diabfw_reproduce.findings import Checked, Judged, Reproduction, Scale
from diabfw_reproduce.reproducing import ALWAYS_NO, BASELINE, MAIN_METRICS
from diabfw_reproduce.sentences import claimed, in_text, seeds_of, split_name, tally, with_interval

Rows = list[list[str]]


@attrs.frozen
class Block:
    heading: str
    text: str
    rows: Rows = attrs.Factory(list)


def _cell(judged: Judged | None) -> str:
    if judged is None:
        return "not measured"
    verdict = f"claim {judged.verdict}" if judged.verdict in ("above", "below") else judged.verdict
    return f"{with_interval(judged.spread)}: {verdict}" if judged.spread else "not run"


def _cells(claim: Checked) -> list[str]:
    """As published, and leak-free. Where the two are one protocol, a reading changes both."""
    mark = ", by this reading" * claim.depends_on_the_reading
    is_one = claim.leak_free == claim.as_published
    return [_cell(claim.as_published) + mark, _cell(claim.leak_free) + mark * is_one]


def _means(scale: Scale | None) -> list[str]:
    values = [scale.metrics[metric] if scale else None for metric in MAIN_METRICS]
    return ["-" if value is None else f"{value:.3f}" for value in values]


def summary(recipes: Sequence[Reproduction]) -> Rows:
    rows = [["Paper", "Table", "Claimed", "Seeds", "As published", "Leak-free"]]
    rows[0] += ["Leak-free accuracy, AUC, sensitivity", "Logistic regression's", "Always no"]
    for found in (each for each in recipes if each.headline):
        claim = found.claims[0]
        scales = {s.model: s for s in found.leak_free if s.evaluation == claim.evaluation}
        ours, logistic, never = (_means(scales.get(n)) for n in (claim.model, BASELINE, ALWAYS_NO))
        rows.append(
            [
                *(found.label, found.table, f"{metric_name(claim.metric)} {claimed(claim)}"),
                *(str(seeds_of(claim) or "-"), *_cells(claim)),
                *(", ".join(each) if scales else "-" for each in (ours, logistic, never[:1])),
            ]
        )
    return rows


def _contrast(found: Reproduction) -> Block:
    metrics = list(found.comparisons[0].differences)
    rows = [["Protocol", "Against", *map(metric_name, metrics), "Verdict"]]
    rows += [
        [c.protocol, c.against, *(with_interval(c.differences[m], "+") for m in metrics), c.verdict]
        for c in found.comparisons
    ]
    text = (
        f"{found.contrast} These are paired differences on the same splits, with 95% intervals, "
        f"and the verdict is by {in_text(metrics[0])}."
    )
    return Block("What it set out to show", text, rows)


def _departures(found: Reproduction) -> Block:
    head = found.claims[0]
    rows = [["Departure", "What it is", "Known from", f"Adds to {in_text(head.metric)}"]]
    rows += [
        [
            each.name,
            each.why + " It is measured against the recipe's control." * each.is_controlled,
            "our inference" if each.inferred else "its text or code",
            with_interval(each.adds, "+") if each.adds else "not measured",
        ]
        for each in found.departures
    ]
    text = f"For {head.model}, each is taken away in turn, with all else as published."
    return Block("How its protocol departs from the leak-free study", text, rows)


def _readings(found: Reproduction) -> Block:
    rows = [["Reading", "Why it is plausible", "Figure", "As published", "Verdicts that change"]]
    for name, why in [(None, found.reading), *found.readings.items()]:
        judged = [(c, c.readings.get(name) if name else c.as_published) for c in found.claims]
        known = [(claim, each) for claim, each in judged if each and each.spread]
        changed = sum(each.verdict != claim.as_published.verdict for claim, each in known)
        cells = ["-", "not measured", "-"]
        if known:
            claim, first = known[0]
            figure = f"{claim.model}, {in_text(claim.metric)} {claimed(claim)}"
            cells = [
                figure,
                _cell(first),
                f"{changed} of {len(known)}" if name else "-",
            ]
        rows.append([name or "ours", why, *cells])
    return Block("Readings of its text", "Each is measured as published.", rows)


def _stand_ins(found: Reproduction) -> Block:
    rows = [["Stand-in", "Protocol", "Seeds", *map(metric_name, MAIN_METRICS)]]
    for each in found.stand_ins:
        for protocol, scale in (("as published", each.as_published), ("leak-free", each.leak_free)):
            rows.append(
                [each.name, protocol, str(scale.seeds) if scale else "not run", *_means(scale)]
            )
    described = " ".join(f"{each.name}: {each.why}" for each in found.stand_ins)
    text = f"These are not the paper's table, and say nothing of its claims' truth. {described}"
    return Block("Its protocol on stand-ins", text, rows)


def _leak_free(found: Reproduction) -> Block:
    rows = [["Model", "Split", "Seeds", *map(metric_name, MAIN_METRICS)]]
    rows += [
        [s.model, split_name(s.evaluation), str(s.seeds or "-"), *_means(s)]
        for s in found.leak_free
    ]
    return Block("What new patients would get", "Leak-free means over seeds.", rows)


def _claims(found: Reproduction) -> Block:
    read = [name for name in found.readings if any(name in c.readings for c in found.claims)]
    rows = [
        [
            "Model",
            "Metric",
            "Split",
            "Source",
            "Claimed",
            "Seeds",
            "As published",
            "Leak-free",
            *read,
        ]
    ]
    rows += [
        [
            *(
                c.model,
                metric_name(c.metric),
                c.private or split_name(c.evaluation),
                c.source or "-",
            ),
            *(claimed(c), str(seeds_of(c) or "-"), *_cells(c)),
            *(c.readings[name].verdict if name in c.readings else "-" for name in read),
        ]
        for c in found.claims
    ]
    return Block("Every figure", " ".join([tally(found), *found.reasons]), rows)


def blocks(found: Reproduction) -> Iterator[Block]:
    for content, make in (
        (found.comparisons, _contrast),
        (found.departures, _departures),
        (found.readings, _readings),
        (found.stand_ins, _stand_ins),
        (found.leak_free, _leak_free),
        (found.claims, _claims),
    ):
        if content:
            yield make(found)
