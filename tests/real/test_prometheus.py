"""Prometheus's linter accepts the metrics, and the dashboard's queries find them in VictoriaMetrics."""

import json
import re
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import openai
import pytest

from otel_collector import collector
from provider import Provider
from servers import TOOLS, free_port, get, http_server, process, spantap, wait_for

DASHBOARD = json.loads((TOOLS.parent / "docs/grafana-dashboard.json").read_text())
QUERIES = [(panel["title"], target) for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]

PRICED = """
hosts = [{ host = "127.0.0.1", provider = "openai" }]
prices.models = [{ model = "gpt-*", input_mtok = 1, cache_read_mtok = 1, output_mtok = 10 }]
attribution.workspace = "acme"
"""
UNPRICED = 'conventions = ["otel-1.41", "relay"]'
STARVED = "limits = { fuel = 1000000, fuel_per_byte = 0 }\ncontent.capture = true"
SPEND = (30 + 9 + 10 * (4 + 50)) / 1e6


@contextmanager
def taps(variables: dict[str, str], admins: list[str]) -> Iterator[list[str]]:
    """Runs a tap with each config, which drops all its spans, and gives their URLs."""
    variables = {**variables, "OTEL_TRACES_SAMPLER": "always_off", "OTEL_LOGS_EXPORTER": "none"}
    with http_server(Provider) as upstream, ExitStack() as stack:
        yield [
            stack.enter_context(spantap(upstream, variables, "--admin", admin, config=config))
            for config, admin in zip([PRICED, UNPRICED, STARVED], admins, strict=True)
        ]


def make_calls(proxies: list[str]) -> None:
    """Makes a call of each kind that the dashboard shows."""
    priced, unpriced, starved = [
        openai.OpenAI(base_url=f"{proxy}/v1", api_key="key", max_retries=0) for proxy in proxies
    ]
    messages: Any = [{"role": "user", "content": "Greet me"}]
    priced.chat.completions.create(model="gpt-4.1", messages=messages)
    list(priced.responses.create(model="gpt-5", input="Greet me", stream=True))
    list(
        priced.chat.completions.create(
            model="gpt-4.1", messages=messages, stream=True, stream_options={"include_usage": False}
        )
    )
    with pytest.raises(openai.NotFoundError):
        priced.chat.completions.create(model="missing", messages=messages)
    unpriced.chat.completions.create(model="gpt-4.1", messages=messages)
    starved.chat.completions.create(model="gpt-4.1", messages=messages * 3000)


def addresses() -> list[str]:
    return [f"127.0.0.1:{free_port()}" for _ in range(3)]


def test_promtool_finds_no_fault():
    admins = addresses()
    own = ["cost_usd", "estimated_cost_usd", "calls_unpriced", "calls_incomplete", "export_dropped"]

    def complete_pages():
        pages = [get(f"http://{admin}/metrics") for admin in admins]
        return all(f"\nspantap_{name}_total{{" in "".join(pages) for name in own) and pages

    with collector() as otel, taps({"OTEL_EXPORTER_OTLP_ENDPOINT": otel.http}, admins) as proxies:
        make_calls(proxies)
        pages = wait_for(complete_pages, 30)
    for page in pages:
        command = [str(TOOLS / "bin/promtool"), "check", "metrics"]
        linted = subprocess.run(command, input=page, capture_output=True, text=True, check=False)
        assert (linted.returncode, linted.stderr) == (0, "")


@contextmanager
def victoria_metrics(directory: Path, targets: list[str]) -> Iterator[str]:
    port, config = free_port(), directory / "scrape.json"
    job = {"job_name": "spantap", "scrape_interval": "1s", "static_configs": [{"targets": targets}]}
    config.write_text(json.dumps({"scrape_configs": [job] if targets else []}))
    command = [
        str(TOOLS / "bin/victoria-metrics"),
        f"-httpListenAddr=127.0.0.1:{port}",
        f"-storageDataPath={directory / 'data'}",
        f"-promscrape.config={config}",
        "-opentelemetry.usePrometheusNaming",
        "-search.latencyOffset=0s",
        "-search.disableCache",
        "-loggerLevel=ERROR",
    ]
    with process(command, port):
        yield f"http://127.0.0.1:{port}"


def query(store: str, expression: str) -> list[dict[str, Any]]:
    get(f"{store}/internal/force_flush")
    expression = re.sub(r"\$__(range|rate_interval)\b", "5m", expression)
    return json.loads(get(f"{store}/api/v1/query?{urlencode({'query': expression})}"))["data"]["result"]


def has_its_legend(store: str, target: dict[str, str]) -> bool:
    """Series come one by one, and the first may lack a label that a later one has."""
    found = query(store, f"({target['expr']}) > 0")
    labels = {label for series in found for label in series["metric"]}
    return bool(found) and set(re.findall(r"{{(\w+)}}", target["legendFormat"])) == labels


@pytest.mark.parametrize("way", ["scraped", "pushed"])
def test_every_query_of_the_dashboard_finds_data(way, tmp_path):
    admins = addresses()
    with victoria_metrics(tmp_path, admins if way == "scraped" else []) as store:
        variables = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"{store}/opentelemetry",
            "OTEL_METRICS_EXPORTER": "otlp" if way == "pushed" else "none",
            "OTEL_METRIC_EXPORT_INTERVAL": "500",
        }
        with taps(variables, admins) as proxies:
            # A rate needs a sample of each series from before it grows.
            make_calls(proxies)
            for last in [
                'error_type!=""',
                '__name__="spantap_calls_unpriced_total"',
                'reason="plugin_fault"',
            ]:
                wait_for(partial(query, store, f"{{{last}}}"), 30)
            make_calls(proxies)

            for title, target in QUERIES:
                print(title, target["expr"])
                wait_for(partial(has_its_legend, store, target), 30)

            [spend] = query(store, dict(QUERIES)["Spend"]["expr"])
            assert float(spend["value"][1]) == pytest.approx(2 * SPEND)
