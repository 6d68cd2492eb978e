"""Events, person-years and cumulative incidence."""

from typing import Any, ClassVar

import attrs

from diabfw import Run, Section
from diabfw_kit.figures import COLOURS, DASHES, WIDTH, new_figure
from diabfw_kit.frames import SMALLEST_CELL
from diabfw_kit.gate.counts import is_few
from diabfw_kit.report import (
    Number,
    Paragraph,
    Plot,
    Table,
    count,
    percentage,
    with_percent_interval,
)
from diabfw_kit.wording import listed, years
from diabfw_reports.sections.common import Blocks, estimate_in, grouped, records

_LINE = 0.17  # Inches for a row of numbers at risk.


def follow_up_in_words(run: Run) -> str:
    data = run.record.data
    if (rows := data.follow_up) is None:
        return ""
    free = data.rows - data.cases - rows.competing_by_horizon - rows.censored_early
    ends = {
        "were cases": data.cases,
        "had had a competing event": rows.competing_by_horizon,
        "had been censored": rows.censored_early,
        "had reached it without an event": free,
    }
    by_then = listed(f"{count(number)} {what}" for what, number in ends.items() if number)
    if any(map(is_few, ends.values())):  # The other counts would give the small one back.
        by_then = f"{count(data.cases)} were cases"
    rate = f" ({1000 * rows.events / rows.person_years:.3g} for each 1,000)" * (
        not is_few(rows.events)
    )
    return (
        f"In {rows.person_years:,.0f} person-years there were {count(rows.events)} cases{rate} and "
        f"{count(rows.competing) if rows.competing else 'no recorded'} competing events. By the "
        "horizon of "
        f"{years(rows.horizon)}, {by_then}."
    )


def _incidence(groups: dict[str, list[dict[str, Any]]]) -> Any:
    below = 0.85 + _LINE * len(groups)
    figure, axes = new_figure(WIDTH, 2.8 + below, top=0.1, bottom=below, right=0.3)
    box, longest = axes.get_position(), max(groups.values(), key=len)
    axes.set_position((1.5 / WIDTH, box.y0, box.x1 - 1.5 / WIDTH, box.height))
    ticks = [point["years"] for point in longest][:: 12 if longest[-1]["years"] % 5 == 0 else 10]
    under: dict[str, Any] = {
        "xycoords": axes.get_xaxis_transform(),
        "textcoords": "offset points",
        "size": 7.5,
    }
    axes.annotate("Number at risk", (0, 0), (-100, -44), weight="bold", **under)
    for number, (name, points) in enumerate(groups.items()):
        colour, down = COLOURS[number - 1], -44 - 72 * _LINE * (number + 1)
        x, y = [each["years"] for each in points], [100 * each["incidence"] for each in points]
        axes.plot(x, y, color=colour, linestyle=DASHES[number % len(DASHES)], label=name)
        axes.annotate(name, (0, 0), (-100, down), color=colour, **under)
        at_risk = {each["years"]: each["at_risk"] for each in points}
        for tick in ticks:
            axes.annotate(
                f"{at_risk[tick]:,.0f}" if tick in at_risk else f"<{SMALLEST_CELL}",
                (tick, 0),
                (0, down),
                ha="center",
                **under,
            )
    axes.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
    axes.set(
        xlim=(0, ticks[-1]),
        ylim=(0, None),
        xlabel="Years since entry",
        ylabel="Cumulative incidence (%)",
    )
    axes.legend(loc="upper left", title="Predicted risk", alignment="left")
    return figure


@attrs.frozen
class FollowUp(Section):
    """How follow-up ended, and the incidence in groups by predicted risk."""

    title: ClassVar = "Follow-up"
    order: ClassVar = 45

    def blocks(self, run: Run) -> Blocks:
        if (followed := run.record.data.follow_up) is None:
            return
        yield Paragraph(follow_up_in_words(run))
        if not (groups := grouped(records(run, "incidence"), "group")):
            return
        weighted = " Shares are weighted, and counts are not." * bool(
            run.record.data.survey and run.record.data.survey.total
        )
        caption = (
            "Aalen and Johansen's cumulative incidence in the rows that were scored, by the "
            f"primary model's risk.{weighted}"
        )
        yield Plot("incidence", caption, _incidence(groups))
        header = [
            "Predicted risk",
            "Rows",
            "Cases",
            "Competing events",
            "Person-years",
            "Mean risk",
        ]
        header += ["Observed, Aalen-Johansen", "Observed, by censoring weights"]
        rows = [
            [
                row["group"],
                *(count(row[key]) for key in ("rows", "cases", "competing")),
                Number(f"{row['person_years']:,.0f}", row["person_years"]),
                percentage(row["risk"]),
                with_percent_interval(estimate_in(row)),
                percentage(row["weighted"]),
            ]
            for row in records(run, "risk_groups")
        ]
        caption = (
            f"Up to {years(followed.horizon)}, with 95% intervals. Aalen and Johansen's estimate "
            "takes censoring to be random within a group. The metrics use the censoring weights."
        )
        yield Table("risk_groups", caption + weighted, [header, *rows])
