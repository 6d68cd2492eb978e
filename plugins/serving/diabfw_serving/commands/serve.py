"""`diabfw serve`."""

import os
import socket
from pathlib import Path
from typing import TextIO

import click

from diabfw import InputError, hookimpl
from diabfw_serving.commands.options import trust_option

_SHORTEST_TOKEN = 16


@click.command()
@click.argument("model_path", type=Path, metavar="MODEL")
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Any other than loopback needs a token."
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0 picks a free one.",
)
@click.option(
    "--token-file",
    type=click.File(encoding="utf-8-sig", errors="replace"),
    metavar="FILE",
    help="Holds the password that every request must carry. [default: DIABFW_TOKEN]",
)
@click.option("--token", hidden=True)
@click.option(
    "--allow-host",
    "names",
    metavar="NAME",
    multiple=True,
    help="A further name that clients reach it by.",
)
@trust_option
def serve(
    model_path: Path,
    host: str,
    port: int,
    token_file: TextIO | None,
    token: str | None,
    names: tuple[str, ...],
    trust: bool,
) -> None:
    """Serve a model as a web form and a JSON API."""
    from diabfw_serving.web.guard import Guard, is_loopback

    fix = f"put a secret of {_SHORTEST_TOKEN} characters or more in DIABFW_TOKEN or --token-file"
    if token is not None:
        raise InputError(f"anyone on this machine can read a token in a command; {fix}")
    token = token_file.read(10_000) if token_file else os.environ.get("DIABFW_TOKEN")
    if token is None and not is_loopback(host):
        raise InputError(f"--host {host} lets other machines in, so it needs a token; {fix}")
    if token is not None and len(token := token.strip()) < _SHORTEST_TOKEN:
        raise InputError(f"the token is blank or too short; {fix}")
    import uvicorn

    from diabfw_serving.model import load
    from diabfw_serving.web.app import create_app
    from diabfw_serving.web.connections import Impatient

    app = Guard(create_app(load(model_path, trust=trust)), host, names, token)
    try:
        listening = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}, port {port}: {error.strerror}; try another --port"
        ) from None
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    click.echo(
        f"Serving on http://{f'[{host}]' if ':' in host else host}:{listening.getsockname()[1]}",
        err=True,
    )
    # No access log: an address may hold a patient's values.
    config = uvicorn.Config(
        app,
        log_level="error",
        access_log=False,
        server_header=False,
        lifespan="off",
        ws="none",
        http=Impatient,
        timeout_graceful_shutdown=5,
    )
    uvicorn.Server(config).run([listening])


@hookimpl
def diabfw_command() -> click.Command:
    return serve
