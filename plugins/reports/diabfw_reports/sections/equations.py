"""Equations, points cards and published scores, in full."""

from typing import Any, ClassVar

import attrs

from diabfw import Run, Section
from diabfw_kit.figures import COLOURS, LABEL_SIZE, LINE, TALLEST, panels
from diabfw_kit.lettering import fitted, lines_in
from diabfw_kit.report import Listing, Paragraph, Plot, Table, is_blank, number, percentage
from diabfw_kit.wording import years
from diabfw_reports.sections.common import Blocks, grouped, records

Rows = list[dict[str, Any]]

_MOST_PANELS, _MOST_NAMED = 18, 3
_TABLES = (
    *("equations", "equation_terms", "equation_ratios", "effects", "worked_example"),
    *("cards", "totals", "score_facts", "score_items"),
)


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    return "" if is_blank(cell) else f"{cell:.12g}"


def _cells(rows: Rows, *keys: str) -> list[list[str]]:
    return [[_text(row[key]) for key in keys] for row in rows]


def _with_unit(row: dict[str, Any]) -> str:
    name, unit = _text(row["variable"]), _text(row["unit"])
    return f"{name} ({unit})" if unit and unit not in name else name


def _effects(name: str, rows: Rows) -> Plot:
    def swing(line: Rows) -> float:
        return float(max(row["risk"] for row in line) - min(row["risk"] for row in line))

    lines = sorted(grouped(rows, "variable").values(), key=swing, reverse=True)
    names = [_with_unit(line[0]) for line in lines[:_MOST_PANELS]]
    across = 3 if lines_in(fitted(names, 2.0, 3, LABEL_SIZE)) < 3 else 2
    titles = fitted(names, 6.2 / across, 4, LABEL_SIZE)
    answers = [[_text(row["answer"]) for row in line if _text(row["answer"])] for line in lines]
    ticks = [
        fitted(each, 5.6 / across / len(each), 2, 6) if 0 < len(each) <= _MOST_NAMED else []
        for each in answers
    ]
    below = 0.25 + LINE * (lines_in(titles) + max(map(lines_in, ticks)))
    count = min(len(titles), across * int(TALLEST / (1.0 + below)))
    figure, each = panels(count, across, below)
    key = ""
    for axes, line, title, labels, shown in zip(each, lines, titles, answers, ticks, strict=False):
        risks = [100 * row["risk"] for row in line]
        if labels:
            axes.plot(risks, "o", color=COLOURS[0], markersize=4)
            axes.set_xticks(range(len(line)), shown or map(str, range(1, len(line) + 1)), size=6)
            axes.set_xlim(-0.6, len(line) - 0.4)
            numbered = ", ".join(f"{n} {label}" for n, label in enumerate(labels, 1))
            key += f" For {_text(line[0]['variable'])}: {numbered}." * (not shown)
        else:
            axes.plot([row["value"] for row in line], risks, color=COLOURS[0])
        axes.set_xlabel(title, size=LABEL_SIZE)
    for axes in each[::across]:
        axes.set_ylabel("Risk, %")
    some = f" These {count} of {len(lines)} move it most." * (len(lines) > count)
    caption = f"The risk of {name} along each variable, with the others as in the worked example."
    return Plot(f"effects_{name}", caption + some + key, figure)


def _regression(name: str, found: dict[str, Rows]) -> Blocks:
    if terms := found["equation_terms"]:
        header = ["Variable", "Form", "Limited to", "A gap counts as"]
        rows = [[_with_unit(row), *_cells([row], "form", "limits", "gap")[0]] for row in terms]
        yield Table(f"terms_{name}", f"How {name} takes each variable.", [header, *rows])
    if ratios := found["equation_ratios"]:
        header = ["Variable", "Contrast", f"{ratios[0]['of'].capitalize()} ratio"]
        rows = [
            [_text(row["variable"]), row["contrast"], number(row["ratio"], 2)] for row in ratios
        ]
        caption = (
            f"The ratios in the equation of {name}, with the other variables as in the worked "
            "example. A "
            "number is compared between its quartiles or, where those are equal, near its ends."
        )
        yield Table(f"ratios_{name}", caption, [header, *rows])
    if found["effects"]:
        yield _effects(name, found["effects"])
    if parts := grouped(found["worked_example"], "kind"):
        rows = _cells([*parts.get("variable", []), *parts["step"]], "step", "shown")
        caption = f"A worked example of {name}: a made-up patient's values, and then each step."
        yield Table(f"example_{name}", caption, [["Variable or step", "Value"], *rows])


def _card(name: str, found: dict[str, Rows]) -> Blocks:
    if card := found["cards"]:
        rows = [[_with_unit(row), *_cells([row], "answer", "points")[0]] for row in card]
        yield Table(
            f"card_{name}", f"The card of {name}.", [["Question", "Answer", "Points"], *rows]
        )
    if totals := found["totals"]:
        keys = ["sensitivity", "specificity"]
        caption = (
            f"The risk at each total of {name}, and how a cut-off of that total or more does in "
            "the cohort's rows."
        )
        if not is_blank(totals[0].get("held_out_sensitivity")):
            keys += [f"held_out_{key}" for key in keys]
            caption += (
                " The card was learned from them. The held-out figures are those of each split's "
                "own card on its test rows, with a yes from the risk of half a point less."
            )
        header = [
            "Total",
            "Risk",
            *(key.replace("held_out_", "held-out ").capitalize() for key in keys),
        ]
        rows = [
            [_text(row["total"]), percentage(row["risk"]), *(number(row[key], 2) for key in keys)]
            for row in totals
        ]
        yield Table(f"totals_{name}", caption, [header, *rows])


def _published(name: str, found: dict[str, Rows]) -> Blocks:
    if facts := found["score_facts"]:
        yield Table(
            f"score_{name}",
            f"What {name} is.",
            [["Fact", "As published"], *_cells(facts, "fact", "text")],
        )
        rows = _cells(found["score_items"], "item", "means", "taken_from")
        yield Table(
            f"items_{name}",
            "Check that each variable means what its item does.",
            [["Item", "Means", "Taken from"], *rows],
        )


@attrs.frozen
class Equations(Section):
    """Each model that can be written down, as it is when fitted on all rows."""

    title: ClassVar = "Equations and cards"
    order: ClassVar = 65

    def blocks(self, run: Run) -> Blocks:
        by_table = {table: grouped(records(run, table), "model") for table in _TABLES}
        if not by_table["equations"]:
            return
        followed = run.record.data.follow_up
        yield Paragraph(
            "In these equations, first(x, a) is x, or a where x is missing; missing(x) and a "
            "comparison are 1 or 0; and ** is a power."
            + (
                f" Each risk was judged as one within {years(followed.horizon)}."
                if followed
                else ""
            )
        )
        fitted_on = (
            ", as it was saved"
            if run.record.validation
            else ", with whatever it learns fitted on all rows"
        )
        for name, rows in by_table["equations"].items():
            found = {table: each.get(name, []) for table, each in by_table.items()}
            yield Paragraph(
                f"This is {name} in full{fitted_on}. Its decision is yes at {rows[0]['yes_from']}."
            )
            yield Listing(
                ["    " * row["line"].startswith(("+ ", "- ")) + row["line"] for row in rows]
            )
            for part in (_published, _regression, _card):
                yield from part(name, found)
