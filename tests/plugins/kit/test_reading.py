import bz2
import gzip
import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from helpers import cli, recipe, saved
from hypothesis import given
from hypothesis import strategies as st

import diabfw

CLEAN = pd.DataFrame(
    {
        "age": [50, 61, 44, 38, 70, 55],
        "glucose": [5.25, np.nan, 11.125, 4.5, 1234.5, 6.0],
        "smoker": ["yes", "no", "no", None, "yes", "no"],
        "sex": ["female", "male", "male", "female", "female", "male"],
        "diabetes": [1, 0, 1, 0, 1, 0],
    }
)
TEXT = CLEAN.to_csv(index=False)
EXPECTED = np.c_[CLEAN.age, CLEAN.glucose, [1, 0, 0, np.nan, 1, 0], [0, 1, 1, 0, 0, 1]]


def load(content, name="table.csv", target="diabetes", **options):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    dataset = diabfw.component("dataset", "table", path=name, target=target, **options)
    return dataset.load(diabfw.DataRequest())


def assert_clean(cohort):
    np.testing.assert_array_equal(cohort.predictors.values, EXPECTED)
    assert [column.kind for column in cohort.predictors.columns] == [
        "number",
        "number",
        "binary",
        "category",
    ]
    assert cohort.outcome.tolist() == CLEAN.diabetes.tolist()
    assert cohort.rows.tolist() == list(range(6))


def each_line(change, text=TEXT):
    return "".join(f"{change(line)}\n" for line in text.splitlines())


def column_of(*cells, **options):
    lines = [f'"{cell}",{number % 2}' for number, cell in enumerate(cells)]
    return load("\n".join(["x,diabetes", *lines]), **options).predictors


AS_SAVED = {
    "clean": TEXT,
    "tabs": TEXT.replace(",", "\t"),
    "bars": TEXT.replace(",", "|"),
    "semicolons": TEXT.replace(",", ";"),
    "decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "thousands": TEXT.replace("1234.5", '"1,234.5"'),
    "european thousands": CLEAN.to_csv(index=False, sep=";", decimal=",").replace("1234", "1.234"),
    "byte-order mark": "\ufeff" + TEXT,
    "windows": TEXT.replace("\n", "\r\n"),
    "old mac": TEXT.replace("\n", "\r"),
    "no last newline": TEXT.rstrip(),
    "titles": "Clinic export, diabetes\n\nsep=,\n" + TEXT,
    "padded title": "diabetes,,,,\n,,,,\n" + TEXT,
    "empty rows": TEXT.replace("\n44", "\n\n,,,,\n  \n44") + ",,,,\n\n",
    "empty columns": each_line(lambda line: f",{line},,"),
    "named empty column": each_line(lambda line: f"{line},").replace("diabetes,", "diabetes,notes"),
    "rows end in a comma": each_line(lambda line: f"{line},").replace("diabetes,", "diabetes"),
    "spaces": each_line(lambda line: f" {line.replace(',', ' , ')}\xa0"),
    "capitals": TEXT.upper(),
    "other spellings": TEXT.replace("5.25,yes,female", "5.25,Y,F")
    .replace("125,no", "125,0")
    .replace("5,yes", "5,TRUE"),
    "other gaps": TEXT.replace("61,,", "61,#N/A,").replace("4.5,,", "4.5,unknown,"),
    "worded outcome": TEXT.replace(",1\n", ",Positive\n").replace(",0\n", ",negative \n"),
    "full stops": TEXT.replace("25,yes,female", "25,Yes.,female."),
    "all quoted": CLEAN.to_csv(index=False, quoting=1),
    "row numbers": CLEAN.to_csv(),
}


@pytest.mark.parametrize("how", AS_SAVED)
def test_a_file_as_users_save_it_reads_as_the_clean_one(how):
    assert_clean(load(AS_SAVED[how]))


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("inner.csv", TEXT)


FORMATS = {
    "csv.gz": lambda path: Path(path).write_bytes(gzip.compress(TEXT.encode())),
    "csv.bz2": lambda path: Path(path).write_bytes(bz2.compress(TEXT.encode())),
    "zip": zipped,
    "xlsx": lambda path: CLEAN.to_excel(path, index=False, startrow=2, startcol=1),
    "parquet": lambda path: CLEAN.astype({"sex": "category", "glucose": "float32"}).to_parquet(
        path
    ),
    "sav": lambda path: pyreadstat.write_sav(
        CLEAN.assign(sex=[2, 1, 1, 2, 2, 1]),
        path,
        variable_value_labels={"sex": {1: "male", 2: "female"}},
    ),
    "dta": lambda path: CLEAN.astype({"sex": "category"}).to_stata(path, write_index=False),
    "xpt": lambda path: pyreadstat.write_xport(CLEAN, path),
}


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_reads_as_the_clean_file_and_refuses_a_damaged_one(suffix):
    FORMATS[suffix](name := f"table.{suffix}")
    assert_clean(load(None, name))
    with pytest.raises(diabfw.InputError, match="table"):
        load(Path(name).read_bytes()[:40], name)


def test_a_dataframe_reads_as_the_clean_file():
    frame = CLEAN.assign(
        smoker=pd.array([True, False, False, None, True, False]), age=CLEAN.age.astype(object)
    )
    dataset = diabfw.component("dataset", "table", target="diabetes")
    assert_clean(dataset.load(diabfw.DataRequest(frame=frame.set_axis(list("uvwxyz")))))


def test_a_sheet_is_found_by_its_columns_or_chosen():
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"about": ["notes"]}).to_excel(book, sheet_name="Read me")
        CLEAN.to_excel(book, sheet_name="2020", index=False)
    assert_clean(load(None, "book.xlsx"))
    with pd.ExcelWriter("book.xlsx", mode="a") as book:
        CLEAN[:4].to_excel(book, sheet_name="2021", index=False)
    with pytest.raises(diabfw.InputError, match="'2020', '2021'; choose one"):
        load(None, "book.xlsx")
    assert len(load(None, "book.xlsx", sheet="2021")) == 4


def test_headers_may_hold_units_brackets_commas_and_any_script():
    headers = ["Age (y)", "血糖 [mmol/L], fasting", "धूम्रपान", "Sex {1}", "Diabetes; 1 = yes"]
    cohort = load(CLEAN.set_axis(headers, axis=1).to_csv(index=False), target="diabetes; 1 = YES")
    assert_clean(cohort)
    assert cohort.predictors.names == headers[:4]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_text_that_is_not_utf8_says_so_and_reads_with_its_encoding(encoding):
    content = TEXT.replace("age", "âge").encode(encoding)
    with pytest.raises(diabfw.InputError, match="not UTF-8"):
        load(content)
    assert_clean(load(content, encoding=encoding))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (TEXT.replace("44,", "44,9,"), "line 4 has 6 cells where the header has 5"),
        (TEXT.replace("50,", "9,50,"), "line 2 has 6 cells"),
        (TEXT + "Source: clinic\n", "line 8 has 1 cells.*Source: clinic"),
        (TEXT.replace("smoker", " Age"), "'Age' twice, in columns 1 and 3"),
        (TEXT + "Total,1261.4,,,3\n", "line 8 is a totals row.*'age' holds 'Total'"),
        (TEXT + "318,1261.375,,,\n", "line 8 is a totals row.*its own sum"),
        (
            "A title\n\n" + TEXT.replace("4.5", "<0.1"),
            "line 7, column 'glucose': '<0.1' is not a number",
        ),
        (TEXT.replace("38", "see note"), "line 5, column 'age': 'see note' is not a number"),
        (TEXT.replace("6.0", '"6,5"'), "line 7, column 'glucose': '6,5'.*decimal mark"),
        (TEXT.replace("6.0", "inf"), "line 7, column 'glucose': 'inf'"),
        (
            "x;diabetes\n1.234;0\n2.500;1\n",
            "line 2, column 'x': '1.234' could have a decimal or a thousands mark",
        ),
        (TEXT.replace("male,1", 'male,"1', 1), "unclosed quote"),
        (
            TEXT.replace("male,0", "male,Borderline", 1),
            r"3 labels, not two: '1' \(3\), '0' \(2\), 'Borderline' \(1\)",
        ),
        (TEXT.replace(",0\n", ",2\n"), "say which marks a case"),
        ("", "no rows"),
        ("age,diabetes\n", "no rows"),
    ],
)
def test_what_is_ambiguous_stops_with_its_place_and_value(content, words):
    with pytest.raises(diabfw.InputError, match=words):
        load(content)


def test_a_row_without_an_outcome_is_left_out_and_counted():
    cohort = load(TEXT.replace("male,0", "male,", 1) + ",,,,\n")
    assert cohort.rows.tolist() == [0, 2, 3, 4, 5]
    assert [step.rows for step in cohort.flow] == [7, 6, 5]


def test_words_that_can_be_answers_stay_answers():
    assert column_of("None", "Several", "Most", "NA").columns[0].levels == (
        "Most",
        "None",
        "Several",
    )
    assert column_of("-", "+", "++", "-").columns[0].levels == ("+", "++", "-")
    assert np.isnan(column_of("1.5", "None", "2.5", "-").values[:, 0]).tolist() == [
        False,
        True,
        False,
        True,
    ]
    assert column_of("5.5 %", "6.25%", "7%", "").values[:3, 0].tolist() == [5.5, 6.25, 7]
    assert column_of("5.397605346934028e-79", "1.0", "1", "0").columns[0].kind == "binary"


@given(
    st.lists(st.floats(-1e6, 1e6).map(lambda x: round(x, 2)), min_size=2, max_size=6),
    st.sampled_from([".", ","]),
    st.booleans(),
)
def test_numbers_survive_either_decimal_mark_and_grouping(numbers, mark, grouped):
    texts = [format(number, ",.2f" if grouped else ".2f") for number in numbers]
    swapped = [text.translate(str.maketrans(".,", ",.")) if mark == "," else text for text in texts]
    assert column_of(*swapped).values[:, 0].tolist() == numbers


@given(st.lists(st.text(',;"\r\n\t 01.x-e', max_size=12), max_size=6))
def test_any_text_is_read_or_refused_cleanly(lines):
    try:
        cohort = load("x,diabetes\n" + "\n".join(lines))
    except diabfw.InputError as error:
        assert error.faults
    else:
        assert set(cohort.outcome) <= {0, 1}


def test_input_past_a_limit_is_refused(monkeypatch):
    with pytest.raises(diabfw.InputError, match="20,001 columns"):
        load(
            ",".join(["diabetes", *(f"c{n}" for n in range(20_000))])
            + "\n"
            + ",".join("1" * 20_001)
        )
    with Path("huge.csv").open("wb") as file:
        file.truncate(2 * 10**9 + 1)
    with pytest.raises(diabfw.InputError, match="over 2 GB"):
        load(None, "huge.csv")
    monkeypatch.setattr("diabfw_kit.tables.delimited.LARGEST_FILE_BYTES", 10**6)
    with pytest.raises(diabfw.InputError, match="unpacks to over"):
        load(gzip.compress(b"0" * 2 * 10**6), "bomb.csv.gz")


def test_a_stray_cell_far_out_in_a_sheet_is_refused_before_it_fills_memory():
    import openpyxl

    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = "diabetes", 1
    book.save(content := io.BytesIO())
    with pytest.raises(diabfw.InputError, match="the limit"):
        load(content.getvalue(), "far.xlsx")


def test_the_command_reports_a_bad_cell_without_a_traceback():
    Path("bad.csv").write_text(TEXT.replace("38", "see\x1b[2J note"))
    done = cli("check", saved(recipe()), "--data=bad.csv", "--target=diabetes", status=2)
    assert "line 5, column 'age'" in done.stderr
    assert "\x1b" not in done.stderr
