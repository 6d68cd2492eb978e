import html
import re

from diabfw_reports.composing import compose


def prose(finished, *names):
    """Every paragraph and caption, or those of some sections."""
    blocks = [
        each.block
        for chapter in compose(finished)
        if not names or chapter.name in names
        for each in chapter.placed
    ]
    text = "\n".join(getattr(block, "text", getattr(block, "caption", "")) for block in blocks)
    assert "could not be drawn" not in text
    return text


def page_of(finished):
    page = (finished.folder / "report.html").read_text(encoding="utf-8")
    return html.unescape(re.sub(r"</?(span|strong)>", "", page))
