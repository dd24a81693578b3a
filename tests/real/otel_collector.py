"""A real OpenTelemetry Collector, which passes on as JSON all that it accepts."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from servers import TOOLS, Handler, free_port, http_server, process

Json = dict[str, Any]


def plain(value: Json) -> Any:
    [(kind, inner)] = value.items()
    if kind == "arrayValue":
        return [plain(item) for item in inner["values"]]
    if kind == "kvlistValue":
        return {pair["key"]: plain(pair["value"]) for pair in inner["values"]}
    return int(inner) if kind == "intValue" else inner


def attributes(owner: Json) -> Json:
    return {pair["key"]: plain(pair["value"]) for pair in owner.get("attributes", [])}


@dataclass
class Collector:
    http: str
    grpc: str
    requests: list[Json] = field(default_factory=list)

    def records(self, signal: str, name: str) -> list[Json]:
        resources = [
            resource for request in self.requests for resource in request.get(f"resource{signal}", [])
        ]
        return [
            record for resource in resources for scope in resource[f"scope{signal}"] for record in scope[name]
        ]

    def spans(self) -> list[Json]:
        return self.records("Spans", "spans")

    def logs(self) -> list[Json]:
        return self.records("Logs", "logRecords")

    def points(self, name: str) -> list[Json]:
        """The latest data points of a metric."""
        metric = [metric for metric in self.records("Metrics", "metrics") if metric["name"] == name][-1]
        return (metric.get("sum") or metric["histogram"])["dataPoints"]


@contextmanager
def collector(tls: dict[str, str] | None = None) -> Iterator[Collector]:
    """Runs a Collector, with these TLS settings on both of its ports."""
    http, grpc = free_port(), free_port()
    scheme = "https" if tls else "http"
    running = Collector(f"{scheme}://127.0.0.1:{http}", f"{scheme}://127.0.0.1:{grpc}")

    class Receiver(Handler):
        def do_POST(self) -> None:
            running.requests.append(json.loads(self.body()))
            self.begin(200, "application/json")

    with http_server(Receiver) as url:
        protocols = {
            name: {"endpoint": f"127.0.0.1:{port}", **({"tls": tls} if tls else {})}
            for name, port in [("http", http), ("grpc", grpc)]
        }
        # With no queue, what the Collector has accepted it has also passed on.
        exporter = {
            "endpoint": url,
            "encoding": "json",
            "compression": "none",
            "sending_queue": {"enabled": False},
        }
        pipeline = {"receivers": ["otlp"], "exporters": ["otlp_http"]}
        config = {
            "receivers": {"otlp": {"protocols": protocols}},
            "exporters": {"otlp_http": exporter},
            "service": {
                "telemetry": {"metrics": {"level": "none"}, "logs": {"level": "warn"}},
                "pipelines": dict.fromkeys(["traces", "metrics", "logs"], pipeline),
            },
        }
        with process(
            [str(TOOLS / "bin/otelcol"), "--config=env:CONFIG"], http, {"CONFIG": json.dumps(config)}
        ):
            yield running
