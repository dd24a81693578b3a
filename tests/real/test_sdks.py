"""The official SDKs talk through `spantap serve`, and a real Collector takes the telemetry."""

import json
import time
from functools import partial
from types import SimpleNamespace
from typing import Any

import anthropic
import openai
import pytest

from otel_collector import attributes, collector
from provider import FIRST_OUTPUT, GAP, Provider
from servers import Handler, http_server, spantap, wait_for

MESSAGES: Any = [{"role": "user", "content": "SECRET prompt"}]
TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


def arrivals(stream):
    return [time.monotonic() for _ in stream]


@pytest.fixture(scope="module")
def run():
    with collector() as otel, http_server(Provider) as upstream:
        variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": otel.http, "OTEL_SERVICE_NAME": "gateway"}
        with spantap(upstream, variables) as proxy:
            gpt = openai.OpenAI(base_url=f"{proxy}/v1", api_key="SECRET", max_retries=0)
            claude = anthropic.Anthropic(base_url=proxy, api_key="SECRET", max_retries=0)
            parent = {"traceparent": f"00-{TRACE}-{PARENT}-00"}

            chat = gpt.chat.completions.create(model="gpt-4.1", messages=MESSAGES, extra_headers=parent)
            message = claude.messages.create(model="claude-haiku-4-5", max_tokens=9, messages=MESSAGES)
            gpt.embeddings.create(model="text-embedding-3-small", input="SECRET", encoding_format="float")
            with pytest.raises(anthropic.NotFoundError):
                claude.messages.create(model="missing", max_tokens=9, messages=MESSAGES)
            Provider.timelines.clear()
            streams = [
                arrivals(gpt.chat.completions.create(model="gpt-4.1", messages=MESSAGES, stream=True)),
                arrivals(gpt.responses.create(model="gpt-5", input="SECRET", stream=True)),
                arrivals(
                    claude.messages.create(
                        model="claude-haiku-4-5", max_tokens=9, messages=MESSAGES, stream=True
                    )
                ),
            ]
        spans = sorted(otel.spans(), key=lambda span: span["startTimeUnixNano"])
        yield SimpleNamespace(otel=otel, spans=spans, chat=chat, message=message, streams=streams)


def test_the_sdks_get_their_answers(run):
    assert run.chat.choices[0].message.content == run.message.content[0].text == "Hello"


def test_the_spans_are_right(run):
    keys = [
        "gen_ai.usage.input_tokens",
        "gen_ai.usage.output_tokens",
        "gen_ai.response.finish_reasons",
        "error.type",
    ]
    assert [(span["name"], *map(attributes(span).get, keys)) for span in run.spans] == [
        ("chat gpt-4.1", 30, 4, ["stop"], None),
        ("chat claude-haiku-4-5", 115, 6, ["stop"], None),
        ("embeddings text-embedding-3-small", 2, None, None, None),
        ("chat missing", None, None, ["error"], "not_found_error"),
        ("chat gpt-4.1", 30, 4, ["stop"], None),
        ("chat gpt-5", 9, 50, ["stop"], None),
        ("chat claude-haiku-4-5", 115, 6, ["length"], None),
    ]
    assert [span["status"].get("code", 0) for span in run.spans] == [0, 0, 0, 2, 0, 0, 0]
    assert (run.spans[0]["traceId"], run.spans[0]["parentSpanId"]) == (TRACE, PARENT)


def test_the_metrics_are_right(run):
    def total(name, key):
        return sum(float(point[key]) for point in run.otel.points(f"gen_ai.{name}"))

    assert total("client.inference.usage.input_tokens", "asInt") == 299
    assert total("client.inference.usage.cache_read.input_tokens", "asInt") == 240
    assert total("client.inference.usage.cache_write.input_tokens", "asInt") == 20
    assert total("client.inference.usage.reasoning.output_tokens", "asInt") == 40
    assert total("client.inference.duration", "count") == 6
    assert total("client.token.usage", "sum") == 299 + 2 + 70
    assert total("chat.count", "asInt") == 7
    assert total("chat_completions.exceptions", "asInt") == 1
    assert {attributes(point)["service"] for point in run.otel.points("gen_ai.chat.count")} == {"gateway"}


def test_events_arrive_as_they_are_sent(run):
    for arrived, (_, sent) in zip(run.streams, Provider.timelines, strict=True):
        # The SDK builds its models as it parses its first event, which takes a while.
        delays = [arrival - sending for arrival, sending in zip(arrived, sent, strict=True)]
        assert delays[0] < GAP and max(delays[1:]) < GAP / 2


def test_time_to_first_token_is_right_to_20_ms(run):
    for span, (start, sent) in zip(run.spans[-3:], Provider.timelines, strict=True):
        measured = attributes(span)["gen_ai.response.time_to_first_chunk"]
        assert measured == pytest.approx(sent[FIRST_OUTPUT] - start, abs=0.02)


def test_no_key_or_prompt_is_exported(run):
    assert "SECRET" not in json.dumps(run.otel.requests)


class Console(Handler):
    """Has stopped one end user."""

    fetches = 0

    def do_GET(self) -> None:
        Console.fetches += 1
        self.begin(200, "application/json")
        self.wfile.write(b'{"stops": [{"workspace": "default", "user": "mallory"}]}')

    def do_POST(self) -> None:
        self.body()
        self.begin(200, "application/x-protobuf")


@pytest.mark.parametrize("prompt", ["short", "long " * 1_000_000], ids=["short", "long"])
def test_the_sdks_raise_at_a_hard_stop_and_do_not_try_again(prompt):
    attempts: list[object] = []
    hooks: Any = {"request": [attempts.append]}
    messages: Any = [{"role": "user", "content": prompt}]
    Console.fetches = 0
    with http_server(Console) as console, http_server(Provider) as upstream:
        config = f"feed = {{ url = '{console}', key = 'k', enforce_budgets = true, refresh_seconds = 1 }}"
        with spantap(upstream, {}, config=config) as proxy:
            wait_for(lambda: Console.fetches > 1)
            gpt = openai.OpenAI(
                base_url=f"{proxy}/v1", api_key="k", http_client=openai.DefaultHttpxClient(event_hooks=hooks)
            )
            claude = anthropic.Anthropic(
                base_url=proxy, api_key="k", http_client=anthropic.DefaultHttpxClient(event_hooks=hooks)
            )
            assert gpt.max_retries > 0 and claude.max_retries > 0
            ask_gpt: Any = partial(gpt.chat.completions.create, model="gpt-4.1", messages=messages)
            ask_claude: Any = partial(
                claude.messages.create, model="claude-haiku-4-5", max_tokens=9, messages=messages
            )
            header: dict[str, Any] = {"extra_headers": {"x-user-id": "mallory"}}
            for ask, error, who in [
                (ask_gpt, openai.APIStatusError, header),
                (ask_gpt, openai.APIStatusError, {"user": "mallory", "stream": True}),
                (ask_claude, anthropic.APIStatusError, header),
                (ask_claude, anthropic.APIStatusError, {"metadata": {"user_id": "mallory"}}),
            ]:
                attempts.clear()
                with pytest.raises(error, match=r"402.*the budget of this end user is spent"):
                    ask(**who)
                assert len(attempts) == 1
            assert ask_gpt(user="alice").choices[0].message.content == "Hello"
