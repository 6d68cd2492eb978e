"""How a run's figures were estimated, in the words that its page and its saved model share."""

from diabfw import Record


def _of_the_splitter(record: Record) -> str:
    part, splits = record.part("evaluation"), record.splits
    if part is None or part.package != "diabfw":
        count = f"{len(splits)} split{'s' * (len(splits) > 1)}"
        return f"{count} of the splitter {part.name}" if part else count
    options, crossed = part.options, f"{part.options.get('folds')}-fold cross-validation"
    repeats = len({split.repeat for split in splits})
    repeated = f", repeated {repeats} times" * (repeats > 1)
    if part.name == "bootstrap" and record.models[record.primary].note:
        return f"{crossed}, since the bootstrap understated its optimism"
    if part.name == "bootstrap":
        return f"the bootstrap, corrected for optimism over {options['resamples']} resamples"
    if part.name == "by_column":
        return f"holding out each of the {len(splits)} values of {options['column']} in turn"
    if part.name == "temporal":
        named = [split.period for split in splits if split.period]
        periods = ", ".join(
            named[:1]
            + [f"and {len(named) - 1} later period{'s' * bool(named[2:])}"] * bool(named[1:])
        )
        return (
            f"training on earlier rows and testing on later ones ({periods or options['column']})"
        )
    return ("a random split" if part.name == "holdout" else crossed) + repeated


def evaluation_in_words(record: Record) -> str:
    """To follow the word "by"."""
    return record.validation.label if record.validation else _of_the_splitter(record)
