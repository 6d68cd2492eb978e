"""Puts a folder of `diabfw reproduce` into the docs and the README: publish_papers.py FOLDER"""

import re
import shutil
import sys
from pathlib import Path

ROOT, FOLDER = Path(__file__).parents[1], Path(sys.argv[1])

shutil.copytree(FOLDER / "papers", ROOT / "docs/papers", dirs_exist_ok=True)
summary = (FOLDER / "summary.md").read_text(encoding="utf-8").replace("](papers/", "](docs/papers/")
readme = (ROOT / "README.md").read_text(encoding="utf-8")
between_marks = r"(?s)(?<=<!-- From `make papers`\. -->\n).*?(?=<!-- To here\. -->)"
(ROOT / "README.md").write_text(re.sub(between_marks, lambda _: f"\n{summary}\n", readme), "utf-8")
