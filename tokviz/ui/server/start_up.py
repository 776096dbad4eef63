"""What the server does before its first visitor comes."""

import pkgutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib import import_module

from tokviz import TokvizError, settings, tokenize
from tokviz.sources.background import in_background
from tokviz.ui import screens
from tokviz.ui.server import cache, configuration, live, loading, process


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    with suppress(TokvizError), configuration.applied():
        process.tune()
    live.ROUTE_IS_UP.set()
    for module in pkgutil.walk_packages(screens.__path__, f"{screens.__name__}."):
        import_module(module.name)
    in_background(_load_the_default)
    yield


def _load_the_default() -> None:
    with suppress(TokvizError), configuration.applied():  # a visitor's page shows any error
        default = loading.Selection(settings.default_tokenizer())
        tokenize(cache.tokenizer(*loading.recipe(default)), "Warm up.")
