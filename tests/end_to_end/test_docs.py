import re
import shutil
from pathlib import Path

import click
import numpy as np
import pytest
from helpers import ROOT, value
from run_page import carry_out

import diabfw
from diabfw import cli

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *ROOT.glob("docs/**/*.md")]
TUTORIAL, _, SECOND_COHORT = (ROOT / "docs/tutorial.md").read_text().partition("## 8. ")


def test_the_tutorial_runs_and_prints_what_it_quotes(real):
    printed = " ".join(carry_out(TUTORIAL).split())
    for block in re.findall(r"```text\n(.*?)```", TUTORIAL, re.DOTALL):
        for line in block.splitlines():
            assert " ".join(line.split()) in printed
    assert Path("undiagnosed/report.html").exists()
    assert "From total to risk" in Path("card/calculator.html").read_text()
    assert 0.7 < value(diabfw.open_run("undiagnosed")) < 0.9

    shutil.copy(real("cohorts/nhanes_2009_2012.csv"), ".")
    assert "probably in mmol/L" in carry_out(SECOND_COHORT)
    assert diabfw.open_run("validation").results["validation"]["external"]


def test_the_tutorials_recipe_gives_the_same_study_on_the_whole_export(real):
    recipe = re.search(r"# study.toml\n(.*?)```", TUTORIAL, re.DOTALL)[1]
    Path("study.toml").write_text(recipe)
    paths = real("cohorts/nhanes_2017_2018.tsv"), diabfw.component("dataset", "nhanes").location()
    whole, extract = (
        diabfw.check("study.toml", overrides={"data.path": path}).cohort for path in paths
    )
    np.testing.assert_array_equal(whole.predictors.values, extract.predictors.values)
    np.testing.assert_array_equal(whole.outcome, extract.outcome)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_finding_is_documented():
    source = "\n".join(
        path.read_text() for folder in ("core", "plugins") for path in (ROOT / folder).rglob("*.py")
    )
    codes = set(re.findall(r'(?:Finding\(\s*|"code": |notes\[)"([a-z-]+)"', source))
    assert len(codes) > 15
    assert {
        code for code in codes if f"`{code}`" not in (ROOT / "docs/audit.md").read_text()
    } == set()


def test_the_guide_to_checking_a_paper_runs():
    assert "consistent with its protocol" in " ".join(
        carry_out((ROOT / "docs/papers.md").read_text()).split()
    )


def test_the_readmes_rows_are_those_of_the_papers_pages():
    summary = (ROOT / "README.md").read_text().partition("make papers")[2].partition("To here")[0]
    rows = {line for line in summary.splitlines() if line.startswith("|")}
    pages = "".join(path.read_text() for path in (ROOT / "docs/papers").glob("*.md"))
    assert len(rows) > 8
    assert rows <= set(pages.splitlines())


def commands(command, path):
    if not isinstance(command, click.Group):
        shown = (each for each in command.params if not getattr(each, "hidden", True))
        yield path, [name for each in shown for name in each.opts]
        return
    for name in command.list_commands(context := click.Context(command)):
        yield from commands(command.get_command(context, name), f"{path} {name}")


def test_every_option_is_in_its_usage_line():
    text = "\n".join(re.findall(r"(?s)```text\n(.*?)```", "".join(map(Path.read_text, PAGES))))
    text = text.replace(" TABLE", " ".join(re.search(r"TABLE:(.*(\n +.*)*)", text)[1].split()))
    for path, options in commands(cli.diabfw, "diabfw"):
        usage = " ".join(re.findall(rf"(?m)^{path}\b.*(?:\n +.*)*", text))
        assert [each for each in options if not re.search(rf"{each}(?![\w-])", usage)] == [], path
