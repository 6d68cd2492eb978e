"""What was fitted."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from diabfw import Part, Record, Run
from diabfw_kit.wording import cutoffs_of, listed, percent
from diabfw_reports.sections.common import (
    decision_path,
    finding_of,
    primary_of,
    threshold_in_words,
    unlike_the_final_fit,
)


def parts_at(record: Record, paths: Iterable[str]) -> list[Part]:
    return [part for path in dict.fromkeys(paths) if (part := record.part(path))]


def _sentences(parts: Iterable[Part]) -> str:
    return " ".join(part.description for part in parts)


def _named(names: Iterable[str]) -> str:
    return listed(name.removesuffix("/") for name in names)


def preparation(run: Run) -> Iterator[str]:
    record = run.record
    if before := [part for part in record.parts if part.path.startswith("leaks.")]:
        yield f"These steps ran on the whole table, before it was split. {_sentences(before)}"
    sets = [node for node in record.nodes if node.name.endswith("/")]
    if not any(node.parts for node in sets):
        yield (
            f"The models were given the variables with no {'further ' * bool(before)}step before "
            "them." * bool(sets)
        )
    elif record.validation:
        yield "The saved model's steps had been fitted in development, and were not fitted again."
    else:
        yield f"Each {'further ' * bool(before)}step was fitted on training rows."
    if record.refitted_on_test:
        yield (
            f"By the published protocol, {listed(record.refitted_on_test)} was then fitted again "
            "on the test rows."
        )
    for node in sets:
        start = (
            _named(node.inputs)
            if node.inputs
            else listed(node.variables)
            if node.variables
            else "the predictors"
        )
        steps = _sentences(parts_at(record, node.parts))
        if sets[1:] or node.variables:
            joined = ", side by side" * bool(node.inputs[1:])
            yield (
                f"The feature set {_named([node.name])} {'was made from' if steps else 'was'} "
                f"{start}{joined}."
            )
        yield steps
    if finding_of(run, "telling-blanks") and not record.validation:
        yield (
            "Where blanks marked the outcome, the built-in steps and models replaced them by "
            "random real answers in training."
        )


def _results(record: Record, names: Sequence[str]) -> Iterator[str]:
    """Results of one table in the recipe share their sentences."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for node in (node for node in record.nodes if node.name in names):
        alike.setdefault(node.parts, []).append(node.name)
    inputs = {node.name: node.inputs for node in record.nodes}
    for paths, each in alike.items():
        members = [name for name in inputs[each[0]] if not name.endswith("/")]
        parts = [part for part in parts_at(record, paths) if part.kind != "decider"]
        combining = f", which combined {listed(members)}" * bool(members)
        yield f"For {listed(each)}{combining}: {_sentences(parts)}"


def models(run: Run) -> Iterator[str]:
    record = run.record
    own = [node.name for node in record.lineage(record.primary) if not node.name.endswith("/")]
    if record.validation:
        yield f"The saved model, {record.primary}, had been fitted in development as follows."
    elif len(record.models) == 1 or record.primary_named is None:
        yield f"The primary model was {record.primary}."
    elif record.primary_named:
        yield f"The recipe named {record.primary} as the primary model."
    else:
        yield (
            f"The recipe named no primary model, so its first, {record.primary}, is reported as "
            "such."
        )
    yield from _results(record, own)
    if chosen := (record.final or primary_of(run).fits[0]).description:
        where = "on all rows" if record.final else "in the first split"
        yield (
            "With the options that were chosen "
            f"{'in development' if record.validation else where}: {chosen}"
        )
    if others := [name for name in record.models if name not in own]:
        yield (
            f"There {'were' if others[1:] else 'was'} {len(others)} other "
            f"model{'s' * bool(others[1:])}."
        )
        yield from _results(record, others)
    if baselines := [each.description for each in record.baselines]:
        yield f"The baseline{'s were' if baselines[1:] else ' was'} {', and '.join(baselines)}."
    if is_saved(record):
        yield "Finally, the primary model was fitted on all rows and saved."


def is_saved(record: Record) -> bool:
    has_run = any(part.kind == "writer" and part.name == "model" for part in record.parts)
    is_refused = any(finding.code == "model-not-saved" for finding in record.findings)
    return has_run and not is_refused and record.protocol == "leak-free" and not record.validation


def _weighs_classes(options: object) -> bool:
    return isinstance(options, Mapping) and any(
        (key == "class_weight" and value is not None) or _weighs_classes(value)
        for key, value in options.items()
    )


def resampling(run: Run) -> Iterator[str]:
    record = run.record
    paths = {
        name: {path for node in record.lineage(name) for path in node.parts}
        for name in record.models
    }

    def users(part: Part) -> list[str]:
        return [name for name, own in paths.items() if part.path in own]

    resamplers = [part for part in record.parts if part.kind == "resampler"]
    for part in resamplers:
        if part.path.startswith("leaks."):
            yield f"The whole table was resampled by {part.name}, before it was split."
        elif record.validation and record.primary in users(part):
            yield f"In development, the training rows had been resampled by {part.name}."
        else:
            whose = f" of {listed(users(part))}" * bool(users(part))
            yield (
                f"The training rows{whose} were resampled by {part.name}, and the test rows were "
                "not."
            )
    yield "No resampling step was run." * (not resamplers and bool(record.nodes))
    for part in record.parts:
        if users(part) and _weighs_classes(part.options):
            yield f"The classes were weighted in {listed(users(part))}."
        elif users(part) and "class_weight" in part.searched:
            yield f"Class weights were among the options searched for {listed(users(part))}."
    if foreign := [
        p.name for p in record.parts if p.package != "diabfw" and users(p) and p.kind != "resampler"
    ]:
        yield (
            f"What {listed(dict.fromkeys(foreign))}, from another package, did within its own fit "
            "was not recorded."
        )


def risks(run: Run) -> Iterator[str]:
    record, rule = run.record, run.record.part(decision_path(run))
    yield (
        "The primary model gave a risk and a yes or no. Its threshold was "
        f"{threshold_in_words(run)}."
    )
    yield rule.description if rule and rule.package != "diabfw" else ""
    recalibrated = [
        name for name, model in record.models.items() if any(f.recalibrated for f in model.fits)
    ]
    if record.validation and record.primary in recalibrated:
        yield "Its risks had been recalibrated before it was saved."
        recalibrated.remove(record.primary)
    if recalibrated and (calibrator := record.part("calibration")):
        is_always = all(
            fit.recalibrated for name in recalibrated for fit in record.models[name].fits
        )
        yield (
            f"For {listed(recalibrated)}{', in some splits' * (not is_always)}, inside the "
            f"training rows: {calibrator.description}"
        )
    yield unlike_the_final_fit(run)
    final = cutoffs_of([record.final]) if record.final and not record.validation else ""
    if record.data.prevalence:
        shifted = "odds_factor" in primary_of(run).fits[0].correction and not record.validation
        also = ", and learned risks were corrected to it" * shifted
        yield (
            f"The metrics were weighted to a prevalence of {percent(record.data.prevalence)}{also}."
        )
    if record.recalibration:
        yield (
            "A copy of the model was then recalibrated on the validation cohort, and that "
            "correction was cross-validated there."
        )
    elif not record.validation:
        yield from (each.message for each in record.findings if each.code == "model-recalibrated")
    if final and final != cutoffs_of(primary_of(run).fits):
        yield f"In the model fitted on all rows, the same rule gives a cut-off of {final}."
