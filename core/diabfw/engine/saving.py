"""A fitted graph as one state, and back. Components are named as a recipe names them."""

from typing import Any

from diabfw.contracts.errors import InputError
from diabfw.contracts.stages import Fitted
from diabfw.contracts.state import State
from diabfw.engine.fitted import (
    FittedFeatures,
    FittedModel,
    FittedResult,
    FittedStep,
    FittedVote,
    Predictor,
)
from diabfw.engine.guards import blaming
from diabfw.recipe.graph import Use
from diabfw.recipe.parsing import Parser


def predictor_state(predictor: Predictor) -> State:
    """`nodes` lists inputs first. `holding_rows` names the parts that contain training rows."""
    nodes: list[State] = []
    places: dict[object, int] = {}
    holding_rows: list[str] = []

    def part(use: Use, fitted: Fitted) -> State:
        holding_rows.extend([use.written] * fitted.holds_rows)
        with blaming(use):
            described = {"kind": use.entry.kind, "package": use.entry.package, "path": use.path}
            return described | {"component": use.table(), "state": fitted.state()}

    def add(node: FittedFeatures | FittedResult) -> int:
        if node not in places:
            saved: State = {"name": node.name}
            if isinstance(node, FittedFeatures):
                saved["inputs"] = [add(each) for each in node.inputs]
                saved["steps"] = [part(step.use, step.transformer) for step in node.steps]
            elif isinstance(node, FittedModel):
                saved |= {"features": add(node.features), "tuned": dict(node.tuned)}
                saved["model"] = part(node.use, node.scorer)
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
        "holding_rows": list(dict.fromkeys(holding_rows)),
    }


def _restore(saved: State) -> tuple[Use, Any]:
    parser, table, package = Parser(), saved["component"], saved["package"]
    # By its package too: another's plugin of the same name could not read this state.
    name = f"{package}:{table['use'].rpartition(':')[2]}"
    use = parser.use([saved["kind"]], table | {"use": name}, saved["path"])
    if use is None or parser.faults:
        needed = f"needs the {saved['kind']} {table['use']!r} of the package {package}"
        fix = "register its class" if package == "__main__" else "install or upgrade that"
        raise InputError(f"{needed}; {fix} ({parser.faults[0]})")
    with blaming(use):
        return use, use.component.restore(saved["state"])


def restore_predictor(state: State) -> Predictor:
    built: list[Any] = []
    for saved in state["nodes"]:
        name = saved["name"]
        if "steps" in saved:
            steps = tuple(FittedStep(*_restore(step)) for step in saved["steps"])
            built.append(FittedFeatures(name, tuple(built[n] for n in saved["inputs"]), steps))
        elif "model" in saved:
            use, scorer = _restore(saved["model"])
            built.append(FittedModel(name, use, built[saved["features"]], scorer, saved["tuned"]))
        else:
            use, combiner = _restore(saved["ensemble"])
            members = tuple(built[n] for n in saved["members"])
            built.append(FittedVote(name, use, members, tuple(saved["thresholds"]), combiner))
    calibration = state["calibration"] and _restore(state["calibration"])
    return Predictor(built[-1], state["threshold"], calibration, state["odds_factor"])
