"""Real senders, and every form that spans come in."""

import gzip
import json
import subprocess
import sys
import time
from datetime import datetime

import anthropic
import openai
import pytest
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from console import Client, Console, Json, chat, span
from provider import Provider
from servers import http_server, spantap, wait_for

PROTOBUF = {"content-type": "application/x-protobuf"}
HELLO: list = [{"role": "user", "content": "Hi"}]
# What the provider reports, at the list's prices for `gpt-4.1` and `claude-sonnet-4-5`.
CHAT_USD = (10 * 2 + 20 * 0.5 + 4 * 8) / 1e6
MESSAGE_USD = (5 * 3 + 100 * 0.3 + 10 * 3.75 + 6 * 15) / 1e6


def tracing(client: Client) -> TracerProvider:
    provider = TracerProvider(resource=Resource.create({"service.name": "shop"}))
    exporter = OTLPSpanExporter(
        endpoint=str(client.base_url.join("/v1/traces")),
        headers={"authorization": f"Bearer {client.key}"},
        compression=Compression.Gzip,
    )
    provider.add_span_processor(BatchSpanProcessor(exporter))
    return provider


def hosts(**upstreams: str) -> str:
    entries = [
        f"{{ host = '{url.removeprefix('http://')}', provider = '{name}' }}"
        for name, url in upstreams.items()
    ]
    return f"hosts = [{', '.join(entries)}]\n"


def test_an_agents_spans_join_the_taps_calls_in_one_trace(console, client):
    provider = tracing(client)
    tracer = provider.get_tracer("test")
    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "planner", "user.id": "u1"}
    with http_server(Provider) as upstream, http_server(Provider) as second:
        config = hosts(openai=upstream, anthropic=second) + f"serve.upstreams.second = '{second}'\n"
        config += f"feed = {{ url = '{console.url}', key = '{client.key}' }}"
        with (
            spantap(upstream, {}, config=config) as proxy,
            tracer.start_as_current_span("run", attributes={**agent, "gen_ai.usage.input_tokens": 145}),
        ):
            headers: dict[str, str] = {}
            # The application records this call too, as an instrumented SDK does.
            with tracer.start_as_current_span("chat", attributes=chat(30, 4)):
                TraceContextTextMapPropagator().inject(headers)
                sdk = openai.OpenAI(base_url=f"{proxy}/v1", api_key="sk-test", default_headers=headers)
                sdk.chat.completions.create(model="gpt-4.1", messages=HELLO)
            with tracer.start_as_current_span("search", attributes={"openinference.span.kind": "RETRIEVER"}):
                trace_id = trace.format_trace_id(trace.get_current_span().get_span_context().trace_id)
            TraceContextTextMapPropagator().inject(headers)
            other = anthropic.Anthropic(
                base_url=f"{proxy}/second", api_key="sk-test", default_headers=headers
            )
            other.messages.create(model="claude-sonnet-4-5", max_tokens=9, messages=HELLO)
    provider.shutdown()

    summary = client.usage(agent="planner", user="u1")
    assert summary == client.usage()
    assert [summary[name] for name in ["requests", "traces", "input_tokens", "output_tokens"]] == [
        2,
        1,
        145,
        10,
    ]
    assert summary["cost_usd"] == pytest.approx(CHAT_USD + MESSAGE_USD)
    spans = [
        (it["kind"], it["depth"], it["service"], it["counted"])
        for it in client.usage(f"traces/{trace_id}")["spans"]
    ]
    assert spans == [
        ("agent", 0, "shop", False),
        ("generation", 1, "shop", False),
        ("generation", 2, "spantap", True),
        ("retrieval", 1, "shop", False),
        ("generation", 1, "spantap", True),
    ]
    assert [(tap["service"], tap["dropped"]) for tap in client.read("/v1/taps")["taps"]] == [("spantap", 0)]


def test_serve_feeds_its_own_console_every_call(tmp_path, store):
    unsampled = {"traceparent": f"00-{'1' * 32}-{'2' * 16}-00"}
    with (
        http_server(Provider) as upstream,
        Console(tmp_path, hosts(openai=upstream) + store, upstream) as console,
    ):
        client = console.client(workspace="default")
        sdk = openai.OpenAI(base_url=f"{console.proxy}/v1", api_key="sk-test", default_headers=unsampled)
        sdk.chat.completions.create(model="gpt-4.1", messages=HELLO)
        wait_for(lambda: client.usage()["requests"])
        with pytest.raises(openai.NotFoundError):
            sdk.chat.completions.create(model="missing", messages=HELLO)
        # What is still queued at a signal is stored before the console stops.
        console.child.terminate()
        assert console.child.wait() == 0
        console.start()
        summary = client.usage()
    assert [summary["requests"], summary["errors"], summary["cost_usd"]] == [2, 1, pytest.approx(CHAT_USD)]
    assert "cannot export" not in console.log.read_text()


DAKORA_APP = """
import json, sys
from dakora import Dakora
from dakora_instrumentation.generic import setup_instrumentation
from opentelemetry import trace

setup_instrumentation(Dakora(api_key=sys.argv[2], base_url=sys.argv[1]))
for attributes in json.loads(sys.argv[3]):
    trace.get_tracer("app").start_span("chat", attributes=attributes).end()
trace.get_tracer_provider().shutdown()
"""


def test_dakoras_instrumentation_is_read(console, client):
    calls = json.dumps([chat(1000, 100), chat(500, 50)])
    subprocess.run([sys.executable, "-c", DAKORA_APP, console.url, client.key, calls], check=True)
    listed = client.read(f"{client.project}/executions")["executions"]
    assert [(it["source"], it["cost_usd"]) for it in listed] == [("dakora", 0.0014), ("dakora", 0.0028)]


@pytest.mark.parametrize(
    "attributes",
    [
        {**chat(), "gen_ai.usage.cache_read.input_tokens": 400, "user.id": "7"},
        {
            "gen_ai.system": "OpenAI",
            "gen_ai.model.id": "gpt-4.1",
            "llm.request.type": "chat",
            "gen_ai.usage.prompt_tokens": "1000",
            "gen_ai.usage.completion_tokens": 100.0,
            "gen_ai.usage.cache_read_input_tokens": 400,
            "gen_ai.user.id": 7,
        },
        {
            "openinference.span.kind": "LLM",
            "llm.system": "openai",
            "llm.model_name": "gpt-4.1",
            "llm.token_count.prompt": 1000,
            "llm.token_count.completion": 100,
            "llm.token_count.prompt_details.cache_read": 400,
            "user.id": "7",
        },
    ],
)
def test_each_convention_gives_the_same_row(client, attributes):
    answer = client.send_spans(span(attributes))
    assert (answer["spans_ingested"], answer["executions_created"]) == (1, 1)
    [row] = client.usage("recent")["rows"]
    names = ["kind", "provider", "model", "user", "input_tokens", "output_tokens", "cost_usd"]
    assert [row[name] for name in names] == ["generation", "openai", "gpt-4.1", "7", 1000, 100, 0.0022]


def otlp_span(span_id: str, **more: object) -> Json:
    now = time.time_ns()
    return {
        "traceId": "AB" * 16,
        "spanId": span_id,
        "startTimeUnixNano": str(now),
        "endTimeUnixNano": now,
        **more,
    }


def test_otlp_json_is_read_in_all_its_forms_and_a_bad_span_is_rejected_alone(client):
    values = {
        "gen_ai.request.model": {"stringValue": "m"},
        "gen_ai.usage.input_tokens": {"intValue": "12"},
        "empty": {"arrayValue": {}},
        "nested": {"kvlistValue": {"values": [{"key": "a", "value": {"kvlistValue": {}}}]}},
        "odd": {"doubleValue": "NaN"},
        "none": {},
    }
    attributes = [{"key": key, "value": value} for key, value in values.items()]
    negative = [{"key": "gen_ai.usage.input_tokens", "value": {"intValue": -1}}]
    spans = [
        otlp_span(
            "01" * 8, parentSpanId=None, attributes=attributes, status={"code": 2}, unknown='\\",{' * 200_000
        ),
        otlp_span("02" * 8, parentSpanId="01" * 8, attributes=None, events=None),
        otlp_span("zz"),
        otlp_span("00" * 8),
        otlp_span("03" * 8, endTimeUnixNano=1),
        otlp_span("04" * 8, attributes=negative),
        "nonsense",
        otlp_span("05" * 8, unknown=[{}] * 60_000),
    ]
    body = json.dumps({"resourceSpans": [{"resource": None, "scopeSpans": [{"spans": spans}, {}]}, {}]})
    headers = {"content-type": "Application/JSON; charset=utf-8", "content-encoding": "gzip"}
    answer = client.post(
        "/v1/traces", content=gzip.compress(f"\ufeff{body}".encode()), headers=headers
    ).json()
    assert answer["partialSuccess"]["rejectedSpans"] == "6"
    assert "spanId" in answer["partialSuccess"]["errorMessage"]
    [first, second] = client.usage(f"traces/{'ab' * 16}")["spans"]
    assert (first["input_tokens"], first["status"], second["depth"]) == (12, "error", 1)
    assert [first["attributes"][key] for key in ["empty", "nested", "odd"]] == [[], {"a": {}}, None]
    assert client.json("POST", "/v1/traces", {}) == {}


def test_protobuf_is_answered_in_protobuf(client):
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    for span_id, name in [(b"1" * 8, "good"), (b"2" * 8, "evil"), (b"short", "")]:
        spans.add(trace_id=b"t" * 16, span_id=span_id, name=name, start_time_unix_nano=time.time_ns())
    body = request.SerializeToString().replace(b"evil", b"\xff" * 4)
    response = client.post("/api/v1/traces", content=body, headers=PROTOBUF)
    assert ExportTraceServiceResponse.FromString(response.content).partial_success.rejected_spans == 2
    assert [it["name"] for it in client.usage(f"traces/{(b't' * 16).hex()}")["spans"]] == ["good"]

    empty = client.post("/v1/traces", content=b"", headers=PROTOBUF)
    assert (empty.status_code, empty.content) == (200, b"")
    cut = client.post("/v1/traces", content=body[:-1], headers=PROTOBUF)
    assert (cut.status_code, cut.headers["content-type"], cut.content[:1]) == (
        400,
        PROTOBUF["content-type"],
        b"\x12",
    )


def test_protobufs_attributes_are_read_whole_or_their_span_is_rejected(client):
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    for span_id, last_key in [(b"1" * 8, "größe"), (b"2" * 8, "evil"), (b"3" * 8, "long")]:
        pairs = spans.add(trace_id=b"t" * 16, span_id=span_id, start_time_unix_nano=time.time_ns()).attributes
        pairs.add(key="twice").value.string_value = "first"
        pairs.add(key="twice").value.string_value = "last"
        pairs.add(key="nested").value.kvlist_value.values.add(key="a").value.array_value.values.add()
        pairs.add().value.bool_value = True
        pairs.add(key="none")
        pairs.add(key=last_key).value.int_value = -7
    body = request.SerializeToString().replace(b"evil", b"\xff" * 4).replace(b"\x04long", b"\x7flong")
    response = client.post("/v1/traces", content=body, headers=PROTOBUF)
    assert ExportTraceServiceResponse.FromString(response.content).partial_success.rejected_spans == 2
    [stored] = client.usage(f"traces/{(b't' * 16).hex()}")["spans"]
    assert stored["attributes"] == {
        "twice": "last",
        "nested": {"a": [None]},
        "": True,
        "none": None,
        "größe": -7,
    }


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b'{"spans": []}', {}, 400),
        (b"{", {}, 400),
        (b"{}", {"content-type": "text/plain"}, 415),
        (b"{}", {"content-encoding": "br"}, 415),
        (b"{}", {"content-encoding": "gzip"}, 400),
        (gzip.compress(b" " * (33 << 20)), {"content-encoding": "gzip"}, 413),
    ],
    ids=["empty", "cut", "type", "coding", "not gzip", "bomb"],
)
def test_a_request_that_cannot_be_read_is_refused(client, body, headers, status):
    response = client.post(
        "/api/v1/traces", content=body, headers={"content-type": "application/json", **headers}
    )
    assert (response.status_code, bool(response.json()["detail"])) == (status, True)


def test_usage_can_be_read_from_a_collectors_table(tmp_path, clickhouse):
    """The table has the columns of OpenTelemetry's ClickHouse exporter that matter here."""
    clickhouse.sql("""CREATE TABLE otel_traces (
        Timestamp DateTime64(9), TraceId String, SpanId String, ParentSpanId String,
        SpanName LowCardinality(String), SpanKind LowCardinality(String), ServiceName LowCardinality(String),
        ResourceAttributes Map(LowCardinality(String), String), SpanAttributes Map(LowCardinality(String), String),
        Duration UInt64, StatusCode LowCardinality(String), StatusMessage String
    ) ENGINE = MergeTree ORDER BY (ServiceName, SpanName, toDateTime(Timestamp))""")

    def row(span_id: str, parent: str, attributes: Json, workspace: str = "a", status: str = "Unset") -> str:
        columns = {
            "Timestamp": f"{int(time.time()) - 9}.5",
            "TraceId": "t",
            "SpanId": span_id,
            "ParentSpanId": parent,
        }
        columns |= {"SpanKind": "Client", "StatusCode": status, "Duration": "250000000"}
        maps = {"SpanAttributes": {name: str(it) for name, it in attributes.items()}}
        return json.dumps(columns | maps | {"ResourceAttributes": {"spantap.workspace": workspace}})

    tapped = {**chat(), "spantap.cost.usd": 0.0028, "user.id": "u", "spantap.request.id": "r"}
    rows = [row("1", "", chat()), row("2", "1", {}), row("3", "2", tapped), row("3", "2", tapped)]
    rows += [row("4", "", chat(5, 5, "other"), status="Error"), row("5", "", tapped, workspace="b")]
    clickhouse.sql("INSERT INTO otel_traces FORMAT JSONEachRow " + "\n".join(rows))

    with Console(tmp_path, clickhouse.config() + "otel_traces = 'default.otel_traces'") as console:
        client = console.client(workspace="a")
        summary = client.usage()
        names = [
            "requests",
            "errors",
            "input_tokens",
            "cost_usd",
            "unpriced",
            "users",
            "traces",
            "p95_latency_ms",
        ]
        assert [summary[name] for name in names] == [2, 1, 1005, 0.0028, 1, 1, 1, 250]
        assert [it["key"] for it in client.usage("attribution", group_by="user")["rows"]] == ["u", None]
        assert sum(point["requests"] for point in client.usage("timeseries")["rows"]) == 2
        [newest] = client.usage("recent", model="other")["rows"]
        assert datetime.fromisoformat(newest["start_time"]).microsecond == 500000
        assert [it["span_id"] for it in client.usage("requests/r")["spans"] if it["counted"]] == ["3", "4"]
