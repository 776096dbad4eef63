"""The route that answers each keystroke, without the cost of a Streamlit rerun."""

import json
from http import HTTPStatus

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from tokviz import TokvizError
from tokviz.ui.server import configuration, large_inputs, live

_MOST_BYTES = 8 * live.LONGEST


def answer(body: bytes) -> tuple[HTTPStatus, bytes]:
    """`body` is JSON: the page's `handle`, and what is `typed` in its inputs."""
    try:
        request = json.loads(body)
        setup, typed = live.find(request["handle"]), dict(request["typed"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return HTTPStatus.BAD_REQUEST, b""
    except live.GoneError:
        return HTTPStatus.GONE, b""
    if not all(isinstance(text, str) for text in typed.values()):
        return HTTPStatus.BAD_REQUEST, b""
    if sum(map(len, typed.values())) > live.LONGEST:
        return HTTPStatus.REQUEST_ENTITY_TOO_LARGE, b""
    if not setup.busy.acquire(blocking=False):
        return HTTPStatus.TOO_MANY_REQUESTS, b""
    try:
        with configuration.applied(), large_inputs.page_run():
            return HTTPStatus.OK, setup.scene(typed).to_bytes()
    except live.GoneError:
        return HTTPStatus.GONE, b""
    except TokvizError:  # the page's next run shows it
        return HTTPStatus.NO_CONTENT, b""
    finally:
        setup.busy.release()


async def _respond(request: Request) -> Response:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > _MOST_BYTES:
                return _response(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
    except ClientDisconnect:
        return _response(HTTPStatus.BAD_REQUEST)
    return _response(*await run_in_threadpool(answer, bytes(body)))


def _response(status: HTTPStatus, content: bytes = b"") -> Response:
    # The header tells our answers from those of a host that does not pass the route.
    headers = {"X-Tokviz": "live", "Cache-Control": "no-store"}
    return Response(content, status, headers, "application/octet-stream")


# Custom routes ignore server.baseUrlPath, so this one matches under any path.
ROUTE = Route("/{base:path}tokviz-live", _respond, methods=["POST"])
