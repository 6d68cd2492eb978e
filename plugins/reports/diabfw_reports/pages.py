"""Fills templates. In HTML, every value is escaped unless a template says otherwise."""

import jinja2

_environment = jinja2.Environment(
    loader=jinja2.PackageLoader("diabfw_reports"),
    autoescape=jinja2.select_autoescape(["html"]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def render(template: str, **values: object) -> str:
    return _environment.get_template(template).render(**values)
