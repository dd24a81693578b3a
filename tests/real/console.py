"""A running console on either store, its keys, and spans to send it."""

import itertools
import json
import os
import secrets
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import httpx

from servers import free_port, wait_for

Json = dict[str, Any]
SECOND = 10**9
READY = "the console is listening"
names = (f"name{number}" for number in itertools.count())


class Server:
    """A process that can be stopped and started again on the same port."""

    def __init__(self, command: Sequence[str], port: int, log: Path) -> None:
        self.command, self.url, self.log = list(command), f"http://127.0.0.1:{port}", log

    def start(self) -> None:
        with self.log.open("a") as log:
            self.child = subprocess.Popen(
                self.command, stdout=log, stderr=log, env={"PATH": os.environ["PATH"]}
            )
        wait_for(self.answers)

    def answers(self) -> bool:
        assert self.child.poll() is None, self.log.read_text()
        try:
            return bool(httpx.get(f"{self.url}/health"))
        except httpx.TransportError:
            return False

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


class ClickHouse(Server):
    def __init__(self, folder: Path) -> None:
        port, front = free_port(), Path(__file__).with_name("clickhouse_front.py")
        super().__init__([sys.executable, str(front), str(port), str(folder / "data")], port, folder / "log")

    def sql(self, query: str) -> str:
        response = httpx.post(self.url, content=query, timeout=120)
        assert response.is_success, response.text
        return response.text.strip()

    def config(self, database: str = "") -> str:
        return f"[console.clickhouse]\nurl = '{self.url}/{database or next(names)}'\n"


class Console(Server):
    """`spantap console` or, given an upstream, `spantap serve --console`."""

    def __init__(self, folder: Path, config: str = "", upstream: str = "") -> None:
        port, self.data, self.config = free_port(), folder / "data", folder / "spantap.toml"
        self.config.write_text(config)
        command = [os.environ["SPANTAP"], "console", "--listen", f"127.0.0.1:{port}"]
        if upstream:
            self.proxy = f"http://127.0.0.1:{free_port()}"
            command[1:3] = ["serve", "--upstream", upstream, "--console", "--console-listen"]
            command += ["--listen", self.proxy.removeprefix("http://")]
        super().__init__(
            [*command, "--data", str(self.data), "--config", str(self.config)], port, folder / "log"
        )

    def start(self) -> None:
        """It says where it is last of all, when any proxy listens too."""
        before = self.log.read_text().count(READY) if self.log.exists() else 0
        super().start()
        wait_for(lambda: self.log.read_text().count(READY) > before)

    def key_command(self, *arguments: str) -> str:
        command = [os.environ["SPANTAP"], "key", *arguments, "--data", str(self.data)]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def client(self, *role: str, workspace: str = "") -> "Client":
        """With a new key: by default, of a new workspace."""
        workspace = workspace or ("" if role else next(names))
        key = self.key_command("create", *(role or ["--workspace", workspace])).removesuffix("\n")
        return Client(self.url, key, workspace)


# More than the console lets send spans at once.
CONNECTIONS = httpx.Limits(max_connections=256, max_keepalive_connections=20)


class Client(httpx.Client):
    def __init__(self, url: str, key: str, workspace: str) -> None:
        super().__init__(base_url=url, headers={"x-api-key": key}, timeout=120, limits=CONNECTIONS)
        self.key, self.workspace, self.project = key, workspace, f"/api/projects/{workspace}"
        if workspace:
            self.headers["x-workspace-id"] = workspace

    def json(self, method: str, path: str, body: object = None) -> Any:
        response = self.request(method, path, json=body)
        assert response.is_success, f"{response.status_code} {response.text}"
        return response.json() if response.content else None

    def read(self, path: str, **parameters: Any) -> Any:
        return self.json("GET", str(httpx.URL(path, params=parameters)))

    def usage(self, route: str = "summary", **parameters: Any) -> Any:
        return self.read(f"/v1/telemetry/{route}", **parameters)

    def send_spans(self, *spans: Json) -> Json:
        return self.json("POST", "/api/v1/traces", {"spans": spans})


def span(
    attributes: Json, parent: Json | None = None, *, start: float = 0, seconds: float = 1, **more: Any
) -> Json:
    """In Dakora's JSON. By default it has just ended."""
    start_ns = round((start or time.time() - seconds) * 10**6) * 1000
    return {
        "trace_id": parent["trace_id"] if parent else secrets.token_hex(16),
        "span_id": secrets.token_hex(8),
        "parent_span_id": parent and parent["span_id"],
        "span_name": attributes.get("gen_ai.operation.name", "step"),
        "span_kind": "INTERNAL",
        "attributes": {
            name: json.dumps(it) if name.endswith("messages") else it for name, it in attributes.items()
        },
        "events": [],
        "start_time_ns": start_ns,
        "end_time_ns": start_ns + round(seconds * SECOND),
        "status_code": "OK",
        **more,
    }


def chat(tokens_in: int = 1000, tokens_out: int = 100, model: str = "gpt-4.1") -> Json:
    """The attributes of a call. `gpt-4.1` costs $2 and $8 a million tokens, so by default it is $0.0028."""
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": model,
        "gen_ai.usage.input_tokens": tokens_in,
        "gen_ai.usage.output_tokens": tokens_out,
    }
