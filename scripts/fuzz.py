"""Fuzzes the parsers. Anything but an `InputError` is a fault.

Usage, with atheris: fuzz.py cells|delimited|expressions|units|patients -max_total_time=60
"""

import contextlib
import sys
import tempfile
import warnings
from pathlib import Path

import atheris
import pyarrow as pa

from diabfw import InputError

with atheris.instrument_imports(include=["diabfw_kit", "diabfw_serving"]):
    from diabfw_kit.tables import units
    from diabfw_kit.tables.cells import Style, type_column
    from diabfw_kit.tables.delimited import read_delimited
    from diabfw_kit.tables.raw import assemble
    from diabfw_kit.tables.reader import Reader
    from diabfw_kit.tables.variable import Variable
    from diabfw_serving.model import load

# Random bytes seldom spell anything, so each byte picks a piece that a parser cares about.
PIECES = [
    *"0123456789" * 3,
    *".,;-+/:%eE \t\n\r\"'`()[]<>=*_\0\xa0\u2212\u0663\u00b2\u0130" * 2,
    *["2020-01-31", "31/12/9999", "1e400", "inf", "nan", "yes", "NA", "Jan", "mg/dL", "mmol/L"],
    *["a", "b", "d", " and ", " or ", "not ", " in ", " if ", " else ", "**", "==", ">=", "kg"],
    *["log(", "min(", "mean(", "missing(", "first(", "'x'", "None", "True", "99999999999999999999"],
    *"|" * 12,
]
CELLS = [["1", "", "2.5"], ["x", "y", ""], ["2020-01-31", "", "2021-02-03"]]
TABLE = assemble("table", list("abd"), list(map(pa.array, CELLS)), str)
MODEL = load(Path(__file__).parents[1] / "tests/fixtures/format_3/variables.diabfw")
PATIENT = {"age": 50, "glucose": 110, "cholesterol": 200, "sex": "male"}
FOLDER = tempfile.TemporaryDirectory()


def cells(text):
    for kind in (None, "number", "date", "binary", "category"):
        type_column(pa.array(text.split("|")), Variable(kind=kind), Style())


def delimited(text):
    (path := Path(FOLDER.name, "table.csv")).write_text(text, encoding="utf-8")
    read = Reader(read_delimited(path, (), "utf-8"), {}, Style())
    for header in read.raw.columns:
        read(header)


def expressions(text):
    Reader(TABLE, {}, Style()).evaluate(text)


def conversions(text):
    source, _, target = text.partition("|")
    units.human_range(text, units.unit_in(text) or "")
    units.converter(units.guess_quantity(text) or "glucose", source, target)


def patients(text):
    name, *cells = ("glucose", "age", "sex", "cholesterol")[len(text) % 4], *text.split("|")
    MODEL.score(MODEL.table([PATIENT | {name: cell} for cell in cells], "the patients"), {})


def main(name, *options):
    parse = conversions if name == "units" else globals()[name]

    def attempt(data):
        text = "".join(PIECES[byte % len(PIECES)] for byte in data)
        try:
            with contextlib.suppress(InputError):
                parse(text)
        except Exception as error:
            raise AssertionError(f"{text!r} gave {error!r}") from error

    warnings.simplefilter("error", RuntimeWarning)
    atheris.Setup([name, "-max_len=60", *options], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
