"""Carries out a page of the docs, in the current folder: python run_page.py PAGE

A block whose first line is a comment that names a file, such as `# study.toml`, is written to it.
Each `sh` block is run; a line that ends in `# stops` must exit with status 2.
"""

import os
import re
import subprocess
import sys
from pathlib import Path


def carry_out(page):
    """What the commands printed."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    printed = []
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        if named := re.fullmatch(r"# (\S+\.\w+)", block.partition("\n")[0]):
            Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(named[1]).write_text(block.partition("\n")[2], encoding="utf-8")
        elif language == "sh":
            for line in block.replace("\\\n", "").splitlines():
                done = subprocess.run(
                    ["bash", "-c", line],
                    capture_output=True,
                    text=True,
                    env=os.environ | {"PATH": path},
                )
                printed.append(done.stdout + done.stderr)
                assert done.returncode == 2 * line.endswith("# stops"), (
                    f"{line}\n{printed[-1][-3000:]}"
                )
    return "\n".join(printed)


if __name__ == "__main__":
    print(carry_out(Path(sys.argv[1]).read_text(encoding="utf-8")))
