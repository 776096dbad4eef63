"""A proxy on loopback that delays all traffic, as a distant server does."""

import asyncio
import threading
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


async def _relay(reader, writer, seconds):
    """Each chunk is late by `seconds`. The delays overlap, so the bandwidth stays the same."""
    clock, chunks = asyncio.get_running_loop().time, asyncio.Queue()

    async def receive():
        with suppress(OSError):
            while data := await reader.read(2**16):
                chunks.put_nowait((clock() + seconds, data))
        chunks.put_nowait(None)

    async def send():
        while chunk := await chunks.get():
            due, data = chunk
            await asyncio.sleep(due - clock())
            if not writer.is_closing():
                writer.write(data)

    try:
        await asyncio.gather(receive(), send())
    finally:
        writer.close()


@contextmanager
def delayed(url, seconds=0.1):
    """Yields an address that reaches `url` with a delay in each direction."""
    started = Future()

    async def connect(from_browser, to_browser):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
        with suppress(asyncio.CancelledError):
            await asyncio.gather(
                _relay(from_browser, to_server, seconds), _relay(from_server, to_browser, seconds)
            )

    async def serve():
        proxy, stop = await asyncio.start_server(connect, "127.0.0.1", 0), asyncio.Event()
        started.set_result((proxy.sockets[0].getsockname()[1], asyncio.get_running_loop(), stop))
        await stop.wait()
        proxy.close()

    thread = threading.Thread(target=asyncio.run, args=[serve()], daemon=True)
    thread.start()
    port, loop, stop = started.result(timeout=30)
    try:
        yield f"http://127.0.0.1:{port}"
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join()
