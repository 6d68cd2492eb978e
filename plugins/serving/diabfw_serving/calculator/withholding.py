"""What a saved model knows of single patients, and a calculator must not."""

from typing import Any

import attrs

from diabfw_kit.equations.formula import Formula
from diabfw_kit.tables.words import fold
from diabfw_serving.intake.definitions import Definition
from diabfw_serving.model import SavedModel
from diabfw_serving.profiles import Profile
from diabfw_serving.web.fields import Field, fields_of


def without_patients_values(model: SavedModel) -> SavedModel:
    """`predict` knows the extremes, the impossible values and the rules of the training table.

    Here only a 0 is kept of those values, and only the rules that the report shows.
    """

    def bare(profile: Profile) -> Profile:
        spans = {key: getattr(profile, key) for key in ("oddities", "discarded")}
        zeros: Any = {
            key: ((0.0, 0.0),) * any(a <= 0 <= b for a, b in each) for key, each in spans.items()
        }
        return attrs.evolve(profile, usual=profile.reached, **zeros)

    profiles, ingredients = (
        tuple(map(bare, each)) for each in (model.about.profiles, model.about.ingredients)
    )
    data = dict(model.about.recipe.get("data", {}))
    shown = {step.label for step in model.about.cohorts[0].flow}
    data["include"] = {n: r for n, r in data.get("include", {}).items() if f"{n}: {r}" in shown}
    recipe = model.about.recipe | {"data": data}
    about = attrs.evolve(model.about, profiles=profiles, ingredients=ingredients, recipe=recipe)
    return SavedModel(about, model.predictor)


def _pooled(field: Field, definition: Definition, texts: str) -> Field:
    """Rare answers that no expression names all give one risk, so the first stands for them."""
    named = fold(f"{texts} {list(definition.variable.recode.values())}")
    rare = [c for c in field.choices if c in definition.profile.rare and fold(c) not in named]
    if not rare:
        return field
    labels = {
        c: label
        for c, label in zip(field.choices, field.choice_labels, strict=True)
        if c not in rare
    }
    return attrs.evolve(
        field, choices=(*labels, rare[0]), choice_labels=(*labels.values(), "any other")
    )


def shareable_fields(model: SavedModel, formula: Formula) -> dict[str, Field]:
    """Of a field with choices, only the labels may be shown."""
    definitions = model.intake.definitions
    formulas = [each.variable.formula or "" for each in definitions.values()]
    texts = " ".join([*formula.lines(), *formulas, *model.intake.rules])
    return {
        name: _pooled(field, definitions[name], texts) for name, field in fields_of(model).items()
    }
