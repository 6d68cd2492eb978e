"""What every component and everything fitted have in common."""

import functools
import inspect
from abc import ABC
from annotationlib import Format, get_annotations
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import (
    ClassVar,
    Literal,
    get_args,
    get_type_hints,
)

import attrs

from diabfw.contracts.entries import API_VERSION
from diabfw.contracts.hooks import implementations
from diabfw.contracts.options import Values, unaliased
from diabfw.contracts.state import State, from_state, to_state

type Irregularity = Literal["missing", "categories", "weights", "follow-up"]
"""What a component must say that it can take."""
ANY_INPUT: frozenset[Irregularity] = frozenset({"missing", "categories"})
"""For `accepts`: any features. Weights and follow-up must each be named."""

ANY_ROWS: frozenset[Irregularity] = frozenset({"weights", "follow-up"})
"""For `accepts`: both of those."""

_UNBUILT = type(attrs.field())


class Component:
    """A frozen attrs class whose fields are its recipe options."""

    accepts: ClassVar[frozenset[Irregularity]] = frozenset()
    """What it can take: `"missing"` values, `"categories"`, `"weights"` and `"follow-up"`. A
    recipe that would give it anything else is refused before any training. A stage that learns
    needs only weights to work on follow-up."""

    imports: ClassVar[tuple[str, ...]] = ()
    """Slow modules that the component imports inside its methods. The runner loads them once,
    before its threads start, and records their libraries' versions."""

    environment: ClassVar[tuple[str, ...]] = ()
    """Environment variables that change its results, which the cache and a cluster then heed."""

    api_version: ClassVar[int] = API_VERSION
    """A plugin states the version that it was written for, and is refused by any other."""

    example: ClassVar[Values] = {}
    """Options for its example and its conformance checks. It must have any that are required."""

    leak: ClassVar[str] = ""
    """Why this component leaks, if it does. Only a paper's protocol may then use it."""

    def takes(self, given: Irregularity) -> bool:
        """Whether it can take that with these options; by default, as `accepts` says."""
        return given in self.accepts

    def describe(self) -> str:
        """What it does with these options, in a sentence in the past tense, for a Methods section.

        A class that does not define this itself gets a plain list of its settings, since its
        parent's sentence might not be true of it.
        """
        return ""

    @classmethod
    def _mistakes(cls) -> Iterator[str]:
        """What its author got wrong. It is asked once, before the class is first used."""
        for name in (name for name in dir(cls) if isinstance(getattr(cls, name), _UNBUILT)):
            yield f"it declares the option {name!r}, but lacks @attrs.frozen above its class"
        for field in attrs.fields(attrs.resolve_types(cls)):  # type: ignore[arg-type,type-var]
            if field.type is None:
                yield f"its option {field.name!r} needs a type, as in {field.name}: int = ..."
        if not set(cls.accepts) <= set(known := get_args(Irregularity.__value__)):
            yield f"accepts is a set of some of {known}, not {cls.accepts!r}"
        for name in ("imports", "environment", "files"):
            if isinstance(value := vars(cls).get(name), str):
                yield f"{name} must be a tuple, as in {name} = ({value!r},)"
        implementations(cls)


class Fitted:
    """What a `fit` returns: a frozen attrs class of arrays, bytes and JSON values."""

    holds_rows: ClassVar[bool] = False
    """Whether its state contains training rows, as that of nearest neighbours does."""

    def state(self) -> State:
        return to_state(self)

    def details(self) -> Values:
        """A few JSON values to record for each fold. A `note` among them becomes a finding, and a
        `caveat` follows the result's name wherever that is shown."""
        return {}

    def curves(self) -> Mapping[str, Sequence[float]]:
        """`loss`, `accuracy`, `validation_loss` and `validation_accuracy` after each round."""
        return {}


class Learner(Component, ABC):
    """A component whose `fit` returns a `Fitted`."""

    fit: Callable[..., Fitted]

    needs_trust: ClassVar[bool] = False
    """Whether `restore` cannot make a forged state safe, so that a user must trust its source."""

    def restore(self, state: State) -> Fitted:
        """Rebuild what `fit` returned from its state; by default, as `fit`'s return type."""
        return from_state(state, self._restored_as() or Fitted)

    @classmethod
    @functools.cache
    def _restored_as(cls) -> type | None:
        """`fit`'s return type, unless the class has a `restore` of its own."""
        if cls.restore is not Learner.restore:
            return None
        fit = inspect.unwrap(cls.fit)
        # The arguments' types may be imported only for checking.
        returned = get_annotations(fit, format=Format.FORWARDREF).get("return")
        only_return = SimpleNamespace(__annotations__={"it": returned})
        kind: type = unaliased(get_type_hints(only_return, fit.__globals__)["it"])
        return kind

    @classmethod
    def _mistakes(cls) -> Iterator[str]:
        yield from super()._mistakes()
        if (kind := cls._restored_as()) and not all(map(attrs.has, get_args(kind) or [kind])):
            yield (
                "its saved models could not be opened: annotate fit with the attrs class that it "
                "returns, as in def fit(...) -> MyFit, or define restore"
            )
