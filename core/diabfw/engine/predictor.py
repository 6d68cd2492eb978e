"""A fitted result with its threshold and its risks, as one state and back."""

import functools
import json
from typing import Any

import attrs
import numpy as np

from diabfw.contracts.arrays import Bools, Floats, Ints
from diabfw.contracts.backends import Store
from diabfw.contracts.component import Fitted
from diabfw.contracts.data import Column, Features, Layout, Predictions, Split, only_variables
from diabfw.contracts.errors import InputError, StageError
from diabfw.contracts.figures import Fit
from diabfw.contracts.options import Values
from diabfw.contracts.predictor import Chain, Predictor
from diabfw.contracts.stages import Calibration
from diabfw.contracts.state import State
from diabfw.contracts.weights import relative_weights
from diabfw.engine.cache import digest, fetch
from diabfw.engine.fitted import (
    Batch,
    FittedFeatures,
    FittedModel,
    FittedResult,
    FittedStep,
    FittedVote,
    models_of,
    rule_of,
)
from diabfw.engine.guards import blaming, checked_fit, checked_scores
from diabfw.engine.weighing import row_refusals
from diabfw.recipe.graph import Use
from diabfw.recipe.parsing import Parser


@attrs.frozen(eq=False)
class FittedPredictor(Predictor):
    result: FittedResult
    threshold: float
    calibration: tuple[Use, Calibration] | None = None
    odds_factor: float = 1.0
    """From the training rows' share of cases to the population's."""
    typed_risk: float | None = None
    """A threshold that was given as a risk, and stays that through any recalibration."""
    evidence: str | None = None
    """Why it was recalibrated unasked; None until its scores have been checked."""
    needs: tuple[str, ...] = ()
    """The predictors that it was fitted on, where it is given a cohort that has more."""
    cache: Store | None = None
    """Keeps its scores, since explaining a model costs a second run more than restoring it."""

    @property
    def cutoff(self) -> float:
        if self.typed_risk is not None:
            return self.typed_risk
        return float(self.risk(np.array([self.threshold]).clip(0, 1))[0])

    @property
    def in_points(self) -> str:
        if not isinstance(self.result, FittedModel):
            return ""
        with blaming(self.result.use):
            return self.result.scorer.in_points(self.threshold)

    @property
    def correction(self) -> Values:
        found = dict(self.calibration[1].details()) if self.calibration else {}
        found |= {"evidence": self.evidence} if self.evidence else {}
        return found | ({"odds_factor": self.odds_factor} if self.odds_factor != 1 else {})

    @property
    def is_checked(self) -> bool:
        return self.calibration is not None or self.evidence is not None

    def _batch(self, features: Features) -> Batch:
        return Batch(
            features.select(map(features.names.index, self.needs)) if self.needs else features
        )

    def score(self, features: Features) -> Floats:
        def make() -> Floats:
            return self.result.score(self._batch(features))

        if self.cache is None or self._identity is None:
            return make()
        state, code = self._identity
        key = [state, self.needs, features.values, features.columns]
        return fetch(self.cache, key, code, make, lambda s: {"scores": s}, lambda s: s["scores"])

    @functools.cached_property
    def _identity(self) -> tuple[str, list[type]] | None:
        """All that it has learned, and the components whose code applies that."""
        uses: list[Use] = []
        try:
            nodes = _state_of(self, uses)["nodes"]
        except StageError:  # A plugin with no state to give.
            return None
        if any(use.entry.given for use in uses):
            return None
        environment = [use.environment() for use in uses]
        text = json.dumps([nodes, environment], default=lambda each: digest([each]))
        return digest([text]), [type(use.component) for use in uses]

    def decide(self, scores: Floats) -> Bools:
        if self.typed_risk is None:
            return scores > self.threshold
        return self.risk(scores) > self.typed_risk

    def risk(self, scores: Floats) -> Floats:
        risks = scores
        if self.calibration is None and (rule := rule_of(self.result)):
            with blaming(self.result.use):
                risks = checked_scores(rule.risk(scores), len(scores))
        elif self.calibration is not None:
            use, calibration = self.calibration
            with blaming(use):
                risks = checked_scores(calibration.risk(scores), len(scores))
        return scale_odds(risks, self.odds_factor)

    def inputs(self, features: Features) -> Features:
        batch = self._batch(features)
        given = (model.features.transform(batch) for model in models_of(self.result))
        return max(given, key=lambda each: len(each.columns))

    def importances(self, features: Features) -> list[tuple[Column, float]]:
        values = self.result.scorer.importances() if isinstance(self.result, FittedModel) else None
        if values is None:
            return []
        return list(
            zip(self.inputs(features.take(slice(1))).columns, map(float, values), strict=True)
        )

    def variables(self, features: Features) -> list[str]:
        given = self._batch(features.take(slice(0))).features
        needed = {name for model in models_of(self.result) for name in model.needs(given)}
        return [name for name in given.names if name in needed] or given.names[:1]

    def chain(self, features: Features) -> Chain | None:
        model = self.result
        if (
            not isinstance(model, FittedModel)
            or model.further
            or (steps := model.features.straight()) is None
        ):
            return None
        given = self._batch(features.take(slice(0))).features
        columns = only_variables(given, model.features.needs(given)).columns
        calibration = self.calibration[1] if self.calibration else None
        return Chain(
            columns,
            tuple(step.transformer for step in steps),
            model.scorer,
            calibration,
            self.odds_factor,
        )

    def record(self, split: Split) -> Fit:
        result, recalibrated = self.result, self.calibration is not None
        with blaming(result.use):
            details = (result if isinstance(result, FittedModel) else result.combiner).details()
            details = json.loads(json.dumps(details, allow_nan=False, default=np.generic.item))
            tuned = dict(getattr(result, "tuned", {}))
            sentence = result.use.part().description if tuned else ""
        repeat, fold = int(split.repeat), int(split.fold)
        rule = self.cutoff, self.in_points, self.correction
        return Fit(repeat, fold, self.threshold, recalibrated, tuned, sentence, details, *rule)

    def deciding_at(self, risk: float | None) -> FittedPredictor:
        """With the threshold at the last score whose risk is not above this, if it is given."""
        if risk is None:
            return self
        low, high = -1e-9, 1.0
        for _ in range(5):
            scores = np.linspace(low, high, 1001)
            below = int(np.sum(self.risk(scores[1:].clip(0)) <= risk))
            low, high = scores[below], scores[min(below + 1, 1000)]
        return attrs.evolve(self, threshold=float(low), typed_risk=risk)

    def checked(
        self, use: Use | None, held_out: Predictions, layout: Layout, weight: Floats | None
    ) -> FittedPredictor:
        """Recalibrated, if the held-out scores of fits like it show that they are not risks."""
        if self.is_checked or use is None or row_refusals(use, weights=weight is not None):
            return self
        with blaming(use):
            made = attrs.evolve(self, evidence=use.component.evidence(held_out, layout))
        return made.recalibrated(use, held_out, weight) if made.evidence else made

    def recalibrated(
        self, use: Use | None, held_out: Predictions, weight: Floats | None
    ) -> FittedPredictor:
        """With its risks fitted to the scores of rows that it was not fitted on."""
        if use is None:
            raise InputError("its scores are not risks, so the recipe needs a [calibration]")
        with blaming(use):
            if reasons := row_refusals(use, weights=weight is not None):
                raise InputError(*reasons)
            weighted = {} if weight is None else {"weight": relative_weights(weight[weight > 0])}
            held_out = held_out if weight is None else held_out.take(weight > 0)
            fitted = checked_fit(
                use, use.component.fit(held_out.score, held_out.outcome, **weighted)
            )
        return attrs.evolve(self, calibration=(use, fitted)).deciding_at(self.typed_risk)

    def state(self) -> State:
        return _state_of(self, [])

    def __reduce__(self) -> tuple[object, ...]:
        return restore_predictor, (self.state(),)


def odds_factor(prevalence: float | None, outcome: Ints, weight: Floats | None) -> float:
    if prevalence is None:
        return 1.0
    share = float(np.average(outcome, weights=weight))
    return prevalence / (1 - prevalence) * (1 - share) / share


def scale_odds(risks: Floats, factor: float) -> Floats:
    return risks if factor == 1 else factor * risks / (factor * risks + (1 - risks))


def _state_of(predictor: FittedPredictor, uses: list[Use]) -> State:
    """`nodes` lists inputs first. `holding_rows` names the parts that contain training rows.

    Each part is added to `uses`.
    """
    nodes: list[State] = []
    places: dict[object, int] = {}
    holding_rows: list[str] = []

    def part(use: Use, fitted: Fitted) -> dict[str, Any]:
        uses.append(use)
        holding_rows.extend([use.written] * fitted.holds_rows)
        with blaming(use):
            described = {"kind": use.entry.kind, "package": use.entry.package, "path": use.path}
            return described | {"component": use.table(), "state": fitted.state()}

    def add(node: FittedFeatures | FittedResult) -> int:
        if node not in places:
            saved: dict[str, Any] = {"name": node.name}
            if isinstance(node, FittedFeatures):
                saved["inputs"] = [add(each) for each in node.inputs]
                saved["variables"] = node.variables
                saved["steps"] = [part(step.use, step.transformer) for step in node.steps]
            elif isinstance(node, FittedModel):
                saved |= {"features": add(node.features), "tuned": dict(node.tuned)}
                saved["model"] = part(node.use, node.scorer)
                saved["further"] = [add(each) for each in node.further]
            else:
                saved |= {
                    "members": [add(each) for each in node.members],
                    "thresholds": node.thresholds,
                }
                saved["ensemble"] = part(node.use, node.combiner)
            places[node] = len(nodes)
            nodes.append(saved)
        return places[node]

    add(predictor.result)
    return {
        "nodes": nodes,
        "threshold": predictor.threshold,
        "calibration": predictor.calibration and part(*predictor.calibration),
        "odds_factor": predictor.odds_factor,
        "typed_risk": predictor.typed_risk,
        "evidence": predictor.evidence,
        "holding_rows": list(dict.fromkeys(holding_rows)),
    }


def _restore(saved: Any, trust: bool) -> tuple[Use, Any]:
    parser, table, package = Parser(), saved["component"], saved["package"]
    # By its package too: another's plugin of the same name could not read this state.
    name = f"{package}:{table['use'].rpartition(':')[2]}"
    use = parser.use([saved["kind"]], table | {"use": name}, saved["path"])
    if use is None or parser.faults:
        needed = f"needs the {saved['kind']} {table['use']!r} of the package {package}"
        fix = "register its class" if package == "__main__" else "install or upgrade that"
        raise InputError(f"{needed}; {fix} ({parser.faults[0]})")
    if use.component.needs_trust and not trust:
        raise InputError(
            f"holds a {table['use']!r} model, whose file cannot be checked for safety; if you "
            "trust whoever gave it to you, open it with --trust, or trust=True in Python"
        )
    with blaming(use):
        return use, use.component.restore(saved["state"])


def restore_predictor(state: State, *, trust: bool = True) -> Predictor:
    """The model whose `state` this is. Raises `InputError` where one of its plugins is absent or,
    without `trust`, `needs_trust`."""
    whole: Any = state
    built: list[Any] = []
    for saved in whole["nodes"]:
        name = saved["name"]
        if "steps" in saved:
            steps = tuple(FittedStep(*_restore(step, trust)) for step in saved["steps"])
            inputs = tuple(built[n] for n in saved["inputs"])
            built.append(FittedFeatures(name, inputs, steps, tuple(saved.get("variables", ()))))
        elif "model" in saved:
            use, scorer = _restore(saved["model"], trust)
            features, further = (
                built[saved["features"]],
                [built[n] for n in saved.get("further", ())],
            )
            built.append(FittedModel(name, use, features, scorer, saved["tuned"], tuple(further)))
        else:
            use, combiner = _restore(saved["ensemble"], trust)
            members = tuple(built[n] for n in saved["members"])
            built.append(FittedVote(name, use, members, tuple(saved["thresholds"]), combiner))
    calibration = whole["calibration"] and _restore(whole["calibration"], trust)
    risks = whole["odds_factor"], whole.get("typed_risk"), whole.get("evidence")
    return FittedPredictor(built[-1], whole["threshold"], calibration, *risks)
