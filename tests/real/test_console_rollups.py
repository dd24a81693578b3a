"""ClickHouse answers from rollups and sorted copies. Were one of no use, a query would only be slower."""

import random
import re
from collections import Counter
from collections.abc import Iterator

import httpx
import pytest

from console import ClickHouse, Client, Console, Json, chat, span

DATABASE = "rollups"
START = 20_700 * 86400
CALLS = 16_000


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
            start=START + 15 * number,
            seconds=call["millis"] / 1000,
            status_code="ERROR" if call["status"] == "error" else "OK",
        )
        for number, call in enumerate(calls)
    ]
    with Console(tmp_path_factory.mktemp(DATABASE), clickhouse.config(DATABASE)) as console:
        client = console.client()
        for at in range(0, CALLS, 4000):
            client.send_spans(*spans[at : at + 4000])
        clickhouse.sql(f"OPTIMIZE TABLE {DATABASE}.relay_observation FINAL")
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
        ("summary", {"provider": "openai"}, "by_model counts_by_provider of_model"),
        ("summary", {"from": "2026-09-04T01:00:00Z"}, "by_model by_latency of_model"),
        ("summary", {"agent": "planner"}, "by_agent of_agent"),
        ("summary", {"user": "user-7"}, "by_user of_user"),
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
    httpx.get(clickhouse.url)
    filled[0].usage(route, **query)
    statements = [it for it in httpx.get(clickhouse.url).text.splitlines() if "relay_observation" in it]
    options = {"database": DATABASE}
    plans = "".join(
        httpx.post(clickhouse.url, params=options, content=f"EXPLAIN {it}").text for it in statements
    )
    read = set(re.findall(r"ReadFromMergeTree \((\S+)\)", plans))
    assert set(rollups.split()) <= read
    assert f"{DATABASE}.relay_observation" not in read
