"""Closes connections that send no whole request, so that they cannot lock anybody out."""

import asyncio
from typing import Any, ClassVar

from uvicorn.protocols.http.h11_impl import H11Protocol

SECONDS_FOR_A_REQUEST = 20
MOST_CONNECTIONS = 200  # A Mac lets a process open 256 files.


class Impatient(H11Protocol):
    _timers: ClassVar[dict[Impatient, asyncio.TimerHandle]] = {}
    """Of every connection, the one that has waited longest first."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._wait()
        if len(self._timers) > MOST_CONNECTIONS:
            next(each for each in self._timers if each._is_waiting())._give_up()

    def on_response_complete(self) -> None:
        self._wait()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def _is_waiting(self) -> bool:
        return self.cycle is None or self.cycle.response_complete or self.cycle.more_body

    def _wait(self) -> None:
        self._stop_waiting()
        self._timers[self] = self.loop.call_later(SECONDS_FOR_A_REQUEST, self._give_up)

    def _stop_waiting(self) -> None:
        if timer := self._timers.pop(self, None):
            timer.cancel()

    def _give_up(self) -> None:
        if self._is_waiting():
            self._stop_waiting()
            self.transport.abort()

    def shutdown(self) -> None:
        is_half_sent = self.cycle and self.cycle.more_body and not self.cycle.response_complete
        return self.transport.abort() if is_half_sent else super().shutdown()
