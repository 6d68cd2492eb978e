"""Fills templates. In HTML, every value is escaped unless a template says otherwise."""

import re

import jinja2

_NUMBER = r"[-<]?\d[\d.,e+-]*%?"
_FIGURE = re.compile(
    rf"({_NUMBER}(?: (?:±|of|to) {_NUMBER})?)(?: (\({_NUMBER}(?: to {_NUMBER})?\)))?"
)


def unbroken(cell: object) -> list[str]:
    """Of a figure, its value and its bracket: a line may break only between them."""
    found = _FIGURE.fullmatch(str(cell))
    return list(filter(None, found.groups())) if found else []


def longest_word(cell: object) -> int:
    return max(map(len, str(cell).split()), default=0)


def render(package: str, template: str, /, **values: object) -> str:
    """Fill one of a package's `templates/`, which may extend the kit's `page.html`."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader(each) for each in (package, "diabfw_kit")]
        ),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {"unbroken": unbroken, "longest_word": longest_word}
    return environment.get_template(template).render(**values)
