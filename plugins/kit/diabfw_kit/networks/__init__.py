"""A Flax module as a plugin: one class that is both an extractor and a classifier."""

import dataclasses
from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Literal, cast

import attrs
import numpy as np

from diabfw import (
    Classifier,
    Context,
    Extractor,
    Fault,
    Features,
    Floats,
    InputError,
    Irregularity,
    Sample,
    Scorer,
    State,
    Transformer,
    Values,
    from_state,
    option,
    to_state,
)
from diabfw_kit.logistic import expit

if TYPE_CHECKING:
    import flax.linen as nn


@attrs.frozen(eq=False)
class _Trained:
    weights: dict[str, Floats]
    history: dict[str, list[float]]


@attrs.frozen(eq=False)
class FittedNetwork(Transformer, Scorer):
    module: nn.Module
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

    def details(self) -> Values:
        return {"epochs": len(self.history["loss"])}

    def state(self) -> State:
        return to_state(_Trained(self.weights, self.history))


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
    set_aside: float = option(
        "A share of the training rows that it does not learn from.", 0.0, at_least=0, at_most=0.5
    )

    accepts: ClassVar = frozenset({"weights"})
    has_curves: ClassVar[bool] = True
    imports: ClassVar[tuple[str, ...]] = ("jax", "flax", "optax", "diabfw_kit.networks.trainer")
    environment: ClassVar[tuple[str, ...]] = ("XLA_FLAGS",)

    @abstractmethod
    def build(self) -> nn.Module:
        """A module whose `__call__(rows, training)` returns the last hidden layer.

        Its fields must be hashable, since equal modules share their compiled code.
        """

    def takes(self, given: Irregularity) -> bool:
        """A subclass that trains in its own way must say for itself what it accepts."""
        is_inherited = self.accepts is Network.accepts and type(self).fit is not Network.fit
        return super().takes(given) and not is_inherited

    @property
    def stops_early(self) -> bool:
        return self.patience is not None

    def fit(self, train: Sample, context: Context) -> FittedNetwork:
        from diabfw_kit.networks.trainer import train_network

        if self.set_aside:
            rows = np.random.default_rng(context.seed).permutation(len(train))
            kept = train.take(rows[: round(len(train) * (1 - self.set_aside))])
            train = attrs.evolve(kept, validation=train.validation)
        return FittedNetwork(self.build(), *train_network(self, train, context))

    def restore(self, state: State) -> FittedNetwork:
        return FittedNetwork(
            self.build(), *attrs.astuple(from_state(state, _Trained), recurse=False)
        )


def module_option(doc: str, default: object, **bounds: float) -> Any:
    """`diabfw.option`, for a field of a Flax module."""
    return dataclasses.field(default=default, metadata={"doc": doc, "bounds": bounds})


def network_plugin(module: type[nn.Module], *, api_version: int) -> type[Network]:
    """A plugin made of a Flax module alone. The module's fields are its options."""
    fields = [field for field in dataclasses.fields(module) if field.name not in ("parent", "name")]
    defaults = {f.name: f.default for f in fields if f.default is not dataclasses.MISSING}
    for name in (name for name, value in defaults.items() if type(value) is type(attrs.field())):
        raise TypeError(f"declare {name} with module_option, since {module.__name__} is a module")
    options = {
        field.name: option(
            field.metadata.get("doc", ""),
            defaults.get(field.name, attrs.NOTHING),
            **field.metadata.get("bounds", {}),
        )
        for field in fields
    }
    body = {
        "__doc__": module.__doc__,
        "__annotations__": {field.name: field.type for field in fields},
        "__attrs_post_init__": lambda self: _refuse_impossible_sizes(self.build(), defaults),
        "api_version": api_version,
        "build": lambda self: module(**{name: getattr(self, name) for name in options}),
    }
    plugin = attrs.make_class(module.__name__, options, (Network,), body, frozen=True)
    plugin.__module__ = module.__module__  # The cache watches that module's source.
    return plugin


def _refuse_impossible_sizes(module: nn.Module, defaults: Values) -> None:
    """Where a field has no bounds, the module itself shows whether it can be zero or less."""
    from diabfw_kit.networks.forward import can_build

    for name, default in defaults.items():
        value = getattr(module, name)
        sizes = value if isinstance(value, tuple) else (value,)
        is_suspect = value != default and any(type(size) is int and size < 1 for size in sizes)
        if (
            is_suspect
            and not can_build(module)
            and can_build(module.clone(**cast(Any, {name: default})))
        ):
            raise InputError(Fault(name, f"the network cannot be built with {value}"))
