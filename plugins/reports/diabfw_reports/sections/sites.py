"""The primary model at each site that was held out."""

from collections.abc import Iterator
from typing import Any, ClassVar

import attrs
import numpy as np

from diabfw import Estimate, Run, Section
from diabfw_kit.figures import COLOURS
from diabfw_kit.report import (
    Paragraph,
    Table,
    count,
    is_blank,
    metric_name,
    number,
    with_interval,
)
from diabfw_reports.sections.common import Blocks, estimate_in, grouped, interval_plots, records

_MOST_DRAWN = 60
_IDEAL = {"calibration_slope": 1, "observed_expected": 1}


def _new_site(pooled: dict[str, Any]) -> Estimate:
    return Estimate(pooled["value"], pooled["new_site_low"], pooled["new_site_high"])


def sites_in_words(run: Run) -> Iterator[str]:
    for row in records(run, "sites_pooled"):
        if row["metric"] == "auc" and not is_blank(row["new_site_low"]):
            yield (
                f"Pooled over {row['sites']:.0f} sites by random effects, its AUC is "
                f"{with_interval(estimate_in(row))}; at a new site, expect "
                f"{number(row['new_site_low'])} to {number(row['new_site_high'])}."
            )


def _forest(metric: str, sites: list[dict[str, Any]], pooled: dict[str, Any] | None) -> Blocks:
    known = [row for row in sites if not is_blank(row["value"])]
    shown = sorted(known, key=lambda row: -np.nan_to_num(row["rows"]))[:_MOST_DRAWN]
    drawn = [(row["site"], estimate_in(row), "k") for row in known if row in shown]
    if pooled:
        drawn.append(("Pooled", estimate_in(pooled), COLOURS[0]))
        drawn += [("A new site", _new_site(pooled), COLOURS[1])] * (
            not is_blank(pooled["new_site_low"])
        )
    some = f" The {_MOST_DRAWN} largest sites are shown." * (len(known) > _MOST_DRAWN)
    caption = f"{metric_name(metric)} at each site.{some}"
    yield from interval_plots(
        f"sites_{metric}", caption, metric_name(metric), drawn, _IDEAL.get(metric)
    )


@attrs.frozen
class Sites(Section):
    """Each site's figures, their pooled values, and forest plots."""

    title: ClassVar = "Sites"
    order: ClassVar = 55

    def blocks(self, run: Run) -> Blocks:
        found = [row | {"site": str(row["site"])} for row in records(run, "sites")]
        if not found:
            return
        pooled = {row["metric"]: row for row in records(run, "sites_pooled")}
        by_metric = grouped(found, "metric")
        yield Paragraph(
            "Each site was scored by a model fitted to the others. A site with fewer than five "
            "cases or non-cases has no figure, and one with fewer than five patients is not "
            "listed. One whose cases are withheld has only its AUC."
        )
        rows: list[list[str]] = [
            [site, count(each[0]["rows"]), count(each[0]["cases"])]
            + [with_interval(estimate_in(row), 2) for row in each]
            for site, each in grouped(found, "site").items()
        ]
        for label, estimate in (
            (("Pooled", estimate_in), ("A new site", _new_site)) if pooled else ()
        ):
            cells = (estimate(pooled[m]) if m in pooled else None for m in by_metric)
            rows.append(
                [
                    label,
                    "",
                    "",
                    *(with_interval(e, 2) if e and not is_blank(e.low) else "n/a" for e in cells),
                ]
            )
        header = ["Site", "Rows", "Cases", *map(metric_name, by_metric)]
        yield Table("sites", "The primary model at each site, with 95% intervals.", [header, *rows])
        for metric, sites in by_metric.items():
            yield from _forest(metric, sites, pooled.get(metric))
