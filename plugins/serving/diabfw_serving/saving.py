"""A recipe's `[saving]` table."""

import attrs

from diabfw import option


@attrs.frozen
class Saving:
    """What model.diabfw may hold."""

    rows: bool = option("Save a model even if it holds training rows, as `knn` does.", False)
