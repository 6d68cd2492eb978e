"""Lets a recipe have a `[paper]`."""

from diabfw import hookimpl


@hookimpl
def diabfw_recipe_tables() -> dict[str, type]:
    from diabfw_reproduce.paper import Paper

    return {"paper": Paper}
