"""Any number of trees as plain arrays, so that a saved model needs nothing of scikit-learn."""

from collections.abc import Sequence
from typing import Any, Self

import attrs
import numpy as np

from diabfw import Features, Floats, Ints, Scorer
from diabfw_kit.logistic import expit

_WALKS_AT_ONCE = 32_768
_LEVELS_BETWEEN_SWEEPS = 4


@attrs.frozen(eq=False)
class Forest(Scorer):
    """The mean of its trees' leaves. A leaf is a node whose children are both itself."""

    roots: Ints
    feature: Ints
    threshold: Floats
    children: Ints
    """Each node's left and right child, in turn."""
    value: Floats
    depth: int
    importance: Floats
    logistic: bool = False

    @classmethod
    def of(cls, trees: Sequence[Any], values: Sequence[Floats], importance: Floats) -> Self:
        """From scikit-learn's `tree_` objects, and the value of each of their nodes."""
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        left, right, feature, threshold = (
            np.concatenate([getattr(tree, name) for tree in trees])
            for name in ("children_left", "children_right", "feature", "threshold")
        )
        children = np.column_stack([left, right]) + np.repeat(roots, sizes)[:, None]
        children[left < 0] = np.flatnonzero(left < 0)[:, None]
        # Trees compare float32 values, so rounding each threshold down changes no comparison.
        narrow = threshold.astype(np.float32)
        narrow = np.where(narrow > threshold, np.nextafter(narrow, np.float32(-np.inf)), narrow)
        return cls(
            roots.astype(np.int32),
            feature.clip(0).astype(np.int32),
            narrow,
            children.ravel().astype(np.int32),
            np.concatenate(values),
            max(tree.max_depth for tree in trees),
            importance / (importance.sum() or 1),
        )

    def score(self, features: Features) -> Floats:
        values = np.ascontiguousarray(features.values, dtype=np.float32)
        total = np.zeros(len(values))
        for start in range(0, len(values), _WALKS_AT_ONCE):
            rows = values[start : start + _WALKS_AT_ONCE]
            together = _WALKS_AT_ONCE // len(rows)
            for first in range(0, len(self.roots), together):
                reached = self.value.take(self._leaves(rows, self.roots[first : first + together]))
                # Added tree by tree, so that a row's score does not depend on its company.
                reached[0] += total[start : start + len(rows)]
                total[start : start + len(rows)] = reached.cumsum(axis=0)[-1]
        mean = total / len(self.roots)
        return expit(mean) if self.logistic else mean

    def _leaves(self, rows: Floats, roots: Ints) -> Ints:
        """Walk every row down every tree at once."""
        nodes = np.repeat(roots, len(rows))
        offsets = np.tile(np.arange(len(rows)) * rows.shape[1], len(roots))
        leaves, walking, flat = np.empty_like(nodes), np.arange(len(nodes)), rows.ravel()
        for level in range(1, self.depth + 1):
            right = flat.take(offsets + self.feature.take(nodes)) > self.threshold.take(nodes)
            before, nodes = nodes, self.children.take(2 * nodes + right)
            if level % _LEVELS_BETWEEN_SWEEPS == 0 and level > _LEVELS_BETWEEN_SWEEPS:
                leaves[walking] = nodes
                moved = np.flatnonzero(nodes != before)
                nodes, offsets, walking = (
                    nodes.take(moved),
                    offsets.take(moved),
                    walking.take(moved),
                )
                if not len(moved):
                    break
        leaves[walking] = nodes
        return leaves.reshape(len(roots), len(rows))

    def importances(self) -> Floats:
        return self.importance
