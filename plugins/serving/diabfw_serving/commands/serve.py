"""`diabfw serve`."""

import socket
from pathlib import Path

import click

from diabfw import InputError, hookimpl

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
    "--token",
    envvar="DIABFW_TOKEN",
    show_envvar=True,
    help="The password that every request must carry.",
)
@click.option(
    "--allow-host",
    "names",
    metavar="NAME",
    multiple=True,
    help="A further name that clients reach it by.",
)
def serve(
    model_path: Path, host: str, port: int, token: str | None, names: tuple[str, ...]
) -> None:
    """Serve a model as a web form and a JSON API."""
    from diabfw_serving.web.guard import Guard, is_loopback

    if not is_loopback(host) and not token:
        fix = f"set DIABFW_TOKEN to a secret of {_SHORTEST_TOKEN} characters or more"
        raise InputError(f"--host {host} lets other machines in, so it needs a token; {fix}")
    if token is not None and len(token) < _SHORTEST_TOKEN:
        raise InputError(f"the token must have at least {_SHORTEST_TOKEN} characters")
    import uvicorn

    from diabfw_serving.model import load
    from diabfw_serving.web.app import create_app

    app = Guard(create_app(load(model_path)), host, names, token)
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
        limit_concurrency=512,
    )
    uvicorn.Server(config).run([listening])


@hookimpl
def diabfw_command() -> click.Command:
    return serve
