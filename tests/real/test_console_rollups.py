"""ClickHouse answers from rollups and sorted copies. Were one of no use, most queries would only be slower."""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

import httpx
import pytest

from console import ClickHouse, Client, Console, Json, chat, span

DATABASE = "rollups"
TABLE = f"{DATABASE}.relay_observation"
START = 20_700 * 86400
CALLS = 16_000
SECONDS_APART = 15


def start_of(call: int) -> str:
    return datetime.fromtimestamp(START + SECONDS_APART * call, UTC).isoformat()


@pytest.fixture(scope="module")
def filled(
    clickhouse: ClickHouse, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[tuple[Client, list[Json]]]:
    """No row is cancelled, so that the rollups' counts of distinct keys stand."""
    rng = random.Random(1)
    calls: list[Json] = [
        {
            "provider": rng.choice(["openai", "anthropic"]),
            "status": rng.choice(["success", "success", "error"]),
            "user": f"user-{rng.randrange(3000)}",
            "millis": rng.randrange(1, 500),
        }
        for _ in range(CALLS)
    ]
    spans = [
        span(
            {**chat(), "gen_ai.provider.name": call["provider"], "padding": "x" * 1000}
            | {"user.id": call["user"], "session.id": f"of-{call['user']}", "gen_ai.agent.name": "planner"},
            start=START + SECONDS_APART * number,
            seconds=call["millis"] / 1000,
            status_code="ERROR" if call["status"] == "error" else "OK",
        )
        for number, call in enumerate(calls)
    ]
    with Console(tmp_path_factory.mktemp(DATABASE), clickhouse.config(DATABASE)) as console:
        client = console.client()
        for at in range(0, CALLS, 4000):
            client.send_spans(*spans[at : at + 4000])
        clickhouse.sql(f"OPTIMIZE TABLE {TABLE} FINAL")
        yield client, calls


@pytest.mark.parametrize(
    "filters",
    [{}, {"status": "error"}, {"provider": "openai"}, {"provider": "anthropic", "status": "success"}],
)
def test_counts_and_percentiles_agree_with_the_traffic(filled, filters):
    calls = [call for call in filled[1] if filters.items() <= call.items()]
    summary, users = filled[0].usage(**filters), len({call["user"] for call in calls})
    assert [summary[name] for name in ["traces", "users", "sessions"]] == [len(calls), users, users]
    assert summary["p50_latency_ms"] == sorted(call["millis"] for call in calls)[(len(calls) - 1) // 2]


@pytest.mark.parametrize("calls", [7999, 8000, 8001, 8192, 8193, 10_000])
def test_counts_are_exact_where_a_sketch_starts_to_estimate(filled, calls):
    assert filled[0].usage(to=start_of(calls))["traces"] == calls


@pytest.mark.parametrize(("by", "prefix"), [("user", ""), ("session", "of-")])
def test_a_ranking_adds_the_ends_of_its_range_to_the_whole_days(filled, by, prefix):
    first, end = 3000, 14_000
    requests = Counter(prefix + call["user"] for call in filled[1][first:end])
    query = {"from": start_of(first), "to": start_of(end), "group_by": by, "sort": "requests", "limit": 30}
    rows = filled[0].usage("attribution", **query)["rows"]
    ranked = sorted(requests.items(), key=lambda it: (-it[1], it[0]))
    assert [(row["key"], row["requests"]) for row in rows] == ranked[:30]


@pytest.mark.parametrize(("by", "prefix"), [("user", ""), ("session", "of-")])
@pytest.mark.parametrize(("offset", "limit"), [(0, 1), (0, 20), (35, 50), (1990, 20), (2500, 20)])
@pytest.mark.parametrize("sort", ["requests", "errors"])
def test_a_page_of_a_filtered_ranking_breaks_ties_by_name(filled, by, prefix, offset, limit, sort):
    """No call that succeeded is an error, so in that ranking all tie."""
    requests = Counter(prefix + call["user"] for call in filled[1] if call["status"] == "success")
    ranked = sorted(requests.items(), key=lambda it: (-it[1] if sort == "requests" else 0, it[0]))
    page = filled[0].usage(
        "attribution", group_by=by, status="success", sort=sort, offset=offset, limit=limit
    )
    assert [(row["key"], row["requests"]) for row in page["rows"]] == ranked[offset : offset + limit]
    assert page["has_more"]


@pytest.mark.parametrize("sort", ["requests", "errors"])
@pytest.mark.parametrize(("offset", "limit"), [(0, 20), (35, 50)])
def test_sessions_ranked_from_their_rollup_agree_with_the_traffic(filled, sort, offset, limit):
    counted = [call for call in filled[1] if sort == "requests" or call["status"] == "error"]
    ranked = sorted(Counter(f"of-{call['user']}" for call in counted).items(), key=lambda it: (-it[1], it[0]))
    page = filled[0].usage("attribution", group_by="session", sort=sort, offset=offset, limit=limit)
    assert [(row["key"], row[sort]) for row in page["rows"]] == ranked[offset : offset + limit]


@pytest.mark.parametrize(
    ("route", "query", "rollups"),
    [
        ("summary", {}, "by_model by_first_token by_latency counts_by_status"),
        ("summary", {"status": "error"}, "by_model by_first_token by_latency counts_by_status"),
        ("summary", {"provider": "openai"}, "by_model counts_by_model of_model"),
        ("summary", {"model": "gpt-4.1", "status": "success"}, "by_model counts_by_model"),
        ("summary", {"from": "2026-09-04T01:00:00Z"}, "by_model by_latency of_model"),
        ("summary", {"agent": "planner"}, "by_agent of_agent"),
        ("summary", {"user": "user-7"}, "by_user of_user"),
        ("summary", {"session": "of-user-7"}, "of_session"),
        ("timeseries", {"provider": "openai"}, "by_hour"),
        ("timeseries", {"agent": "planner", "step_seconds": 86400}, "by_agent"),
        ("attribution", {"group_by": "prompt"}, "by_prompt"),
        ("attribution", {"group_by": "user"}, "by_user"),
        ("attribution", {"group_by": "user", "provider": "openai", "limit": 1}, "of_model of_user"),
        ("attribution", {"group_by": "session", "limit": 1}, "by_session of_session"),
        ("attribution", {"group_by": "session", "sort": "tokens", "limit": 1}, "by_session"),
        ("attribution", {"group_by": "user", "status": "error"}, "by_user"),
    ],
)
def test_each_query_reads_its_rollups(clickhouse, filled, route, query, rollups):
    read = set()
    for plan in plans(clickhouse, lambda: filled[0].usage(route, **query)):
        tables = re.findall(r"ReadFromMergeTree \((\S+)\)", plan.steps)
        # A rollup that is read as a table has the table's name in a plan.
        for rollup in re.findall(r"mergeTreeProjection\(.*?(by_\w+)\)", plan.statement):
            tables[tables.index(TABLE)] = rollup
        read.update(tables)
    assert set(rollups.split()) <= read
    assert TABLE not in read


def test_a_trace_is_found_in_one_granule(clickhouse, filled):
    trace_id = filled[0].usage("recent", limit=1)["rows"][0]["trace_id"]
    [plan] = plans(clickhouse, lambda: filled[0].usage(f"traces/{trace_id}"))
    after, before = map(int, re.findall(r"Granules: (\d+)/(\d+)", plan.steps)[-1])
    # The filter lets one granule in a thousand through by chance.
    assert after <= 2 < before


class Plan(NamedTuple):
    statement: str
    steps: str


def plans(clickhouse: ClickHouse, ask: Callable[[], object]) -> Iterator[Plan]:
    httpx.get(clickhouse.url)
    ask()
    for statement in httpx.get(clickhouse.url).text.splitlines():
        if "relay_observation" in statement:
            explain = f"EXPLAIN indexes = 1 {statement}"
            yield Plan(
                statement, httpx.post(clickhouse.url, params={"database": DATABASE}, content=explain).text
            )
