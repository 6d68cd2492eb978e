"""Fills templates. In HTML, every value is escaped unless a template says otherwise."""

import jinja2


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
    return environment.get_template(template).render(**values)
