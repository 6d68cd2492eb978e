"""Times whole processes, and prints Markdown tables."""

import contextlib
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
DIABFW = str(Path(sys.executable).with_name("diabfw"))
QUICK = ("--metrics-only", "--no-cache")


@dataclass
class Timed:
    seconds: float
    gigabytes: float
    output: str

    @property
    def json(self):
        return json.loads(self.output.splitlines()[-1])


def timed(*command, **environment):
    # Some machines pin OpenBLAS to an old kernel; here every contender gets the one for its CPU.
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=errors, env=inherited | environment
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0), errors.seek(0)
        if process.returncode:
            sys.exit(f"{command} failed:\n{errors.read()[-3000:]}")
        return Timed(seconds, usage.ru_maxrss / 1e6, output.read())


def peer(environment, script, *arguments, **variables):
    """Run a script of peers/ in the Python that `make peers` installed for it."""
    python = os.environ.get(
        f"PEER_{environment.upper()}", HERE.parent / f".venv-{environment}/bin/python"
    )
    return timed(python, HERE / "peers" / script, *arguments, **variables)


def run(recipe, *options, out="out"):
    """`diabfw run`, and its results.json."""
    took = timed(DIABFW, "run", recipe, *options, f"--out={out}", "--overwrite")
    return took, json.loads(Path(out, "results.json").read_text())


@contextlib.contextmanager
def scratch():
    print(
        f"{platform.platform(terse=True)}, Python {platform.python_version()}, "
        f"{len(os.sched_getaffinity(0))} cores\n"
    )
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["DIABFW_CACHE"] = folder
        yield


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells):
    shown = [f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells]
    print(f"| {' | '.join(shown)} |", flush=True)
