"""The interface of each kind of stage, which has the kind's name."""

from diabfw.contracts import observers, stages
from diabfw.contracts.component import Component
from diabfw.contracts.entries import KINDS

INTERFACES: dict[str, type[Component]] = {
    kind: (vars(stages) | vars(observers))[kind.title()] for kind in KINDS
}
