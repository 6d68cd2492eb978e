"""The Word file, the figures for a journal, and a notebook."""

import itertools
import re
import shutil
import subprocess

import docx
import numpy as np
import pytest
from helpers import PREPARE, cli, clinic, cohort, recipe, run
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from pages import page_of
from PIL import Image

import diabfw
from diabfw_kit import fonts
from diabfw_kit.figures import rows_figure
from diabfw_kit.lettering import fitted, inches

LONG = "Fasting plasma concentration of metabolite number {:03d} at the baseline visit (umol/L)"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    table = cohort(660, 30, prevalence=0.3)
    table = table.set_axis([*map(LONG.format, range(28)), "=1+1 <b>\x07", "空腹血糖", "y"], axis=1)
    table = table.assign(
        sex=np.tile([1, 2], 330), region=np.repeat([f"region {n}" for n in range(12)], 55)
    )
    document = recipe(
        steps=[*PREPARE, {"use": "smote"}],
        analyses={"shap": {"budget": 2000}, "permutation": {"budget": 2000}},
    )
    done = run(document, table, metrics_only=False, out=tmp_path_factory.mktemp("sent"))
    said = cli("report", done.folder, "--format", "docx")
    assert (said.stdout.strip(), said.stderr) == (str(done.folder / "report.docx"), "")
    return done


def test_the_word_file_has_the_pages_blocks(finished):
    document, page = docx.Document(finished.folder / "report.docx"), page_of(finished)
    headings = [p.text for p in document.paragraphs if p.style.name == "Heading 1"]
    assert headings == ["Summary", "Methods", "Results", "Supplement"]
    for paragraph in document.paragraphs:
        assert (
            paragraph.style.name not in ("Normal", "Caption")
            or "<b>" in paragraph.text
            or " Key: " in paragraph.text
            or paragraph.text in page
        )
    assert len(document.tables) == page.count("<table") == len(finished.tables)
    assert len(document.inline_shapes) == len(finished.figures)
    first = [[cell.text for cell in row.cells] for row in document.tables[0].rows]
    assert first[0][:2] == ["Variable", "Everyone (n = 660)"]
    assert {"sex: 2": "330 (50.0%)", "region: region 11": "55 (8.3%)"}.items() <= {
        r[0]: r[1] for r in first
    }.items()
    assert document.tables[-1].rows[0].cells[0].text == "Item"
    assert round(document.sections[0].page_width.mm) == 210


def test_figures_come_at_a_journals_widths_and_fit_a_page(finished):
    for name in finished.figures:
        image = Image.open(finished.folder / f"figures/{name}.png")
        assert round(image.info["dpi"][0]) == 300
        assert image.width in (1050, 2100)
        assert image.height <= 300 * 8.7
        assert (finished.folder / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")


def test_no_label_overprints_another_or_leaves_its_figure(finished):
    for name, figure in finished.figures.items():
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        ticks = {
            id(t)
            for axes in figure.axes
            for axis in (axes.xaxis, axes.yaxis)
            for t in axis.findobj(Text)
        }
        drawn = [
            axis.label for axes in figure.axes if axes.axison for axis in (axes.xaxis, axes.yaxis)
        ]
        drawn += [
            tick.label1
            for axes in figure.axes
            if axes.axison
            for axis in (axes.xaxis, axes.yaxis)
            for tick in axis._update_ticks()
        ]
        drawn += [text for text in figure.findobj(Text) if id(text) not in ticks]
        boxes = [
            (t.get_text(), t.get_window_extent().padded(-1))
            for t in drawn
            if t.get_text().strip() and t.get_visible()
        ]
        assert not [
            text
            for text, box in boxes
            if not (figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max))
        ], name
        assert not [
            (a, b)
            for (a, one), (b, other) in itertools.combinations(boxes, 2)
            if one.overlaps(other)
        ], name


@given(
    st.lists(st.text("ab 血", min_size=1, max_size=3), unique=True, min_size=2, max_size=8),
    st.integers(0, 300),
    st.integers(0, 300),
)
def test_labels_are_told_apart_however_long(middles, before, after):
    labels = ["word " * (before // 5) + middle + "x" * after for middle in middles]
    shown = fitted(labels, 2.0, 2, 7.5)
    assert len(set(shown)) == len(labels)
    assert all(inches(each, 7.5) <= 2.0 and each.count("\n") < 2 for each in shown)


def test_a_label_that_no_font_has_goes_into_a_key(monkeypatch):
    monkeypatch.setattr(fonts, "_fonts_for", lambda needed: ({}, needed))
    figure, axes = rows_figure(["age", "空腹血糖"])
    assert fonts.give_fonts(figure)[0] == "[1] 空腹血糖"
    FigureCanvasAgg(figure).draw()
    assert [label.get_text() for label in axes.get_yticklabels()] == ["age", "[1]"]


def test_no_number_breaks_on_paper(finished, browser):
    page = browser.new_page(viewport={"width": 673, "height": 1000})
    page.goto((finished.folder / "report.html").as_uri())
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 673
    assert (
        page.locator("td.figure span").evaluate_all(
            "all => Math.max(...all.map(s => s.getClientRects().length))"
        )
        == 1
    )


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_the_word_file_converts(finished):
    subprocess.run(
        ["soffice", "--headless", "--convert-to", "txt:Text", finished.folder / "report.docx"],
        check=True,
        capture_output=True,
    )
    with open("report.txt", encoding="utf-8") as file:  # noqa: PTH123
        assert re.search("Methods.*空腹血糖.*TRIPOD", file.read(), re.S)


def test_a_run_and_a_model_show_themselves_in_a_notebook():
    done = run(recipe(title="<i>", analyses={"shap": False}), clinic(), metrics_only=False)
    auc, model = done.record.models["raw/m"].metrics["auc"], diabfw.load(done.folder)
    for shown in (done._repr_html_(), model._repr_html_()):
        assert f"{auc.value:.3f} ({auc.low:.3f} to {auc.high:.3f})" in shown
        assert "<i>" not in shown
        assert len(shown) < 1500
    assert "glucose" in repr(model)
    row = done.tables["discrimination_1"].set_index("Model").loc["raw/m"]
    assert row[["AUC", "AUC low", "AUC high"]].tolist() == [auc.value, auc.low, auc.high]
    assert done.estimates.loc["raw/m", "auc"].tolist() == [auc.value, auc.low, auc.high]
    assert {"Sensitivity low", "Net benefit high"} <= set(done.tables["net_benefit"])
    assert set(done.tables) == {path.stem for path in done.folder.glob("tables/*")}
    assert all(isinstance(figure, Figure) for figure in done.figures.values())
    assert done.figures["roc"]._repr_png_()[0].startswith(b"\x89PNG")
