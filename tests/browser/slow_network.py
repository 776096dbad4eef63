"""A proxy on loopback that delays all traffic, as a distant server does."""

import asyncio
import threading
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from urllib.parse import urlsplit


class Address(str):
    """While it `is_cut`, every connection is closed at once."""

    is_cut = False
    close_all = None

    @contextmanager
    def cut(self):
        self.is_cut = True
        self.close_all()
        try:
            yield
        finally:
            self.is_cut = False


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
    started, writers = Future(), set()

    async def connect(from_browser, to_browser):
        with closing(to_browser), suppress(OSError, asyncio.CancelledError):
            if address.is_cut:
                return
            from_server, to_server = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
            writers.update([to_browser, to_server])
            await asyncio.gather(
                _relay(from_browser, to_server, seconds), _relay(from_server, to_browser, seconds)
            )

    def close_all():
        while writers:
            writers.pop().transport.abort()

    async def serve():
        proxy, stop = await asyncio.start_server(connect, "127.0.0.1", 0), asyncio.Event()
        started.set_result((proxy.sockets[0].getsockname()[1], asyncio.get_running_loop(), stop))
        await stop.wait()
        proxy.close()

    thread = threading.Thread(target=asyncio.run, args=[serve()], daemon=True)
    thread.start()
    port, loop, stop = started.result(timeout=30)
    address = Address(f"http://127.0.0.1:{port}")
    address.close_all = lambda: loop.call_soon_threadsafe(close_all)
    try:
        yield address
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join()
