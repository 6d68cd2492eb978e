"""`diabfw predict`."""

import sys
import uuid
from pathlib import Path

import click

from diabfw import InputError, hookimpl
from diabfw_serving.commands.options import reading_options, trust_option

_REFUSALS_SHOWN = 5


@click.command()
@click.argument("model_path", type=Path, metavar="MODEL")
@click.argument("file", type=Path)
@click.option(
    "--out", type=Path, metavar="FILE", help="The CSV to write. [default: standard output]"
)
@click.option("--overwrite", is_flag=True, help="Replace earlier risks in that file.")
@click.option("--explain", is_flag=True, help="Add each row's main reasons.")
@reading_options
@trust_option
def predict(
    model_path: Path,
    file: Path,
    out: Path | None,
    overwrite: bool,
    explain: bool,
    trust: bool,
    units: dict[str, str],
    encoding: str | None,
    sheet: str | None,
    decimal: str | None,
) -> None:
    """Give each row of a table its risk and decision."""
    from diabfw_kit.folders import Destination
    from diabfw_kit.tables.dataset import check_encoding
    from diabfw_kit.tables.files import is_binary_format
    from diabfw_kit.wording import percent
    from diabfw_serving.model import load, model_file
    from diabfw_serving.predict import write_risks

    check_encoding(encoding)
    if out and (out.is_dir() or not out.parent.is_dir()):
        raise InputError(f"--out {out} must be a file in a folder that exists")
    if out and is_binary_format(out):
        raise InputError(f"predict writes CSV; use --out {out.with_suffix('.csv')}")
    inputs = [file, model_file(model_path)]
    destination = None
    if out:
        owner = f"predict-{uuid.uuid5(uuid.NAMESPACE_URL, ascii(out.name))}"  # One for each file.
        destination = Destination(
            out.parent, owner, [out.name], name="risks", overwrite=overwrite, inputs=inputs
        )
    model = load(model_path, trust=trust)
    raw = model.read(file, encoding=encoding, sheet=sheet)
    scored = model.score(raw, units, explain=explain, decimal=decimal)
    if out and destination:
        with destination.staging() as scratch, (scratch / out.name).open("wb") as written:
            write_risks(written, raw, scored)
    else:
        write_risks(sys.stdout.buffer, raw, scored)
    problems, noted = scored.sheet.problems, int(scored.sheet.notes.rows.sum())
    cutoff = model.predictor.in_points or f"a risk above {percent(model.threshold)}"
    if model.horizon:
        click.echo(f"Each is the risk{model.within}.", err=True)
    click.echo(
        f"A decision of 1 is {cutoff}.{f' Rows with a note: {noted:,}.' * bool(noted)}", err=True
    )
    if len(refused := problems.rows.nonzero()[0]):
        reasons = [
            f"{shift} (--unit {shift.variables[0]}=UNIT)" for shift in scored.sheet.shifts
        ] or [
            f"row {row + 1}: {problems.sentence(row)}" for row in refused[:_REFUSALS_SHOWN].tolist()
        ]
        heading = (
            f"{len(refused):,} of {raw.rows:,} rows got no risk; the column `problem` says why."
        )
        raise InputError("\n  ".join([heading, *reasons]))


@hookimpl
def diabfw_command() -> click.Command:
    return predict
