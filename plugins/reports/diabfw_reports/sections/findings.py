"""What the audit noted, and which files must stay with the data."""

from typing import ClassVar

import attrs

from diabfw import Run, Section
from diabfw_kit.frames import SMALLEST_CELL
from diabfw_kit.gate.counts import without_small_counts
from diabfw_kit.report import Bullets, Paragraph, Table
from diabfw_reports.sections.common import Blocks, finding_of

NOT_FOR_SHARING = {
    "predictions.csv": "a row for each patient",
    "recipe.toml, equation.toml and cohorts.toml": (
        "the recipe as written, whose rules may name patients"
    ),
    "results.json": "exact counts, however small",
    "model.diabfw": "every answer that the model knows, however rare",
}


@attrs.frozen
class Findings(Section):
    """Each finding of the audit and the run."""

    title: ClassVar = "Findings"
    order: ClassVar = 150

    def blocks(self, run: Run) -> Blocks:
        found = dict.fromkeys(
            (each.code, without_small_counts(each.message)) for each in run.record.findings
        )
        if found:
            yield Table(
                "findings",
                "What the audit and the run noted.",
                [["Code", "Evidence and fix"], *found],
            )


@attrs.frozen
class Sharing(Section):
    """Which of the run's files are not for sharing."""

    title: ClassVar = "What may be shared"
    order: ClassVar = 190

    def blocks(self, run: Run) -> Blocks:
        is_earlier = bool(finding_of(run, "earlier-release"))
        yield Paragraph(
            "This report, with figures/ and tables/, withholds identifiers, and counts and "
            f"answers of fewer than {SMALLEST_CELL} patients. These files, where the run's folder "
            "has them, are not for sharing:"
        )
        earlier = {"analysis/": "small counts and single patients' points"} if is_earlier else {}
        yield Bullets([f"{files}: {why}" for files, why in (NOT_FOR_SHARING | earlier).items()])
