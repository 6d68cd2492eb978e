"""A Flax module as a plugin: one class that is both an extractor and a classifier."""

import dataclasses
from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import attrs

from diabfw import (
    Classifier,
    Context,
    Extractor,
    Features,
    Floats,
    Sample,
    Scorer,
    Transformer,
    option,
)
from diabfw_kit.logistic import expit

if TYPE_CHECKING:
    import flax.linen as nn


@attrs.frozen(eq=False)
class FittedNetwork(Transformer, Scorer):
    module: "nn.Module"
    weights: dict[str, Floats]
    history: dict[str, list[float]]

    def transform(self, features: Features) -> Features:
        return Features.numbered(self._forward(features)[0], type(self.module).__name__.lower())

    def score(self, features: Features) -> Floats:
        return expit(self._forward(features)[1].astype(float))

    def _forward(self, features: Features) -> tuple[Floats, Floats]:
        from diabfw_kit.networks.forward import forward

        return forward(self.module, self.weights, features.values)

    def curves(self) -> dict[str, list[float]]:
        return self.history

    def details(self) -> dict[str, Any]:
        return {"epochs": len(self.history["loss"])}

    def state(self) -> dict[str, Any]:
        return {"weights": self.weights, "history": self.history}


@attrs.frozen(slots=False)
class Network(Extractor, Classifier):
    """Subclasses give `build`; the trainer adds the output unit."""

    epochs: int = option("Passes over the training rows.", 100, at_least=1, at_most=100_000)
    batch_size: int = option("Rows in each step.", 32, at_least=1, at_most=65_536)
    optimizer: Literal["adam", "sgd"] = option("The optimiser.", "adam")
    learning_rate: float = option("Its step size.", 0.001, above=0)
    patience: int | None = option(
        "Stop after this many epochs without a better validation loss, and keep the best weights.",
        None,
        at_least=1,
    )

    has_curves: ClassVar[bool] = True
    imports: ClassVar[tuple[str, ...]] = ("diabfw_kit.networks.trainer",)

    @abstractmethod
    def build(self) -> "nn.Module":
        """A module whose `__call__(rows, training)` returns the last hidden layer.

        Its fields must be hashable, since equal modules share their compiled code.
        """

    @property
    def stops_early(self) -> bool:
        return self.patience is not None

    def fit(self, train: Sample, context: Context) -> FittedNetwork:
        from diabfw_kit.networks.trainer import train_network

        return FittedNetwork(self.build(), *train_network(self, train, context))

    def restore(self, state: dict[str, Any]) -> FittedNetwork:
        return FittedNetwork(self.build(), state["weights"], state["history"])


def network_plugin(module: "type[nn.Module]", *, api_version: int) -> type[Network]:
    """A plugin made of a Flax module alone. The module's fields, with defaults, are its options."""
    fields: list[Any] = [
        field for field in dataclasses.fields(module) if field.name not in ("parent", "name")
    ]
    options = {
        field.name: attrs.field(default=field.default, type=field.type, kw_only=True)
        for field in fields
    }
    body = {
        "__doc__": module.__doc__,
        "api_version": api_version,
        "build": lambda self: module(**{name: getattr(self, name) for name in options}),
    }
    plugin = attrs.make_class(module.__name__, options, (Network,), body, frozen=True)
    plugin.__module__ = module.__module__  # The cache watches that module's source.
    return plugin
