"""Real servers on loopback, and a model that is just large enough for them to run."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import gguf
import httpx2
import numpy as np
import pytest

from tests.sources.gguf.writing import of_demo

_WIDTH = 32


def runnable(path, **changes):
    """`demo` with one layer of random weights."""
    random = np.random.default_rng(0)

    def add_a_layer(writer):
        writer.add_context_length(2048)
        writer.add_embedding_length(_WIDTH)
        writer.add_block_count(1)
        writer.add_feed_forward_length(_WIDTH)
        writer.add_head_count(1)
        writer.add_head_count_kv(1)
        writer.add_layer_norm_rms_eps(1e-5)
        writer.add_file_type(gguf.LlamaFileType.ALL_F32)
        for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
            writer.add_tensor(f"{name}.weight", np.ones(_WIDTH, np.float32))
        for name in ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]:
            table = random.normal(0, 0.02, (_WIDTH, _WIDTH)).astype(np.float32)
            writer.add_tensor(f"blk.0.{name}.weight", table)

    rows = random.normal(0, 0.02, (1280, _WIDTH)).astype(np.float32)
    return of_demo(path, rows, more=add_a_layer, **changes)


def program(name):
    """CI installs Ollama, and is too small for llama.cpp."""
    if not (found := shutil.which(name)):
        is_needed = os.environ.get("CI") and name == "ollama"
        (pytest.fail if is_needed else pytest.skip)(f"{name} is not on the PATH")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def _running(command, url, ready, environment=None):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, env=environment, **quiet)
    try:
        for _ in range(1200):
            assert process.poll() is None, "the server stopped"
            with suppress(httpx2.TransportError):
                if httpx2.get(url + ready, trust_env=False).is_success:
                    break
            time.sleep(0.05)
        yield url
    finally:
        process.terminate()
        process.wait()


def llama_server(file, *flags):
    port = free_port()
    command = [program("llama-server"), "-m", file, "--host", "127.0.0.1", "--port", str(port)]
    quick = ["--offline", "--no-warmup", "-t", "1", "-np", "1"]
    return _running([*command, *quick, *flags], f"http://127.0.0.1:{port}", "/health")


class Ollama:
    def __init__(self, home):
        self.home, self.url = home, f"http://127.0.0.1:{free_port()}"
        self._environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "OLLAMA_HOST": self.url,
            "OLLAMA_NO_CLOUD": "1",
        }

    def running(self):
        return _running([program("ollama"), "serve"], self.url, "/api/version", self._environment)

    def create(self, name, file, lines=""):
        (modelfile := self.home / "Modelfile").write_text(
            f"FROM {json.dumps(str(file))}\n{lines}\n"
        )
        command = [program("ollama"), "create", name, "-f", modelfile]
        subprocess.run(command, env=self._environment, check=True, capture_output=True)
        return name
