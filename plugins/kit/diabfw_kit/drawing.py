"""The class of every figure. Importing it imports Matplotlib."""

import io
from typing import Any

from matplotlib.figure import Figure


class Drawing(Figure):
    def _repr_png_(self) -> tuple[bytes, dict[str, Any]]:
        """A notebook shows it even where pyplot has never been imported."""
        self.savefig(image := io.BytesIO(), format="png", dpi=200)
        return image.getvalue(), {"width": round(100 * self.get_figwidth())}
