"""Which server is at an address, and which of its models is meant."""

from contextlib import suppress
from typing import Any

from tokviz.checks.server.connection import Connection, RefusedError, checked
from tokviz.checks.server.llama_server import LlamaServer
from tokviz.checks.server.ollama import Ollama
from tokviz.checks.server.server import Server
from tokviz.checks.server.vllm import Vllm
from tokviz.errors import TokvizError
from tokviz.reader import for_reader
from tokviz.wording import listing, quote

_BY_OWNER = {
    "llamacpp": (LlamaServer, "/props", "build_info"),
    "vllm": (Vllm, "/version", "version"),
}


def server_at(connection: Connection, model: str | None) -> Server:
    try:
        owners = connection.ask("/v1/models", None, _owners)
    except RefusedError as error:
        raise TokvizError(f"No model server was found. {error} Give one's address.") from error
    model = _chosen(list(owners), model, connection.url)
    if owners[model] in _BY_OWNER:
        kind, route, key = _BY_OWNER[owners[model]]
        return kind(connection, model, _version(connection, route, key))
    if version := _version(connection, "/api/version", "version"):
        with suppress(RefusedError):  # other servers have that route too
            return Ollama(connection, model, version)
    return Server(connection, model)


def _owners(answer: Any) -> dict[str, str]:
    return {checked(entry["id"], str): str(entry.get("owned_by")) for entry in answer["data"] or []}


def _version(connection: Connection, route: str, key: str) -> str:
    with suppress(RefusedError):
        return connection.ask(route, None, lambda it: checked(it[key], str))
    return ""


def _chosen(names: list[str], model: str | None, url: str) -> str:
    if not names:
        raise TokvizError(f"{url} has no model. Load one there first.")
    if model is None and not names[1:]:
        return names[0]
    if found := [name for name in names if name in (model, f"{model}:latest")]:
        return found[0]
    problem = "has several models" if model is None else f"has no model {quote(model, 80)}"
    listed = listing((quote(name, 80) for name in names), 30)
    how = for_reader(python="as model=", command="with --model", page="under “Its model”")
    raise TokvizError(f"{url} {problem}. Choose one, {how}, among {listed}.")
