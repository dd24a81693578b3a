"""Starting and stopping servers on loopback."""

import itertools
import os
import socket
import subprocess
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import TypeVar

TOOLS = Path(__file__).resolve().parents[2] / ".tools"
T = TypeVar("T")
# Test runs that overlap start at different places.
PORTS = itertools.count(10000 + os.getpid() % 97 * 200)


def wait_for(probe: Callable[[], T | None], seconds: float = 120) -> T:
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return found


def free_port() -> int:
    """One below those that the system hands out, which it could give to another socket at any moment."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", next(PORTS))) as listener:
            return listener.getsockname()[1]


def get(url: str) -> str:
    with urllib.request.urlopen(url, timeout=60) as response:
        return response.read().decode()


@contextmanager
def process(command: list[str], port: int, variables: dict[str, str] | None = None) -> Iterator[None]:
    """Runs a command, from when it listens on the port."""
    child = subprocess.Popen(command, env={"PATH": os.environ["PATH"], **(variables or {})})

    def is_listening() -> bool:
        assert child.poll() is None, f"{command[0]} exited"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_for(is_listening)
        yield
    finally:
        child.terminate()
        child.wait(60)


@contextmanager
def spantap(upstream: str, variables: dict[str, str], *arguments: str, config: str = "") -> Iterator[str]:
    """Runs `spantap serve`, which flushes as it stops, and gives its URL."""
    port = free_port()
    command = [os.environ["SPANTAP"], "serve", "--listen", f"127.0.0.1:{port}", "--upstream", upstream]
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as file:
        print(config, file=file, flush=True)
        with process([*command, "--config", file.name, *arguments], port, variables):
            yield f"http://127.0.0.1:{port}"


class Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def body(self) -> bytes:
        return self.rfile.read(int(self.headers["content-length"]))

    def begin(self, status: int, content_type: str) -> None:
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.end_headers()

    def log_message(self, format: str, *arguments: object) -> None:
        pass


@contextmanager
def http_server(handler: type[Handler]) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
