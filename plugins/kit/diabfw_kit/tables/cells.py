"""Gives one column its type, once, from all of its cells."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diabfw import Bools, Floats, Ints
from diabfw_kit.tables import numbers, words
from diabfw_kit.tables.dates import LOOKS_LIKE_A_DATE, parse_dates
from diabfw_kit.tables.units import usual_spelling
from diabfw_kit.tables.variable import Label, Variable

_LARGEST_VALUE = 1e30  # Models work in float32.
_SAS_ZERO = 1e-70  # Readers of SAS transport files turn 0 into 5.4e-79.
_FEW_LEVELS = 20
_CELLS_SAMPLED = 2000
_FEWEST_CODED = 10  # Fewer cells such as l20 among numbers may be typing errors.
_PADDED = r"^\s*0\d+(\.\d+)?\s*$"
_LETTERED_CODE = r"^[a-z]{1,3}\d[\d.]*$"
_WITH_UNIT = r"^(?P<number>[+-]?[\d.,]*\d) ?(?P<unit>%|[a-zμ]+(?:/[a-zμ0-9]+)?)$"
_NOT_A_NUMBER = (
    "is not a number; correct it, list it under the variable's missing or recode, "
    'or declare kind = "category"'
)


@attrs.frozen(eq=False)
class Series:
    """A typed column. `values` holds numbers, 0 and 1, positions in `levels`, or days."""

    kind: Literal["number", "binary", "category", "date"]
    values: Floats
    levels: tuple[str, ...] = ()
    unit: str = ""
    sources: frozenset[str] = frozenset()
    """The headers that it was made from."""
    unreadable: Bools | None = None
    """Cells that hold something, but nothing of this kind. They are NaN in `values`."""
    why: str = ""
    spellings: Mapping[str, Label] = attrs.Factory(dict)
    """Other ways to write its values: the codes behind labels, or the labels of numbers."""
    compared: Floats | None = None
    """For a converted value, what to compare with a cut-off."""
    decimal: Literal[".", ","] | None = None
    """The mark that decided how to read a cell such as 1,200, if it has one."""
    is_partial: bool = False
    """Whether an expression may name a level that it lacks."""

    def code_of(self, value: object) -> int | None:
        """The position of the level that `value` spells, in any of its usual spellings."""
        if (exact := words.fold(value)) in (folded := list(map(words.fold, self.levels))):
            return folded.index(exact)
        spellings = {words.label(old): new for old, new in self.spellings.items()}
        value = spellings.get(words.label(value), value)
        merged = _synonyms([*map(words.label, self.levels), words.label(value)])
        return next((n for n, key in enumerate(merged[:-1]) if key == merged[-1]), None)


@attrs.frozen
class Style:
    """How a file writes its values."""

    decimal: str | None = None
    date_format: str | None = None
    missing_codes: Callable[[str], tuple[Label, ...]] = lambda header: ()
    semicolons: bool = False
    usual_decimal: str | None = None
    """The mark of the file's other columns, for one whose own cells do not show it."""
    partial: bool = False


def _synonyms(keys: Sequence[str]) -> list[str]:
    """Merges M with male and Y with yes, but only where the other answers show what they mean."""
    sexes = [key for key in keys if key in words.SEXES]
    if set(sexes) - {"f"} and len(set(keys) - set(sexes)) <= 3:
        return [words.SEXES.get(key, key) for key in keys]
    others = set(keys) - words.YES - words.NO
    if len(others) <= 3 and not any(key[:1].isdigit() for key in others):
        return ["yes" if key in words.YES else "no" if key in words.NO else key for key in keys]
    return list(keys)


def type_column(
    column: Any, variable: Variable, style: Style, *, as_labels: bool = False
) -> Series:
    """`as_labels` reads a few numbers mixed with words, such as 0, 1 and Borderline, as levels."""
    kind: str | None = "category" if variable.levels is not None else variable.kind
    kind = kind or ("number" if variable.range or variable.column_unit else None)
    is_measured = bool(variable.unit)
    codes: list[object] = [*variable.missing]
    style = attrs.evolve(style, decimal=variable.decimal) if variable.decimal else style
    may_be_commas = (mark := style.decimal or style.usual_decimal) == "," or (
        not mark and style.semicolons
    )
    is_text = pa.types.is_string(column.type)
    needs_text = is_text and (
        may_be_commas or (kind is None and not is_measured and _has_padded_codes(column))
    )
    if kind in (None, "number", "binary") and not variable.recode and not needs_text:
        values = numbers.plain_numbers(column)
        if values is not None:
            return _numeric(values, np.zeros(len(values), dtype=bool), kind, codes, _NOT_A_NUMBER)
    cells = _Cells(column, variable, style, codes)
    kind = kind or cells.evident_kind(as_labels, is_measured)
    if kind == "category":
        return cells.as_category(variable.levels)
    return cells.as_dates() if kind == "date" else cells.as_numbers(kind if variable.kind else None)


def _has_padded_codes(column: Any) -> bool:
    return bool(numbers.matches(column[:_CELLS_SAMPLED], _PADDED).any())


def _folded(texts: Any) -> Any:
    """As `words.fold`. Beyond ASCII, Arrow's lower case is not Python's, as for a dotted I."""
    lower, is_other = pc.utf8_lower(texts), pc.invert(pc.string_is_ascii(texts))
    others = pa.array(map(words.fold, texts.filter(is_other).to_pylist()), pa.string())
    return pc.replace_with_mask(lower, is_other, others)


def _numeric(
    values: Floats, unreadable: Bools, kind: str | None, codes: list[object], why: str
) -> Series:
    for code in map(words.label, codes):
        if numbers.matches(pa.array([code]), r"^-?\d+(\.\d+)?$")[0]:
            values[np.abs(values - float(code)) < _SAS_ZERO] = np.nan
    size = np.abs(values)
    values[size < _SAS_ZERO] = 0
    unreadable = unreadable | (size > _LARGEST_VALUE)
    other = (values != 0) & (values != 1) & ~np.isnan(values) & ~unreadable
    if kind == "binary":
        unreadable, why = unreadable | other, "is neither yes nor no; correct it, or use recode"
    values[unreadable] = np.nan
    is_binary = kind == "binary" or (kind is None and not other.any())
    return Series("binary" if is_binary else "number", values, unreadable=unreadable, why=why)


class _Cells:
    """A column's distinct texts. All the work is done on those, and mapped back to the rows."""

    def __init__(self, column: Any, variable: Variable, style: Style, codes: list[object]) -> None:
        encoded = pc.dictionary_encode(pc.fill_null(column.cast(pa.string()), ""))
        self._rows: Ints = np.asarray(encoded.indices)
        self._counts = np.bincount(self._rows)
        self._style, self._codes = style, codes
        spaced = pc.utf8_trim_whitespace(pc.utf8_normalize(encoded.dictionary, "NFKC"))
        spaced = pc.replace_substring_regex(spaced, r"\s+", " ")
        self._texts = pc.replace_substring_regex(spaced, r"(\pL)\.$", r"\1")  # As in "Yes."
        self._folded = _folded(self._texts)
        self._mark = (style.decimal or self._own_mark()) if pa.types.is_string(column.type) else "."
        self._declared_missing = self._among(set(map(words.label, codes)), self._keys())
        self._recoded, self._ambiguous = np.zeros((2, len(self._counts)), dtype=bool)
        if variable.recode:
            self._recode(variable.recode)
        # Among +, ++ and +++, a dash is a result.
        gaps = words.MISSING - ({"-"} if self._among({"+", "++"}).any() else set())
        declared = {words.label(level) for level in variable.levels or ()}
        self._missing = self._among(gaps - declared) | self._declared_missing

    def _own_mark(self) -> str | None:
        valid = numbers.readings(self._folded)
        return numbers.only_mark([valid]) or self._style.usual_decimal

    def _are_codes(self) -> bool:
        """In codes such as 041.1 and V58.67, every digit counts: 250.0 is not 250.00."""
        if numbers.matches(self._folded, _LETTERED_CODE).any():
            return True
        padded = numbers.matches(self._folded, _PADDED) & ~self._missing
        return bool((padded & ~numbers.matches(self._folded, r"^0+(\.0+)?$")).any())

    def _among(self, texts: Any, within: Any = None) -> Bools:
        wanted = pa.array(sorted(texts), pa.string())
        return np.asarray(pc.is_in(self._folded if within is None else within, wanted))

    def _keys(self) -> Any:
        """Folded texts, with each short number in one spelling."""
        mark = self._mark or "."
        short = numbers.matches(
            self._folded, rf"^[+-]?\d{{1,12}}(\{mark}\d{{0,9}}|(\.\d+)?e-7\d)?$"
        )
        values = numbers.parse(self._folded, short, mark)
        values[np.abs(values) < _SAS_ZERO] = 0
        return pc.if_else(short, pa.array(values).cast(pa.string()), self._folded)

    def _recode(self, recode: dict[str, Any]) -> None:
        found = pc.index_in(self._keys(), pa.array([words.label(old) for old in recode]))
        new = [
            str(v).replace(".", self._mark or ".") if type(v) is float else str(v)
            for v in recode.values()
        ]
        self._recoded = np.asarray(pc.is_valid(found))
        # Where 1 is the code for no, a stray 0 shows a column that is coded another way.
        usual, meant = self._among({"0", "1"}, self._keys()), recode.get("1")
        if words.label(meant) in words.NO and (usual & ~self._recoded).any():
            self._ambiguous = usual
        self._texts = pc.coalesce(pa.array(new).take(found), self._texts)
        self._folded = _folded(self._texts)

    @functools.cached_property
    def _present(self) -> Bools:
        return ~self._missing & ~self._among(words.MISSING_AMONG_NUMBERS)

    @functools.cached_property
    def _unit(self) -> str:
        """The unit that every cell has, if there is one."""
        present = self._folded.filter(self._present)
        if not len(present) or not numbers.matches(present[:1], _WITH_UNIT)[0]:
            return ""
        units = pc.unique(pc.struct_field(pc.extract_regex(present, _WITH_UNIT), "unit"))
        return usual_spelling(units[0].as_py()) if len(units) == 1 else ""

    @functools.cached_property
    def _digits(self) -> Any:
        if not self._unit:
            return self._folded
        return pc.fill_null(
            pc.struct_field(pc.extract_regex(self._folded, _WITH_UNIT), "number"), ""
        )

    @functools.cached_property
    def _readings(self) -> dict[str, Bools]:
        return numbers.readings(self._digits)

    def evident_kind(self, as_labels: bool, is_measured: bool) -> str:
        present, counts = self._present, self._counts
        is_number = (self._readings["."] | self._readings[","]) & present
        yes, no = self._among(words.YES), self._among(words.NO)
        if not (present & ~is_number).any():
            return "category" if self._are_codes() and not is_measured else "number"
        if not (present & ~yes & ~no & ~is_number).any() and self._is_yes_or_no(yes, no, is_number):
            return "number"
        if (
            2 * counts[numbers.matches(self._folded, LOOKS_LIKE_A_DATE)].sum()
            > counts[present].sum()
        ):
            return "date"
        is_coded = is_number | numbers.matches(self._folded, _LETTERED_CODE)
        if not (present & ~is_coded).any() and counts[present & ~is_number].sum() >= _FEWEST_CODED:
            return "category"
        if as_labels and present.sum() <= _FEW_LEVELS:
            return "category"
        mostly_numbers = 2 * counts[is_number].sum() >= counts[present].sum()
        many_numbers = is_number.sum() >= 5 and is_number.sum() > (present & ~is_number).sum()
        return "number" if mostly_numbers or many_numbers else "category"

    def _is_yes_or_no(self, yes: Bools, no: Bools, is_number: Bools) -> bool:
        # "None" beside only "yes" is an answer, and a lone F is a sex.
        answered = (yes.any() and no.any()) or not (~self._missing & ~self._present).any()
        only_f = (self._among({"f"}) == self._present).all()
        return bool(answered and not only_f and is_number.sum() <= 4)

    def as_numbers(self, kind: str | None) -> Series:
        valid, why = self._readings, _NOT_A_NUMBER
        mark = self._mark or numbers.evident_mark([valid])
        readable = valid[mark or "."] & self._present
        if mark is None:
            readable &= ~numbers.matches(self._digits, "[.,]" if self._style.semicolons else ",")
            if (readable != valid["."] & self._present).any():
                why = (
                    'could have a decimal or a thousands mark; give decimal = "." or "," under '
                    "[data]"
                )
        elif ((valid["."] | valid[","]) & self._present & ~readable).any():
            why = (
                f'is not a number with this column\'s decimal mark, "{mark}"; write them all '
                "one way"
            )
        values = numbers.parse(self._digits, readable, mark or ".")
        if kind == "binary" or (kind != "number" and np.isin(values[readable], (0, 1)).all()):
            values[self._among(words.YES) & self._present] = 1
            values[self._among(words.NO) & self._present] = 0
        if kind == "binary" and self._ambiguous.any():
            values[self._ambiguous] = np.nan
            why = (
                "could be a yes or a no, since the codes are not 0 and 1 as usual; write yes or no"
            )
        unreadable = self._present & np.isnan(values)
        codes = [] if self._recoded.any() else self._codes
        series = _numeric(values[self._rows], unreadable[self._rows], kind, codes, why)
        marks = "[.,]" if self._style.semicolons else ","
        is_unclear = (valid["."] & valid[","] & numbers.matches(self._digits, marks)).any()
        decimal: Any = mark if is_unclear else None
        return attrs.evolve(series, unit=self._unit, decimal=decimal)

    def as_dates(self) -> Series:
        days = np.full(len(self._counts), np.nan)
        texts = self._folded.filter(self._present).to_pylist()
        days[self._present], why = parse_dates(texts, self._style.date_format)
        unreadable = self._present & np.isnan(days)
        return Series("date", days[self._rows], unreadable=unreadable[self._rows], why=why)

    def as_category(self, declared: Sequence[object] | None) -> Series:
        present = np.flatnonzero(~self._missing)
        exact = self._folded.take(present).to_pylist()
        keys = (
            exact
            if declared is None and self._are_codes()
            else self._keys().take(present).to_pylist()
        )
        codes = np.full(len(self._counts), np.nan)
        if declared is not None:
            levels = tuple(map(str, declared))
            merged = _synonyms([*map(words.label, declared)])
            known = dict(zip(merged, range(len(levels)), strict=True))
            if len(known) < len(levels):  # Declared apart, so they are not synonyms here.
                merged, known = [], {words.label(level): n for n, level in enumerate(declared)}
            spelt = [
                _synonyms([*merged, key])[-1] if merged and key not in known else key
                for key in keys
            ]
            as_declared = {words.fold(level): n for n, level in enumerate(levels)}
            codes[present] = [
                as_declared.get(text, known.get(key, np.nan))
                for text, key in zip(exact, spelt, strict=True)
            ]
        else:
            _, codes[present] = np.unique(
                np.array(_synonyms(keys), dtype=object), return_inverse=True
            )
            commonest_first = present[np.argsort(-self._counts[present], kind="stable")]
            _, first = np.unique(codes[commonest_first], return_index=True)
            levels = tuple(self._texts.take(commonest_first[first]).to_pylist())
        unreadable = np.isnan(codes) & ~self._missing & self._present
        why = (
            f"is not one of its levels ({', '.join(levels[:_FEW_LEVELS])}); add it, or use recode "
            "or missing"
        )
        return Series(
            "category", codes[self._rows], levels, unreadable=unreadable[self._rows], why=why
        )
