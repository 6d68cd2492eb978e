"""Writes a new plugin's package."""

import importlib.util
import re
from pathlib import Path
from string import Template

import diabfw
from diabfw import InputError

_TEMPLATES = Path(__file__).parent / "templates"
_ALSO_REGISTERED_AS = {"extractor": ["classifier"]}


def scaffold(name: str, kind: str, parent: Path) -> Path:
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name):
        raise InputError(
            f"a name has lower-case letters, digits and _, and starts with a letter; not {name!r}"
        )
    kinds = [kind, *_ALSO_REGISTERED_AS.get(kind, [])]
    if any(entry.name == name for entry in diabfw.entries(*kinds)) or importlib.util.find_spec(
        f"diabfw_{name}"
    ):
        raise InputError(f"{name!r} is taken by an installed package; choose another name")
    folder = parent / f"diabfw-{name.replace('_', '-')}"
    if folder.exists():
        raise InputError(f"{folder} exists; move it, or choose another name")
    # With the kind in it, the class cannot shadow anything that the template imports.
    values = {"name": name, "kind": kind, "package": folder.name, "api": str(diabfw.API_VERSION)}
    values["Class"] = name.title().replace("_", "") + kind.title()
    values["entry_points"] = "\n".join(
        f'[project.entry-points."{diabfw.KINDS[each]}"]\n{name} = '
        f'"diabfw_{name}:{values["Class"]}"\n'
        for each in kinds
    )
    files = {
        "pyproject.toml": "pyproject",
        "README.md": "readme",
        f"src/diabfw_{name}/__init__.py": kind,
        f"tests/test_{name}.py": "test",
    }
    for path, template in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        text = Template((_TEMPLATES / f"{template}.txt").read_text(encoding="utf-8")).substitute(
            values
        )
        (folder / path).write_text(text, encoding="utf-8")
    return folder
