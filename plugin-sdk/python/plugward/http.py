"""Requests to the hosts that the manifest lists in `permissions.net`."""

from dataclasses import dataclass
from json import dumps, loads
from typing import Any

from wit_world.imports import http

from ._errors import checked


@dataclass
class Response:
    """A server's answer."""

    status: int
    headers: dict[str, str]
    """By lower-case name."""
    body: bytes

    @property
    def ok(self) -> bool:
        """Whether the status is 2xx."""
        return 200 <= self.status < 300

    def text(self) -> str:
        """The body as UTF-8."""
        return self.body.decode(errors="replace")

    def json(self) -> Any:
        """The body as JSON."""
        return loads(self.body)


@checked
def send(
    method: str, url: str, *, headers: dict[str, str] | None = None, body: bytes | str = b"", json: Any = None
) -> Response:
    """Sends a request and follows redirects. No status makes it raise."""
    if json is not None:
        body, headers = dumps(json, separators=(",", ":")), {"content-type": "application/json", **(headers or {})}
    content = body.encode() if isinstance(body, str) else body
    response = http.send(http.Request(method, url, list((headers or {}).items()), content))
    return Response(response.status, dict(response.headers), response.body)
