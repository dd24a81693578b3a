"""Each total equals one that is worked out here from the spans that were sent."""

import csv
import io
import math
import random
import time
from collections import defaultdict
from datetime import UTC, datetime

import pytest

from console import Client, Console, Json, chat, span

DAY = 86400
START = 1790000000 // DAY * DAY
# US dollars a million tokens: input, cached input and output.
RATES = {"gpt-4.1": (2, 0.5, 8), "gpt-4.1-mini": (0.4, 0.1, 1.6), "unlisted": None}
ATTRIBUTES = {
    "app": "spantap.app",
    "user": "user.id",
    "session": "session.id",
    "agent": "gen_ai.agent.name",
    "prompt": "gen_ai.prompt.name",
    "environment": "deployment.environment.name",
}


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def made_up_trace(rng: random.Random) -> tuple[list[Json], list[Json]]:
    """An agent's run that reports its calls' total, and what each call should count for."""
    whose = {name: rng.choice([f"{name}-{rng.randrange(6)}", None]) for name in ATTRIBUTES}
    own, inherited = ["app", "prompt"], ["user", "session", "agent", "environment"]

    def named(names: list[str]) -> Json:
        return {ATTRIBUTES[name]: whose[name] for name in names if whose[name]}

    start = START + rng.randrange(4 * DAY)
    root = span({"gen_ai.operation.name": "invoke_workflow", **named(inherited)}, start=start, seconds=60)
    spans = [root]
    calls: list[Json] = []
    for position in range(rng.randint(1, 4)):
        model, tokens_in, tokens_out = (
            rng.choice(list(RATES)),
            rng.randrange(100, 9000),
            rng.randrange(1, 900),
        )
        cached, millis, is_error = rng.randrange(100), rng.randrange(1, 9000), rng.random() < 0.1
        attributes = {**chat(tokens_in, tokens_out, model), "gen_ai.usage.cache_read.input_tokens": cached}
        parent = root
        if rng.random() < 0.3:
            # The client's own view of the call, and its HTTP span, above the tap's.
            spans.append(span(attributes, root, start=start + position, seconds=10))
            spans.append(parent := span({}, spans[-1], start=start + position, seconds=10))
        attributes |= {**named(own), "gen_ai.response.time_to_first_chunk": millis // 2 / 1000}
        status = "ERROR" if is_error else "OK"
        spans.append(
            span(attributes, parent, start=start + position, seconds=millis / 1000, status_code=status)
        )
        rates = RATES[model]
        cost = rates and ((tokens_in - cached) * rates[0] + cached * rates[1] + tokens_out * rates[2]) / 1e6
        calls.append(
            {**whose, "model": model, "provider": "openai", "status": "error" if is_error else "success"}
            | {"in": tokens_in, "out": tokens_out, "cached": cached, "cost": cost, "millis": millis}
            | {"start": start + position, "trace": root["trace_id"], "span": spans[-1]["span_id"]}
        )
    root["attributes"]["gen_ai.usage.input_tokens"] = sum(call["in"] for call in calls)
    root["attributes"]["gen_ai.usage.output_tokens"] = sum(call["out"] for call in calls)
    return spans, calls


@pytest.fixture(scope="module")
def filled(console: Console) -> tuple[Client, list[Json]]:
    """More spans than a block of the embedded store holds, shuffled, and a fifth of them twice."""
    rng, client = random.Random(7), console.client()
    traces = [made_up_trace(rng) for _ in range(1100)]
    spans = [each for spans, _ in traces for each in spans]
    spans += rng.sample(spans, len(spans) // 5)
    rng.shuffle(spans)
    for at in range(0, len(spans), 700):
        assert client.send_spans(*spans[at : at + 700])["spans_rejected"] == 0
    return client, [call for _, calls in traces for call in calls]


def assert_totals(got: Json, calls: list[Json]) -> None:
    costs = [call["cost"] for call in calls if call["cost"] is not None]
    expected = {
        "requests": len(calls),
        "errors": sum(call["status"] == "error" for call in calls),
        "input_tokens": sum(call["in"] for call in calls),
        "output_tokens": sum(call["out"] for call in calls),
        "cache_read_tokens": sum(call["cached"] for call in calls),
        "cost_usd": sum(costs) if costs or not calls else None,
        "mean_cost_usd": sum(costs) / len(costs) if costs else None,
        "unpriced": len(calls) - len(costs),
        "cache_hit_rate": None,
    }
    close = {name: it if it is None else pytest.approx(it, rel=1e-9) for name, it in expected.items()}
    assert {name: got[name] for name in expected} == close


def percentile(values: list[int], percent: int) -> int | None:
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1] if values else None


FILTERS: list[Json] = [
    {},
    {"model": "gpt-4.1", "provider": "OpenAI"},
    {"model": "unlisted", "status": "error"},
    {"app": "app-1", "from": START + 5000, "to": START + 3 * DAY + 77},
    {"user": "user-2", "from": START + DAY, "to": START + 2 * DAY},
    {"session": "session-3", "agent": "agent-1"},
    {"prompt": "prompt-0", "environment": "environment-5"},
    {"model": "never-used"},
]


def chosen(calls: list[Json], filters: Json) -> tuple[list[Json], Json]:
    times = {name: filters[name] for name in ["from", "to"] if name in filters}
    in_time = [call for call in calls if times.get("from", 0) <= call["start"] < times.get("to", math.inf)]
    matching = [
        it for it in in_time if all(it[name] == filters[name].lower() for name in filters.keys() - times)
    ]
    return matching, filters | {name: iso(seconds) for name, seconds in times.items()}


@pytest.mark.parametrize("filters", FILTERS)
def test_every_query_agrees_with_the_traffic(filled, filters):
    client, (calls, query) = filled[0], chosen(filled[1], filters)

    summary = client.usage(**query)
    assert_totals(summary, calls)
    latencies = [call["millis"] for call in calls]
    assert [summary["p50_latency_ms"], summary["p95_latency_ms"]] == [
        percentile(latencies, it) for it in [50, 95]
    ]
    assert summary["p95_first_token_ms"] == percentile([millis // 2 for millis in latencies], 95)
    for name in ["trace", "user", "session"]:
        assert summary[f"{name}s"] == len({call[name] for call in calls} - {None})
    assert client.json("POST", "/v1/telemetry/summary", query) == summary

    for by in ["model", "provider", "status", *ATTRIBUTES]:
        groups = defaultdict(list)
        for call in calls:
            groups[call[by]].append(call)
        rows = client.usage("attribution", group_by=by, **query)["rows"]
        assert {row["key"] for row in rows} == groups.keys()
        for row in rows:
            assert_totals(row, groups[row["key"]])
        costs = [row["cost_usd"] or 0 for row in rows]
        assert costs == sorted(costs, reverse=True)

    for step in [DAY, 2 * DAY, 3 * 3600, 25000]:
        points = client.usage("timeseries", step_seconds=step, **query)["rows"]
        assert sum(point["requests"] for point in points) == len(calls)
        for point in points:
            start = datetime.fromisoformat(point["time"]).timestamp()
            assert_totals(point, [call for call in calls if start <= call["start"] < start + step])

    pages = [client.usage("recent", limit=40, offset=offset, **query) for offset in [0, 40]]
    rows = [row for page in pages for row in page["rows"]]
    starts = {call["span"]: call["start"] for call in calls}
    assert [starts[row["span_id"]] for row in rows] == sorted(starts.values(), reverse=True)[:80]
    assert len({row["span_id"] for row in rows}) == len(rows)
    assert pages[0]["has_more"] == (len(calls) > 40)


def test_rankings_and_executions_are_paged(filled):
    client, calls = filled
    users = client.usage("attribution", group_by="user", sort="requests")["rows"]
    assert client.usage("attribution", group_by="user", sort="requests", limit=2, offset=3) == {
        "rows": users[3:5],
        "has_more": True,
    }
    assert [row["key"] for row in client.usage("top-models", limit=2)["rows"]] == ["gpt-4.1", "gpt-4.1-mini"]
    assert [row["key"] for row in client.usage("attribution", group_by="team")["rows"]] == [client.workspace]

    costs: dict[str, float] = defaultdict(float)
    for call in calls:
        costs[call["trace"]] += call["cost"] or 0
    listed = client.read(f"{client.project}/executions", min_cost=0.03, limit=1000)
    assert listed["total"] == len(listed["executions"])
    found = {execution["trace_id"]: execution["cost_usd"] for execution in listed["executions"]}
    assert found == pytest.approx({trace: cost for trace, cost in costs.items() if cost >= 0.03})


def test_what_is_unknown_is_never_zero(client):
    tap = {"gen_ai.operation.name": "chat", "gen_ai.provider.name": "openai", "spantap.plugin.name": "openai"}
    estimate = {"spantap.estimated.input_tokens": 9, "spantap.estimated.cost.usd": 0.5}
    client.send_spans(
        span({**tap, "gen_ai.request.model": "a", "spantap.plugin.fault": "fuel"}),
        span({**tap, "gen_ai.request.model": "b", **estimate, "spantap.outcome": "cancelled"}),
        # The tap could not tell whose server this went to, so a list price would be a guess.
        span({**tap, **chat(), "spantap.gateway.cache_hit": True}),
    )
    summary = client.usage()
    names = ["cost_usd", "estimated_cost_usd", "missing", "estimated", "unpriced", "faults", "cache_hit_rate"]
    assert [summary[name] for name in names] == [None, 0.5, 1, 1, 1, 1, 1]
    tokens = {row["key"]: row["total_tokens"] for row in client.usage("top-models")["rows"]}
    assert tokens == {"a": None, "b": None, "gpt-4.1": 1100}
    assert [row["model"] for row in client.usage("recent", status="cancelled", gap="estimated")["rows"]] == [
        "b"
    ]


def test_a_call_that_a_tool_makes_is_not_taken_for_the_call_above_it(client):
    outer = span(chat(1, 1))
    tool = span({"gen_ai.operation.name": "execute_tool"}, outer)
    remote = span({**chat(100, 100), "gen_ai.operation.name": "invoke_agent"}, outer)
    looped = span(chat(1000, 1000), span_id="a", parent_span_id="b", trace_id="loop")
    for each in [span(chat(10, 10), tool), remote, outer, tool, looped, span({}, looped, span_id="b")]:
        client.send_spans(each)
    assert client.usage()["input_tokens"] == 1111


def test_csv_has_the_same_rows_and_no_formula(client):
    client.send_spans(span({**chat(), "user.id": '=HYPERLINK("x"),\n1'}), span(chat(model="unlisted")))
    response = client.get("/v1/telemetry/attribution?group_by=user&format=csv")
    rows = list(csv.DictReader(io.StringIO(response.text)))
    assert [(row["key"], row["cost_usd"]) for row in rows] == [('\'=HYPERLINK("x"), 1', "0.0028"), ("", "")]
    for route in ["recent", "timeseries", "top-models"]:
        table = csv.DictReader(io.StringIO(client.get(f"/v1/telemetry/{route}?format=csv").text))
        rows = client.usage(route)["rows"]
        assert (sorted(table.fieldnames or []), len(list(table))) == (sorted(rows[0]), len(rows))


def test_scores_are_averaged_and_a_retry_changes_nothing(client):
    call = span({**chat(), "spantap.request.id": "r/1", "spantap.response.request_id": "theirs"})
    scores = [{"trace_id": call["trace_id"], "name": "good", "value": it, "source": f"{it}"} for it in [0, 1]]
    for _ in range(2):
        client.json("POST", "/v1/scores", scores)
    client.json("POST", "/v1/scores", {**scores[1], "value": 0.5, "comment": "on reflection"})
    client.send_spans(call)
    assert client.usage()["scores"] == [{"name": "good", "average": 0.25, "count": 2}]
    assert client.usage(to=iso(time.time() - 3600))["scores"] == []
    for request_id in ["r%2F1", "theirs"]:
        trace = client.usage(f"requests/{request_id}")
        assert (trace["trace_id"], trace["scores"][0]["comment"]) == (call["trace_id"], "on reflection")
    listed = client.read("/v1/scores", trace_id=call["trace_id"])["rows"]
    assert [(it["source"], it["value"]) for it in listed] == [("1", 0.5), ("0", 0)]
    assert client.read("/v1/scores", trace_id="another")["rows"] == []
    assert client.json("POST", "/v1/scores", []) == {"ids": []}
    assert client.post("/v1/scores", json={**scores[0], "name": " "}).status_code == 422


def test_the_catalog_offers_what_has_no_traffic(client):
    client.send_spans(span({**chat(model="ours"), "spantap.app": "web"}))
    catalog = client.usage("catalog")
    assert (catalog["models"][0], catalog["apps"]) == ("ours", ["web"])
    assert "gpt-4.1" in catalog["models"]
    assert {"anthropic", "aws.bedrock"} <= set(catalog["providers"])


@pytest.mark.parametrize(
    ("query", "status", "named"),
    [
        ("modle=x", 422, "modle"),
        ("from=yesterday", 422, "from"),
        ("from=2027-01-02&to=2027-01-01", 400, "ends before"),
        ("from=2020-01-01&step_seconds=1", 422, "points"),
    ],
)
def test_a_bad_query_is_told_why(client, query, status, named):
    response = client.get(f"/v1/telemetry/timeseries?{query}")
    assert (response.status_code, named in response.json()["detail"]) == (status, True)


TAP = {**chat(), "spantap.plugin.name": "openai", "spantap.app": "web", "user.id": "inner"}
NO_USAGE = {name: value for name, value in TAP.items() if "usage" not in name}


@pytest.mark.parametrize(
    ("inner", "cost", "user"),
    [
        ({**TAP, "spantap.cost.usd": 1}, 1, "inner"),
        (TAP, 0.0028, "outer"),
        ({**NO_USAGE, "spantap.estimated.cost.usd": 1}, 0.0028, "outer"),
        (NO_USAGE, 0.0028, "outer"),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_of_two_views_of_a_call_the_better_counts(client, inner, cost, user, order):
    outer = span({**chat(), "user.id": "outer"})
    http = span({}, outer)
    failed = span({**NO_USAGE, "error.type": "429", "user.id": user}, http)
    for each in [outer, http, failed, span(inner, http)][::order]:
        client.send_spans(each)
    summary = client.usage(app="web")
    names = ["requests", "errors", "cost_usd", "estimated_cost_usd", "missing", "users"]
    assert [summary[name] for name in names] == [2, 1, cost, 0, 0, 1]
    assert client.usage() == summary == client.usage(user=user)


def test_a_long_run_is_not_added_to_its_calls_and_a_fetch_costs_nothing(client):
    run = span({**chat(), "gen_ai.operation.name": "invoke_agent"}, seconds=3 * DAY)
    client.send_spans(span(chat(), run), span({**chat(), "gen_ai.operation.name": "fetch_response"}))
    client.send_spans(run)
    assert client.usage()["cost_usd"] == 0.0028


@pytest.mark.parametrize("traces", [1000, 1001])
def test_a_large_batch_finds_the_stored_spans_of_its_traces(client, traces):
    runs = [span({**chat(), "gen_ai.operation.name": "invoke_agent", "user.id": "u"}) for _ in range(traces)]
    calls = [span(chat(), run) for run in runs]
    client.send_spans(*calls)
    client.send_spans(*calls, *runs)
    assert client.usage()["requests"] == client.usage(user="u")["requests"] == traces


def test_a_span_is_the_same_in_its_trace_as_among_recent_calls(client):
    odd = {"user.id": '"\\/é\u2028😀', "spantap.gateway.cache_hit": False, "spantap.gateway.attempts": 2}
    call = span({**chat(tokens_in=10**10), **odd}, status_code="ERROR", status_message="a\0b\n\x7f")
    client.send_spans(call)
    [row], [found] = client.usage("recent")["rows"], client.usage(f"traces/{call['trace_id']}")["spans"]
    assert row.items() < found.items()
    assert (found["user"], found["status_message"]) == (odd["user.id"], call["status_message"])


@pytest.mark.parametrize("millis", [65_533, 65_535, 3_600_001])
@pytest.mark.parametrize("filters", [{}, {"model": "gpt-4.1"}])
def test_percentiles_are_exact_for_long_calls(client, millis, filters):
    first_token = {**chat(), "gen_ai.response.time_to_first_chunk": millis / 1000}
    names = ["p50_latency_ms", "p95_latency_ms", "p95_first_token_ms"]
    client.send_spans(*[span(chat(), seconds=0) for _ in range(19)], span(chat(), seconds=millis / 1000))
    assert [client.usage(**filters)[name] for name in names] == [0, 0, None]
    client.send_spans(span(chat(), seconds=millis / 1000))
    assert [client.usage(**filters)[name] for name in names] == [0, millis, None]
    client.send_spans(*[span(chat(), seconds=0) for _ in range(20)], span(first_token, seconds=0))
    assert [client.usage(**filters)[name] for name in names] == [0, 0, millis]


def test_a_cost_alone_says_nothing_of_tokens(client):
    client.json("POST", f"{client.project}/executions", {"trace_id": "t", "cost_usd": 1})
    assert [client.usage()[name] for name in ["cost_usd", "total_tokens"]] == [1, None]


def test_pages_of_recent_calls_run_on_past_the_last_day(client: Client) -> None:
    hours_ago = [-30, 1, 2, 23, 25, 26, 1000]
    spans = [span(chat(), start=time.time() - 3600 * hours) for hours in hours_ago]
    client.send_spans(*spans)
    for offset in range(len(spans)):
        page = client.usage("recent", limit=2, offset=offset)
        assert [row["span_id"] for row in page["rows"]] == [it["span_id"] for it in spans[offset:][:2]]
        assert page["has_more"] == (offset + 2 < len(spans))
