"""A model whose name needs a caveat, such as a modified score's, has it wherever it is shown."""

from typing import Any

import attrs

from diabfw import Run

_NAMING_MODELS = ("model", "other")


def labelled(run: Run) -> Run:
    record = run.record
    labels = {name: model.label for name, model in record.models.items() if model.label}
    if not labels:
        return run

    def label(name: str) -> str:
        return labels.get(name, name)

    def table(name: str) -> Any:
        found = run.table(name)
        return found if found is None else found.replace(dict.fromkeys(_NAMING_MODELS, labels))

    nodes = (
        attrs.evolve(n, name=label(n.name), inputs=tuple(map(label, n.inputs)))
        for n in record.nodes
    )
    models = {label(name): model for name, model in record.models.items()}
    comparisons = (
        attrs.evolve(c, model=label(c.model), other=label(c.other)) for c in record.comparisons
    )
    record = attrs.evolve(
        record,
        primary=label(record.primary),
        models=models,
        nodes=tuple(nodes),
        comparisons=tuple(comparisons),
    )
    return attrs.evolve(run, record=record, table=table)
