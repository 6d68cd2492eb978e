"""The templates of the server's pages."""

import jinja2

# A browser may bring a page back from memory, with what was typed in it.
SCRIPT = 'addEventListener("pageshow", event => event.persisted && location.replace("."))'

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("diabfw_serving.web"), autoescape=True, trim_blocks=True
)
TEMPLATES.globals["script"] = SCRIPT
