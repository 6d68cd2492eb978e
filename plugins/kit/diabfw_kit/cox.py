"""Cox regression, with weights, strata and Efron's method for ties.

scikit-survival and statsmodels take no weights, and lifelines loops over tied times in Python.
Every step here is a few passes over the rows.
"""

import functools
from collections.abc import Callable

import attrs
import numpy as np

from diabfw import Bools, Floats, Ints
from diabfw_kit.newton import Curvature, conditioning, gram, minimise

_LARGEST_LOG_HAZARD = 100


def relative_hazards(log_hazards: Floats) -> Floats:
    return np.asarray(np.exp(log_hazards.clip(-_LARGEST_LOG_HAZARD, _LARGEST_LOG_HAZARD)))


class RiskSets:
    """The distinct times of events, in order within each stratum, and who is at risk at each."""

    def __init__(
        self, time: Floats, event: Bools, weight: Floats, strata: Ints | None = None
    ) -> None:
        from scipy.sparse import csr_array

        self.event, self.weight = event, weight
        distinct, rank = np.unique(time, return_inverse=True)
        strata = np.zeros_like(rank) if strata is None else strata
        keys = np.unique_counts((strata * len(distinct) + rank)[event]).values
        self.times, of_time = distinct[keys % len(distinct)], keys // len(distinct)
        self._breaks = np.flatnonzero(np.diff(of_time)) + 1
        last = np.searchsorted(keys, strata * len(distinct) + rank, "right") - 1
        self._last = np.where(np.r_[of_time, -1][last] == strata, last, -1)
        self._leaving, self._ending = (
            csr_array((weight[rows], (self._last[rows], rows)), (len(keys), len(time)))
            for rows in (np.flatnonzero(self._last >= 0), np.flatnonzero(event))
        )
        self.events: Floats = self._ending @ np.ones(len(time))
        # A whole weight is so many tied rows.
        copies = None if (weight % 1).any() else weight[event]
        ties = np.bincount(self._last[event], copies, len(keys)).astype(int)
        self._time_of = np.repeat(np.arange(len(keys)), ties)
        earlier = np.arange(ties.sum()) - (ties.cumsum() - ties)[self._time_of]
        self._gone, self._each = earlier / ties[self._time_of], (self.events / ties)[self._time_of]

    def totals(self, values: Floats) -> tuple[Floats, Floats]:
        """At each time, the weighted sums over those at risk, and over those with the event."""
        parts = np.split(self._leaving @ values, self._breaks)
        return np.concatenate([p[::-1].cumsum(axis=0)[::-1] for p in parts]), self._ending @ values

    def so_far(self, steps: Floats) -> Floats:
        """For each row, the sum of these over the times at which it was at risk."""
        sums = [part.cumsum(axis=0) for part in np.split(steps, self._breaks)]
        return np.asarray(np.concatenate([*sums, np.zeros((1, *steps.shape[1:]))])[self._last])

    def at_event(self, steps: Floats) -> Floats:
        """For each row, that of its own event's time, or 0."""
        found = np.zeros((len(self.event), *steps.shape[1:]))
        found[self.event] = steps[self._last[self.event]]
        return found

    def efron(self, hazards: Floats) -> tuple[float, Floats]:
        """The partial likelihood's denominator, in logs, and five sums at each time.

        Those are over its tied events, of 1 / d, f / d, 1 / d², f / d² and f² / d², where d is
        the hazard left at risk once a share f of the tied ones has gone.
        """
        at_risk, ending = (each[self._time_of] for each in self.totals(hazards))
        left = at_risk - self._gone * ending
        powers = ((0, 1), (1, 1), (0, 2), (1, 2), (2, 2))
        terms = (self._each * self._gone**f / left**d for f, d in powers)
        sums = np.array(
            [np.bincount(self._time_of, each, len(self.times)) for each in terms], float
        )
        return float(self._each @ np.log(left)), sums


@attrs.frozen(eq=False)
class CoxFit:
    centre: Floats
    slopes: Floats
    _information: Callable[[], Floats]
    converged: bool

    def hazards(self, values: Floats) -> Floats:
        """Relative to the centre's."""
        return relative_hazards((values - self.centre) @ self.slopes)

    @functools.cached_property
    def information(self) -> Floats:
        return self._information()

    def influences(self, values: Floats, sets: RiskSets) -> Floats:
        """Each row's pull on each slope."""
        hazards, centred = self.hazards(values), values - self.centre
        a, af, b, bf, bff = sets.efron(hazards)[1][:, :, None]
        at_risk, ending = sets.totals(centred * hazards[:, None])
        means = (at_risk * a - ending * af) / sets.events[:, None]
        expected = centred * (sets.so_far(a) - sets.at_event(af))
        expected -= sets.so_far(at_risk * b - ending * bf) - sets.at_event(
            at_risk * bf - ending * bff
        )
        scores = centred * sets.event[:, None] - sets.at_event(means) - hazards[:, None] * expected
        return np.asarray(sets.weight[:, None] * scores @ np.linalg.inv(self.information))


def fit_cox(values: Floats, sets: RiskSets, *, ridge: float = 0.0) -> CoxFit:
    """Maximise the partial log-likelihood less `ridge` times half the squared slopes."""
    centre, scale = conditioning(values, ridge)
    design, observed = (values - centre) / scale, sets.weight * sets.event

    def loss(coefficients: Floats) -> tuple[float, tuple[Floats, Floats]]:
        hazards = relative_hazards(design @ coefficients)
        denominator, sums = sets.efron(hazards)
        return denominator - float(observed @ np.log(hazards)), (hazards, sums)

    def derivatives(worked_out: tuple[Floats, Floats]) -> tuple[Floats, Curvature]:
        hazards, (a, af, b, bf, bff) = worked_out
        expected = (sets.weight * hazards * (sets.so_far(a) - sets.at_event(af))).clip(0)
        at_risk, ending = sets.totals(design * hazards[:, None])

        def whole() -> Floats:
            mixed = (at_risk * bf[:, None]).T @ ending
            means = gram(at_risk, b) + gram(ending, bff) - mixed - mixed.T
            return np.asarray(gram(design, expected) - means)

        def times(vector: Floats) -> Floats:
            left, ended = at_risk @ vector, ending @ vector
            means = (b * left - bf * ended) @ at_risk + (bff * ended - bf * left) @ ending
            return np.asarray((expected * (design @ vector)) @ design - means)

        return (expected - observed) @ design, Curvature(whole, times)

    coefficients, hessian, converged = minimise(loss, derivatives, ridge / scale**2)
    return CoxFit(
        centre, coefficients / scale, lambda: hessian() * np.outer(scale, scale), converged
    )
