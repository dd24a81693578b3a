"""`spantap demo` leaves a signed-in link to a console full of samples, and then nothing."""

import os
import re
import signal
import subprocess
import time
from datetime import datetime
from pathlib import Path
from typing import ClassVar

import httpx

from console import Client
from servers import Handler, http_server, wait_for

LINK = re.compile(r"(\d+) sample calls.*?(http://127\.0\.0\.1:\d+)/#key=(\w+)&workspace=sample\n", re.DOTALL)


class Collector(Handler):
    paths: ClassVar[list[str]] = []

    def do_POST(self) -> None:
        self.paths.append(self.path)
        self.begin(200, "application/json")


def start(folder: Path, **variables: str) -> subprocess.Popen[str]:
    environment = {"TMPDIR": str(folder), **variables}
    return subprocess.Popen(
        [os.environ["SPANTAP"], "demo"], env=environment, stdout=subprocess.PIPE, text=True
    )


def read_until(demo: subprocess.Popen[str], text: str) -> str:
    assert demo.stdout
    read = ""
    while text not in read:
        line = demo.stdout.readline()
        assert line, read
        read += line
    return read


def check_week(client: Client) -> None:
    summary = client.usage()
    assert all(summary[name] > 0 for name in ["errors", "estimated", "unpriced", "cache_read_tokens"])
    assert summary["p95_first_token_ms"] > 0 and summary["faults"] == summary["missing"] == 0
    assert {score["name"] for score in summary["scores"]} == {"helpfulness", "groundedness", "task_success"}
    for by in ["provider", "model", "app", "user", "session", "agent", "prompt", "environment"]:
        assert len([row for row in client.usage("attribution", group_by=by)["rows"] if row["key"]]) > 1, by
    unpriced = client.usage("top-models", gap="unpriced")["rows"]
    assert [row["key"] for row in unpriced] == ["sample-triage-8b"]

    hours = client.usage("timeseries", step_seconds=3600)["rows"]
    starts = [datetime.fromisoformat(hour["time"]) for hour in hours]
    assert 6.5 * 86400 < time.time() - starts[0].timestamp() < 7.1 * 86400
    by_night, by_day = (
        sum(hour["requests"] for hour, start in zip(hours, starts, strict=True) if start.hour in part)
        for part in [range(4), range(12, 16)]
    )
    assert by_day > 2 * by_night > 0


def check_trace(client: Client) -> None:
    calls = client.usage("recent", app="order-desk", model="text-embedding-3-small", status="success")["rows"]
    traces = (client.usage(f"traces/{call['trace_id']}") for call in calls)
    trace = next(trace for trace in traces if len(trace["spans"]) == 8)
    assert [(span["kind"], span["depth"]) for span in trace["spans"]] == [
        ("agent", 0),
        ("retrieval", 1),
        ("embedding", 2),
        *[("generation", 1), ("tool", 1)] * 2,
        ("generation", 1),
    ]
    assert "came cracked" in str(trace["spans"][-1]["attributes"]["gen_ai.input.messages"])


def test_the_link_opens_a_week_of_samples(tmp_path: Path) -> None:
    with http_server(Collector) as collector:
        demo = start(
            tmp_path,
            OTEL_EXPORTER_OTLP_ENDPOINT=collector,
            OTEL_TRACES_SAMPLER="not a sampler",
            OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT="false",
        )
        try:
            output = read_until(demo, "Ctrl-C")
            assert "Metrics, each summed" in output
            [(calls, url, key)] = LINK.findall(output)
            assert httpx.get(url).headers["content-type"].startswith("text/html")
            client, other = (Client(url, key, name) for name in ["sample", "sample-evals"])
            assert client.usage()["requests"] + other.usage()["requests"] == int(calls) > 2000
            check_week(client)
            check_trace(client)
            assert len(client.read("/v1/budgets")["budgets"]) == 5
            wait_for(lambda: "spend over the last 1h" in str(client.read("/v1/alerts")["notices"]))
            assert len(list(tmp_path.iterdir())) == 1
        finally:
            demo.terminate()
        assert demo.wait(60) == 0
    assert (list(tmp_path.iterdir()), Collector.paths) == ([], [])


def test_ctrl_c_while_it_fills_leaves_no_folder(tmp_path: Path) -> None:
    demo = start(tmp_path)
    try:
        read_until(demo, "Filling")
        assert len(list(tmp_path.iterdir())) == 1
    finally:
        demo.send_signal(signal.SIGINT)
    assert (demo.wait(60), list(tmp_path.iterdir())) == (0, [])
