"""The routes. Nothing that a request holds outlives it."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import parse_qsl

import attrs
import jinja2
import pyarrow as pa
from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, ConfigDict, Field

from diabfw import InputError
from diabfw_kit.tables.raw import RawTable
from diabfw_kit.tables.words import squash
from diabfw_serving.model import SavedModel
from diabfw_serving.web.form import description_of, fields_of

LARGEST_BATCH = 10_000
LARGEST_EXPLAINED_BATCH = 200

Patient = dict[str, bool | int | float | str | None]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    units: dict[str, str] = Field(
        {}, description="The unit of any variable that is not in the model's."
    )
    explain: bool = Field(False, description="Add the main reasons.")


class One(Options):
    patient: Patient = Field(description="Every variable, by name; null where it is unknown.")


class Batch(Options):
    patients: list[Patient] = Field(min_length=1, max_length=LARGEST_BATCH)


class Reason(BaseModel):
    variable: str
    value: str
    change: float = Field(description="In risk, against an average patient.")


class Result(BaseModel):
    risk: float | None = Field(description="null where the patient cannot be scored safely.")
    decision: bool | None
    problem: str | None
    reasons: list[Reason] | None = None


class Results(BaseModel):
    results: list[Result]


def _table(model: SavedModel, patients: Sequence[Mapping[str, object]]) -> RawTable:
    """Only the model's variables are read, under their own names."""
    names = {squash(header): model.intake.named(header) for header in model.intake.headers()}
    rows = [
        {names[key]: value for name, value in patient.items() if (key := squash(name)) in names}
        for patient in patients
    ]
    given = dict.fromkeys(name for row in rows for name in row)
    for number, row in enumerate(rows, 1):
        if lacking := [name for name in given if name not in row]:
            raise InputError(
                f"patient {number} has no {lacking[0]!r}; give null where it is unknown"
            )
    try:
        columns = {
            name: pa.array(["" if row[name] is None else str(row[name]) for row in rows])
            for name in given
        }
    except UnicodeError:
        raise InputError("a value is not valid text") from None
    return RawTable("the request", columns, len(rows), lambda row: f"patient {row + 1}")


def _results(
    model: SavedModel,
    patients: Sequence[Mapping[str, object]],
    options: Options,
    decimal: str | None = ".",
) -> list[Result]:
    if options.explain and len(patients) > LARGEST_EXPLAINED_BATCH:
        raise InputError(f"explain takes at most {LARGEST_EXPLAINED_BATCH} patients at once")
    # A request is in the model's units, even for a variable whose column in training was not.
    units = {
        name: each.unit
        for name, each in model.intake.variables.items()
        if each.column_unit and each.unit
    }
    units |= {model.intake.named(name): unit for name, unit in options.units.items()}
    scored = model.score(_table(model, patients), units, explain=options.explain, decimal=decimal)
    return [
        Result(
            risk=None if problem else scored.risk[row],
            decision=None if problem else bool(scored.decision[row]),
            problem=problem.partition(" (--unit")[0] or None,
            reasons=None
            if scored.reasons is None
            else [Reason(**attrs.asdict(each)) for each in scored.reasons[row]],
        )
        for row, problem in enumerate(scored.problems())
    ]


def create_app(model: SavedModel) -> FastAPI:
    fields, description = fields_of(model), description_of(model)
    listed = "; ".join(f"{f.name} ({', '.join(f.choices) or f.hint or f.kind})" for f in fields)
    # FastAPI's own documentation pages load scripts from elsewhere.
    app = FastAPI(
        title=model.about.title,
        description=f"{description['disclaimer']} Variables: {listed}.",
        docs_url=None,
        redoc_url=None,
    )
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("diabfw_serving.web"), autoescape=True, trim_blocks=True
    )
    page = templates.get_template("form.html")

    @app.exception_handler(InputError)
    async def refuse(_request: Request, error: InputError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 422)

    @app.exception_handler(RequestValidationError)
    async def refuse_shape(_request: Request, error: RequestValidationError) -> JSONResponse:
        faults = [
            f"{'.'.join(map(str, each['loc']))!a}: {each['msg']}" for each in error.errors()[:8]
        ]
        return JSONResponse({"detail": "; ".join(faults)}, 422)

    @app.get("/api/model")
    async def describe() -> dict[str, Any]:
        """The model's variables, its threshold, whom it was built on and how well it did."""
        return description

    @app.post(
        "/api/predict",
        responses={422: {"description": "The request, or its one patient, is refused."}},
    )
    async def predict(body: One | Batch) -> Result | Results:
        """Score one patient, or a batch. In a batch, a refused patient has a `problem` and no
        risk."""
        if isinstance(body, Batch):
            return Results(results=await run_in_threadpool(_results, model, body.patients, body))
        (result,) = _results(model, [body.patient], body)
        if result.problem:
            raise InputError(result.problem)
        return result

    @app.get("/", include_in_schema=False)
    async def blank_form() -> HTMLResponse:
        return HTMLResponse(page.render(about=description, fields=fields, given={}))

    @app.post("/", include_in_schema=False)
    async def filled_form(request: Request) -> HTMLResponse:
        given = dict(parse_qsl((await request.body()).decode("latin-1")))
        patient = {field.name: given.get(f"value{n}", "") for n, field in enumerate(fields)}
        # The preselected unit is no declaration: a value that looks like another is still refused.
        units = {
            f.name: unit
            for n, f in enumerate(fields)
            if (unit := given.get(f"unit{n}")) in f.units[1:] and unit
        }
        typed = "".join(
            value
            for field, value in zip(fields, patient.values(), strict=True)
            if not field.choices
        )
        try:
            (result,) = _results(
                model,
                [patient],
                Options(units=units, explain=True),
                "," if "," in typed and "." not in typed else ".",
            )
        except InputError as error:
            result = Result(risk=None, decision=None, problem=str(error))
        return HTMLResponse(
            page.render(about=description, fields=fields, given=given, result=result)
        )

    return app
