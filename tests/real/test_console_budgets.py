"""Budgets: what counts towards them, who may change them, and whom they stop."""

import time
from datetime import UTC, datetime
from pathlib import Path

import httpx
import openai
import pytest

from console import Client, Console, Json, chat, span
from provider import Provider
from servers import http_server, wait_for

#: What `chat()` costs.
CALL = 0.0028


@pytest.fixture(autouse=True)
def away_from_midnight() -> None:
    """Every budget's day starts again then."""
    if (since := (time.time() + 60) % 86400) < 65:
        time.sleep(65 - since)


def budget(subject: str, name: str | None, limit_usd: float, period: str = "day", **more: object) -> Json:
    return {"subject": subject, "name": name, "period": period, "limit_usd": limit_usd, **more}


def put(client: Client, *budgets: Json) -> list[int]:
    return [client.json("PUT", "/v1/budgets", it)["id"] for it in budgets]


def spent(client: Client) -> dict[tuple[str | None, str], tuple[float, bool]]:
    budgets = client.read("/v1/budgets")["budgets"]
    return {(it["name"], it["period"]): (it["spent_usd"], it["exceeded"]) for it in budgets}


def stops(client: Client) -> list[Json]:
    return client.read("/v1/budgets/stops")["stops"]


def test_many_users_with_the_longest_names_have_their_budgets(client: Client) -> None:
    """Each quote is escaped, so these make the longest statement that there can be."""
    names = [f"{number:03}".ljust(256, "'") for number in range(130)]
    client.send_spans(*(span({**chat(), "user.id": name}) for name in names))
    put(client, *(budget("user", name, 1, "month") for name in names))
    assert spent(client) == {(name, "month"): (CALL, False) for name in names}
    over_midnights = {"from": "2020-01-01T12:00:00Z", "to": "2090-01-01T12:00:00Z"}
    page = client.usage("attribution", group_by="user", sort="recent", limit=127, **over_midnights)
    assert [row["requests"] for row in page["rows"]] == [1] * 127


def test_a_member_gets_only_its_own_spend(console: Console, client: Client) -> None:
    client.send_spans(
        span({**chat(), "user.id": "user-1", "spantap.app": "shop"}),
        span({**chat(), "user.id": "user-2", "spantap.app": "shop"}),
        span(chat()),
    )
    console.client().send_spans(span({**chat(), "user.id": "user-1", "spantap.app": "shop"}))
    # Neither a member with no calls nor one with another subject's name gets any of theirs.
    users = [budget("user", name, 0.005) for name in ["user-1", "idle", "shop"]]
    put(client, budget("workspace", None, 0.005), budget("app", "shop", 0.005, "month"), *users)
    put(client, budget("user", client.workspace, 0.005))
    assert spent(client) == {
        (None, "day"): (0.0084, True),
        ("shop", "month"): (0.0056, True),
        ("user-1", "day"): (CALL, False),
        ("idle", "day"): (0, False),
        ("shop", "day"): (0, False),
        (client.workspace, "day"): (0, False),
    }


def test_estimates_count_and_earlier_periods_do_not(client: Client) -> None:
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    midnight, first = today.timestamp(), today.replace(day=1).timestamp()
    estimate = {"gen_ai.operation.name": "chat", "spantap.estimated.cost.usd": 0.5}
    client.send_spans(
        span(estimate),
        span(chat(model="unlisted")),
        *[span(chat(), start=start) for start in [midnight, midnight - 0.001, first - 0.001]],
    )
    put(client, budget("workspace", None, 0.5028), budget("workspace", None, 1, "month"))
    of_month = 0.5028 if today.day == 1 else 0.5056
    assert spent(client) == {(None, "day"): (0.5028, True), (None, "month"): (of_month, False)}


def test_only_an_admin_changes_what_an_admin_set(console: Console, client: Client) -> None:
    admin, stranger = console.client("--admin", workspace=client.workspace), console.client()
    [own] = put(client, budget("user", "user-1", 1))
    assert put(client, budget("user", "user-1", 2)) == [own]
    assert stranger.delete(f"/v1/budgets/{own}").status_code == 404
    assert console.client("--gateway").put("/v1/budgets", json=budget("app", "a", 1)).status_code == 403

    assert put(admin, budget("user", "user-1", 3, hard_stop=True)) == [own]
    assert client.put("/v1/budgets", json=budget("user", "user-1", 99)).status_code == 403
    assert client.delete(f"/v1/budgets/{own}").status_code == 403
    [kept] = client.read("/v1/budgets")["budgets"]
    assert (kept["limit_usd"], kept["hard_stop"], kept["by_admin"]) == (3, True, True)
    assert spent(stranger) == {}

    admin.json("DELETE", f"/v1/budgets/{own}")
    assert spent(client) == {}


def test_a_bad_budget_is_refused(client: Client) -> None:
    for bad in [
        budget("user", None, 1),
        budget("app", " ", 1),
        budget("workspace", "named", 1),
        budget("user", "user-1", -1),
        budget("user", "user-1", 1e300),
        budget("user", "user-1", 1, "week"),
        budget("user", "user-1", 1, hardstop=True),
    ]:
        assert client.put("/v1/budgets", json=bad).status_code == 422, bad
    assert spent(client) == {}


def test_a_tap_is_told_only_of_spent_hard_stops(console: Console, client: Client) -> None:
    client.send_spans(span({**chat(), "user.id": "user-1", "spantap.app": "shop"}))
    put(client, budget("workspace", None, CALL), budget("user", "user-1", 1, hard_stop=True))
    [app] = put(client, budget("app", "shop", CALL, hard_stop=True))
    assert wait_for(lambda: stops(client)) == [{"workspace": None, "app": "shop", "user": None}]
    assert {"workspace": client.workspace, "app": "shop", "user": None} in stops(console.client("--gateway"))
    assert stops(console.client()) == []
    client.json("DELETE", f"/v1/budgets/{app}")
    wait_for(lambda: not stops(client))


def test_the_budget_of_a_project(console: Console, client: Client) -> None:
    def state(*budgets: Json) -> tuple[object, ...]:
        put(client, *budgets)
        it = client.read(f"{client.project}/budget")
        assert (it["current_spend_usd"], it["alert_threshold_pct"]) == (CALL, 80)
        assert it["exceeded"] == (it["status"] == "exceeded")
        percent = it["percentage_used"] and round(it["percentage_used"])
        return it["status"], it["budget_usd"], percent, it["enforcement_mode"]

    client.send_spans(span({**chat(), "user.id": "user-1"}))
    assert state(budget("user", "user-1", 0, hard_stop=True)) == ("unlimited", None, None, "alert")
    assert state(budget("workspace", None, 0.028, "month")) == ("ok", 0.028, 10, "alert")
    assert state(budget("workspace", None, 0.0031)) == ("warning", 0.0031, 90, "alert")
    assert state(budget("workspace", None, 0.0014)) == ("exceeded", 0.0014, 200, "alert")
    stopping = budget("workspace", None, CALL, "month", hard_stop=True)
    assert state(stopping) == ("exceeded", CALL, 100, "strict")
    assert console.client().get(f"{client.project}/budget").status_code == 403


def test_serve_stops_one_user_while_another_goes_on(tmp_path: Path, store: str) -> None:
    config = """builtins = false
        plugins = [{ builtin = 'openai' }]
        hosts = [{ host = '127.0.0.1', provider = 'openai' }]
        console.budget_interval_seconds = 1
    """
    with http_server(Provider) as upstream, Console(tmp_path, config + store, upstream) as console:
        wait_for(lambda: console.proxy in console.log.read_text())
        client = console.client(workspace="default")
        sdk = openai.OpenAI(base_url=f"{console.proxy}/v1", api_key="unused")

        def refusal(user: str) -> openai.APIStatusError | None:
            try:
                sdk.chat.completions.create(model="gpt-4.1", messages=[], extra_headers={"x-user-id": user})
            except openai.APIStatusError as error:
                return error
            return None

        def status_with_user_in_body(user: str) -> int:
            body = {"model": "gpt-4.1", "user": user}
            return httpx.post(f"{console.proxy}/v1/chat/completions", json=body).status_code

        # One call costs more than the first.
        put(
            client,
            budget("user", "user-1", 1e-5, hard_stop=True),
            budget("user", "user-2", 1, hard_stop=True),
        )
        assert (refusal("user-1"), refusal("user-2")) == (None, None)
        error = wait_for(lambda: refusal("user-1"))
        assert (error.status_code, error.code) == (402, "budget_exceeded")
        assert refusal("user-2") is None
        assert [status_with_user_in_body(user) for user in ["user-1", "user-2"]] == [402, 200]
        # One record each, so the SDK did not try again.
        assert wait_for(lambda: client.usage(user="user-2")["requests"] == 3)
        refused = client.usage(error_type="budget_exceeded")
        assert (refused["requests"], refused["cost_usd"], refused["estimated_cost_usd"]) == (2, 0, 0)

        console.kill()
        console.start()
        wait_for(lambda: console.log.read_text().count(f"listening on {console.proxy}") == 2)
        wait_for(lambda: refusal("user-1"))
        put(client, budget("user", "user-1", 1, hard_stop=True))
        wait_for(lambda: refusal("user-1") is None)


def test_a_stop_holds_whatever_the_console_makes_of_a_name(tmp_path: Path) -> None:
    users = [" spaced ", "two\nlines", "x" * 300]
    with http_server(Provider) as upstream, Console(tmp_path, "", upstream) as console:
        client = console.client(workspace="default")

        def statuses() -> list[int]:
            url = f"{console.proxy}/v1/chat/completions"
            return [
                httpx.post(url, json={"model": "m", "user": user}).status_code for user in [*users, "other"]
            ]

        put(client, *(budget("user", user, 0, hard_stop=True) for user in users))
        wait_for(lambda: statuses() == [402, 402, 402, 200], 20)
        assert client.put("/v1/budgets", json=budget("user", "[REDACTED]", 0)).status_code == 422


def test_a_budget_says_how_many_costs_are_unknown(client: Client) -> None:
    client.send_spans(span(chat(model="unlisted")), span(chat()))
    put(client, budget("workspace", None, 1))
    assert [(it["spent_usd"], it["unknown"]) for it in client.read("/v1/budgets")["budgets"]] == [(CALL, 1)]
