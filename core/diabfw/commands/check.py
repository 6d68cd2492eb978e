"""`diabfw check`."""

from typing import Any

import attrs
import click

from diabfw.commands.run import study_options
from diabfw.contracts.hooks import hookimpl


@click.command()
@study_options
def check(recipe: str, **options: Any) -> None:
    """Validate a recipe and audit its data. Fits no model."""
    from diabfw import api
    from diabfw.display import describe_findings, describe_flow, printable

    study = api.check(recipe, **options)
    cohort, results = study.cohort, study.recipe.results
    lines = [f"{study.recipe.settings.title or study.recipe.name} ({study.recipe.protocol.label})"]
    if cohort.flow:
        lines.append(describe_flow([attrs.asdict(step) for step in cohort.flow]))
    lines += [
        f"Cases: {cohort.outcome.sum():,} of {len(cohort):,} ({cohort.positive})",
        f"Predictors ({len(cohort.predictors.columns):,}): {', '.join(cohort.predictors.names)}",
        f"Results: {len(results)}, with {study.recipe.primary} first. Splits: {len(study.splits)}",
        "",
        *describe_findings(attrs.asdict(finding) for finding in cohort.findings),
        "Ready to run.",
    ]
    click.echo(printable("\n".join(lines)))


@hookimpl
def diabfw_command() -> click.Command:
    return check
