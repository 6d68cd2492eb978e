"""The checks that every component must pass: `diabfw plugins check`, and helpers for pytest."""

import contextlib
import tempfile
from pathlib import Path
from typing import Any, Literal

import attrs

import diabfw
from diabfw_kit.conformance.checks import CHECKS
from diabfw_kit.conformance.trials import NotApplicableError, Trial


@attrs.frozen
class Result:
    check: str
    status: Literal["ok", "skipped", "FAILED"]
    why: str = ""

    def __str__(self) -> str:
        return f"{self.status:7} {self.check}{': ' if self.why else ''}{self.why}"


def run_checks(kind: str, name: str, /, **options: Any) -> list[Result]:
    """Check an installed component, with its example's options unless others are given."""
    named = (e for e in diabfw.entries(kind) if name in (e.name, f"{e.package}:{e.name}"))
    options = options or next((dict(entry.load().example) for entry in named), {})
    trial = Trial(kind, name, options, diabfw.component(kind, name, **options))
    results = []
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for label, (kinds, check) in CHECKS.items():
            if kind not in kinds:
                continue
            try:
                check(trial)
            except NotApplicableError as reason:
                results.append(Result(label, "skipped", str(reason)))
            except Exception as error:
                cause = (
                    str(error)
                    if isinstance(error, AssertionError)
                    else f"{type(error).__name__}: {error}"
                )
                results.append(Result(label, "FAILED", cause))
            else:
                results.append(Result(label, "ok"))
        strays = ", ".join(sorted(path.name for path in Path().iterdir()))
        results.append(Result("no stray files", "FAILED" if strays else "ok", strays))
    return results


def assert_conforms(kind: str, name: str, /, **options: object) -> None:
    """Run the conformance suite, and raise `AssertionError` with each failure.

    >>> from diabfw_kit.conformance import assert_conforms
    >>> assert_conforms("classifier", "logistic", C=0.5)
    """
    failed = [
        str(result) for result in run_checks(kind, name, **options) if result.status == "FAILED"
    ]
    if failed:
        raise AssertionError("\n".join([f"{name} does not conform:", *failed]))
