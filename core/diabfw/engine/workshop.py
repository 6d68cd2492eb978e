"""What every fit of a run shares."""

import attrs

from diabfw.contracts.backends import Store
from diabfw.contracts.context import Context
from diabfw.contracts.record import Part
from diabfw.engine.guards import blaming
from diabfw.recipe.graph import Node, Use, parts_of, uses_of
from diabfw.recipe.loading import Recipe


@attrs.frozen(eq=False)
class Workshop:
    recipe: Recipe
    context: Context
    cache: Store | None
    prevalence: float | None = None
    ran: dict[str, Part] = attrs.Factory(dict)
    """By path, each component that a fit has used, whether or not the cache had its result."""
    tracing: bool = False
    """Whether every stage with curves gets the validation rows, not just those that stop early."""

    def record(self, used: Node | Use) -> None:
        uses = [used] if isinstance(used, Use) else uses_of(used)
        if any(use.path not in self.ran for use in uses):
            with blaming(uses[0]):
                parts = [used.part()] if isinstance(used, Use) else parts_of(used)
            self.ran.update({part.path: part for part in parts})
