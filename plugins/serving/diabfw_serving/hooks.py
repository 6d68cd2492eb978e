"""Every run saves its model."""

from diabfw import Defaults, hookimpl


@hookimpl
def diabfw_defaults() -> Defaults:
    return Defaults(outputs=("model",))


@hookimpl
def diabfw_recipe_tables() -> dict[str, type]:
    from diabfw_serving.saving import Saving

    return {"saving": Saving}
