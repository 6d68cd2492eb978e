"""What every request passes first: its Host header, its token and its size."""

import base64
import contextlib
import hashlib
import hmac
import ipaddress
import logging
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from diabfw_serving.web.pages import SCRIPT, TEMPLATES

LARGEST_REQUEST_BYTES = 2_000_000
_SCRIPT_HASH = base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; "
        f"frame-ancestors 'none'; script-src 'sha256-{_SCRIPT_HASH}'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host)
    return None


def is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := _address(host)) and address.is_loopback)


class Guard:
    def __init__(self, app: ASGIApp, host: str, names: Collection[str], token: str | None) -> None:
        self._app = app
        self._names = {name.lower() for name in (host, *names)}
        self._is_local = is_loopback(host)
        self._token = token

    def _host_is_ours(self, header: str) -> bool:
        """A page elsewhere can point its own name at this machine, but not a bare address."""
        try:
            host = urlsplit(f"//{header}").hostname or ""
        except ValueError:
            return False
        return (
            host in self._names
            or is_loopback(host)
            or (not self._is_local and bool(_address(host)))
        )

    def _is_authorised(self, header: str) -> bool:
        """A program sends the token as a bearer; a browser, as the password."""
        scheme, _, given = header.partition(" ")
        secret = given.encode("latin-1")
        if scheme.lower() == "basic":
            with contextlib.suppress(ValueError):
                secret = base64.b64decode(given).partition(b":")[2]
        return self._token is None or hmac.compare_digest(secret, self._token.encode())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        async def refuse(status: int, why: str, extra: dict[str, str] | None = None) -> None:
            response: Response = JSONResponse({"detail": why}, status, extra)
            if "text/html" in headers.get("accept", ""):
                page = TEMPLATES.get_template("refusal.html").render(why=why)
                response = HTMLResponse(page, status, extra)
            await response(scope, receive, send_with_headers)

        headers = Headers(scope=scope)
        if not self._host_is_ours(headers.get("host", "")):
            return await refuse(400, "unknown Host; start the server with --allow-host NAME")
        if not self._is_authorised(headers.get("authorization", "")):
            return await refuse(
                401,
                "this server needs its token; in a browser, reload and give it as the password",
                {"WWW-Authenticate": 'Basic realm="diabfw"'},
            )
        body, more = bytearray(), int(headers.get("content-length", 0)) <= LARGEST_REQUEST_BYTES
        too_large = not more
        while more and not too_large:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            more, too_large = message.get("more_body", False), len(body) > LARGEST_REQUEST_BYTES
        if too_large:
            return await refuse(
                413, f"a request may have {LARGEST_REQUEST_BYTES:,} bytes; send smaller batches"
            )

        async def replay() -> Message:
            return {"type": "http.request", "body": bytes(body)}

        try:
            await self._app(scope, replay, send_with_headers)
        except Exception as error:  # Its message and traceback might quote a patient's values.
            logging.getLogger("diabfw").error("A request failed with %s", type(error).__name__)
        return None
