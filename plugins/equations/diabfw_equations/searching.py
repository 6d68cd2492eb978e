"""Chooses a card's terms and points, to follow a smooth model's log-odds as closely as it can.

Fitted to the outcomes themselves, a card would choose its cut-offs by their noise. Everything here
is algebra on the terms' products, so the rows are read once.
"""

import attrs
import numpy as np

from diabfw import Floats, Ints

_BEAM = 12
_SCALES = 9
_ROUNDS = 20


@attrs.frozen(eq=False)
class Search:
    products: Floats
    """Of each pair of centred terms."""
    target: Floats
    """Of each with the log-odds."""
    owner: Ints
    max_variables: int
    max_terms: int
    max_points: int

    def _allowed(self, chosen: list[int]) -> np.ndarray:
        used = np.unique(self.owner[chosen])
        allowed = np.isin(self.owner, used) | (len(used) < self.max_variables)
        allowed[chosen] = False
        return np.asarray(allowed)

    def _explained(self, chosen: list[int]) -> Floats:
        """By least squares on these terms and one more, for each."""
        across = self.products[chosen]
        solved = np.linalg.solve(across[:, chosen], across)
        left, spread = (
            self.target - self.target[chosen] @ solved,
            np.diag(self.products) - np.sum(across * solved, axis=0),
        )
        so_far = self.target[chosen] @ np.linalg.solve(across[:, chosen], self.target[chosen])
        is_new = self._allowed(chosen) & (spread > 1e-9 * np.diag(self.products))
        return np.asarray(np.where(is_new, so_far + left**2 / spread.clip(1e-300), -np.inf))

    def _sets_of_terms(self) -> list[list[int]]:
        """A beam search."""
        beam: list[list[int]] = [[]]
        for _ in range(self.max_terms):
            grown: dict[tuple[int, ...], float] = {}
            for chosen in beam:
                explained = self._explained(chosen)
                # One term of each variable, so that near-copies of one card do not fill the beam.
                order = np.argsort(-explained, kind="stable")
                for term in order[np.unique(self.owner[order], return_index=True)[1]].tolist():
                    if np.isfinite(explained[term]):
                        grown[tuple(sorted([*chosen, term]))] = explained[term]
            beam = [
                list(each) for each in sorted(grown, key=grown.__getitem__, reverse=True)[:_BEAM]
            ] or beam
        return beam

    def _fit(self, points: Floats) -> float:
        return max(float(self.target @ points), 0) ** 2 / float(
            points @ self.products @ points + 1e-300
        )

    def _improved(self, points: Floats) -> Floats:
        """Each term in turn is replaced by the best term and points, until none changes."""
        choices = np.arange(-self.max_points, self.max_points + 1.0)[:, None]
        for _ in range(_ROUNDS):
            before = self._fit(points)
            spare = [-1] * int(np.count_nonzero(points) < self.max_terms)
            for term in [*np.flatnonzero(points).tolist(), *spare]:
                rest = points * (np.arange(len(points)) != term)
                along = self.products @ rest
                size = rest @ along + 2 * choices * along + choices**2 * np.diag(self.products)
                fit = (self.target @ rest + choices * self.target).clip(0) ** 2 / size.clip(1e-12)
                fit *= self._allowed(np.flatnonzero(rest).tolist())
                if fit.max() > self._fit(points) * (1 + 1e-9):
                    value, best = np.unravel_index(fit.argmax(), fit.shape)
                    points, rest[best] = rest, choices[value, 0]
            if self._fit(points) <= before:
                break
        return points

    def _rounded(self, chosen: list[int]) -> list[Floats]:
        exact = np.zeros(len(self.target))
        exact[chosen] = np.linalg.solve(self.products[np.ix_(chosen, chosen)], self.target[chosen])
        exact /= np.abs(exact).max() or 1
        scales = np.linspace(self.max_points / 2, self.max_points + 0.45, _SCALES)
        return [np.round(exact * scale) for scale in scales]

    def points(self) -> Ints:
        """For each term; most have none."""
        if not len(self.target):
            return np.zeros(0, dtype=int)
        starts = [max(self._rounded(chosen), key=self._fit) for chosen in self._sets_of_terms()]
        best = max(map(self._improved, starts), key=self._fit).astype(int)
        return np.asarray(best // max(np.gcd.reduce(best), 1))
