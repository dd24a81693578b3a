"""ClickHouse answers from rollups. Were one of no use, it would read the rows, and only be slower."""

import random
import re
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
            start=START + number,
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


@pytest.mark.parametrize(
    ("route", "query", "rollups"),
    [
        ("summary", {}, "by_agent by_first_token by_latency counts_by_status"),
        ("summary", {"status": "error"}, "by_agent by_first_token by_latency counts_by_status"),
        ("summary", {"provider": "openai"}, "by_agent counts_by_provider"),
        ("summary", {"agent": "planner"}, "by_agent of_filters"),
        ("summary", {"user": "user-7"}, "by_user of_user"),
        ("timeseries", {"provider": "openai"}, "by_hour"),
        ("attribution", {"group_by": "prompt"}, "by_prompt"),
        ("attribution", {"group_by": "user"}, "by_user"),
        ("attribution", {"group_by": "session", "limit": 1}, "by_session"),
    ],
)
def test_each_query_reads_its_rollups(clickhouse, filled, route, query, rollups):
    httpx.get(clickhouse.url)
    filled[0].usage(route, **query)
    statements = [it for it in httpx.get(clickhouse.url).text.splitlines() if "relay_observation" in it]
    settings = {
        "optimize_arithmetic_operations_in_aggregate_functions": 0,
        "optimize_functions_to_subcolumns": 0,
    }
    options: Json = {"database": DATABASE, **settings}
    plans = "".join(
        httpx.post(clickhouse.url, params=options, content=f"EXPLAIN {it}").text for it in statements
    )
    assert set(rollups.split()) <= set(re.findall(r"ReadFromMergeTree \((\S+)\)", plans))
