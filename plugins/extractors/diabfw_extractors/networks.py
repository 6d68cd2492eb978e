"""The networks' recipe options."""

from typing import TYPE_CHECKING, ClassVar, Literal

import attrs

from diabfw import option
from diabfw_kit.networks import Network
from diabfw_kit.wording import settings_of

if TYPE_CHECKING:
    import flax.linen as nn

_SIZE = {"at_least": 1, "at_most": 16_384}
_RATE = {"at_least": 0, "below": 1}


class _BuiltIn(Network):
    imports: ClassVar[tuple[str, ...]] = (*Network.imports, "diabfw_extractors.modules")


@attrs.frozen
class Dense(_BuiltIn):
    """Fully connected layers with ReLUs, each followed by dropout."""

    layers: tuple[int, ...] = option("Units in each hidden layer.", (64, 32), **_SIZE)
    dropout: float | tuple[float, ...] = option("One rate, or one for each layer.", 0.0, **_RATE)
    output: Literal["sigmoid", "linear"] = option("A linear one is clipped to 0 and 1.", "sigmoid")

    def __attrs_post_init__(self) -> None:
        if isinstance(self.dropout, tuple) and len(self.dropout) != len(self.layers):
            raise ValueError(f"dropout has {len(self.dropout)} rates for {len(self.layers)} layers")

    def build(self) -> nn.Module:
        from diabfw_extractors import modules

        rates = (
            self.dropout if isinstance(self.dropout, tuple) else (self.dropout,) * len(self.layers)
        )
        return modules.Dense(self.layers, rates, self.output == "linear")

    def describe(self) -> str:
        return f"A fully connected network was trained {settings_of(self)}."


@attrs.frozen
class Cnn(_BuiltIn):
    """Convolutions of width 3 along the features, each with a ReLU and max-pooling by 2."""

    filters: tuple[int, ...] = option("Filters in each convolution.", (64, 128), **_SIZE)
    dense: tuple[int, ...] = option("Units in each dense layer after them.", (), **_SIZE)
    dropout: float = option("The rate after each dense layer, or before the output.", 0.5, **_RATE)

    def build(self) -> nn.Module:
        from diabfw_extractors import modules

        return modules.Cnn(self.filters, self.dense, self.dropout)

    def describe(self) -> str:
        return f"A convolutional network was trained {settings_of(self)}."


@attrs.frozen(slots=False)
class Lstm(_BuiltIn):
    """An LSTM that reads the features one at a time, in their order in the table."""

    units: int = option("The size of its state.", 128, **_SIZE)
    dropout: float = option("The rate before the output.", 0.5, **_RATE)
    activation: Literal["tanh", "sigmoid"] = option("Of the LSTM's cell and output.", "tanh")

    def build(self) -> nn.Module:
        from diabfw_extractors import modules

        return modules.Lstm((), self.units, self.dropout, self.activation == "sigmoid")

    def describe(self) -> str:
        return f"An LSTM network was trained {settings_of(self)}."


@attrs.frozen
class CnnLstm(Lstm):
    """The convolutions of `cnn`, followed by an LSTM over the positions that remain."""

    filters: tuple[int, ...] = option("Filters in each convolution.", (64, 128, 128), **_SIZE)

    def build(self) -> nn.Module:
        return super().build().clone(filters=self.filters)

    def describe(self) -> str:
        return f"A CNN-LSTM network was trained {settings_of(self)}."


@attrs.frozen
class TransformerNetwork(_BuiltIn):
    """Self-attention over a token for each feature, after Gorishniy et al. (2021)."""

    width: int = option("The size of a token.", 16, **_SIZE)
    heads: int = option("Attention heads; they must divide the width.", 2, **_SIZE)
    blocks: int = option("Attention blocks.", 1, at_least=1, at_most=24)
    dropout: float = option("The rate inside each block.", 0.1, **_RATE)

    def __attrs_post_init__(self) -> None:
        if self.width % self.heads:
            raise ValueError(f"heads ({self.heads}) must divide width ({self.width})")

    def build(self) -> nn.Module:
        from diabfw_extractors.attention import Attention

        return Attention(self.width, self.heads, self.blocks, self.dropout)

    def describe(self) -> str:
        return f"A Transformer network was trained {settings_of(self)}."
