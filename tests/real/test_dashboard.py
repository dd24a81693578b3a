"""The dashboard shows what was sent. Each figure is worked out here from the spans in `traffic`."""

import csv
import re
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import Browser, Route, expect, sync_playwright

from browser import Dashboard, launch
from console import Client, Console, Json, chat, span
from servers import wait_for

HOUR = 3600
TRACE = "ab" * 16
MARKUP = '<img src=x onerror="alert(1)"><script>alert(2)</script>&amp;/?#%'
MENU = ["Overview", "Requests", "Breakdown", "End users", "Sessions", "Prompts"]
MENU += ["Tap health", "Budgets", "Alerts", "Keys"]
NO_USAGE = {name: value for name, value in chat().items() if "usage" not in name}

expect.set_options(timeout=15_000)


def said(role: str, text: str) -> list[Json]:
    return [{"role": role, "parts": [{"type": "text", "content": text}]}]


def agent_run(start: float, whose: Json, question: str, tool: str) -> list[Json]:
    """Two calls, of $0.0028 and $0.0056, around a tool. The agent's span repeats their usage."""
    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "helper", **whose}
    usage = {"gen_ai.usage.input_tokens": 3000, "gen_ai.usage.output_tokens": 300}
    root = span(agent | usage, start=start, seconds=8, trace_id=TRACE)
    asked = {**whose, "gen_ai.input.messages": said("user", question)}
    answered = {"gen_ai.output.messages": said("assistant", "On Thursday."), "spantap.request.id": "req-last"}
    used = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}
    used |= {"gen_ai.tool.call.arguments": '{"order": 4471}', "gen_ai.tool.call.result": "in transit"}
    return [
        root,
        span(chat() | asked, root, start=start, seconds=2),
        span(used, root, start=start + 2, seconds=2),
        span(chat(2000, 200) | asked | answered, root, start=start + 4, seconds=4),
    ]


def traffic() -> list[Json]:
    now = time.time()
    first = {"spantap.app": "support", "user.id": "user-17", "session.id": "session-1"}
    second = {"spantap.app": "search", "user.id": "user-18", "gen_ai.prompt.name": "summary"}
    calls: list[tuple[float, Json]] = [
        # $0.56, at $0.40 and $1.60 a million tokens.
        (2, chat(1_000_000, 100_000, "gpt-4.1-mini") | second),
        (3, chat(500, 50, "home-made") | second),
        (4, NO_USAGE | first | {"spantap.estimated.cost.usd": 0.25}),
        (5, NO_USAGE | first | {"spantap.plugin.fault": "trap"}),
        (48, NO_USAGE | first | {"error.type": "429"}),
        # $2, before the default range.
        (240, chat(1_000_000, 0) | first),
    ]
    alone = [span(attributes, start=now - hours * HOUR) for hours, attributes in calls]
    return [*agent_run(now - 600, first, "Where is my order?", "find_order"), *alone]


@pytest.fixture(scope="module")
def console(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Console]:
    config = "[console.alerts]\ninterval_seconds = 1\n"
    with Console(tmp_path_factory.mktemp("dashboard"), config) as running:
        yield running


@pytest.fixture(scope="module")
def busy(console: Console) -> Client:
    """A workspace with `traffic`. No test adds calls to it."""
    client = console.client(workspace="busy")
    client.send_spans(*traffic())
    client.json("POST", "/v1/scores", {"trace_id": TRACE, "name": "helpful", "value": 0.75})
    return client


@pytest.fixture(scope="module")
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def ui(chromium: Browser, console: Console) -> Iterator[Dashboard]:
    """No test passes if the browser has reported an error."""
    with chromium.new_context(viewport={"width": 1440, "height": 900}, timezone_id="Asia/Kolkata") as context:
        dashboard = Dashboard(context.new_page(), console.url)
        yield dashboard
        assert dashboard.errors == []


def test_only_a_key_that_can_read_signs_in(ui: Dashboard, console: Console, busy: Client):
    page = ui.page
    page.goto(f"{ui.url}/#/users")
    for key, status, why in [("stk_no", 401, "unknown"), (console.client("--gateway").key, 403, "ingests")]:
        page.get_by_label("API key").fill(key)
        ui.press("Sign in")
        expect(page.get_by_role("alert")).to_contain_text(why)
        ui.expect_refusal(status)

    page.get_by_label("API key").fill(busy.key)
    page.keyboard.press("Enter")
    ui.expect_table("Groups", ["End user", "Requests"], [("user-18", "2"), ("user-17", "5")])
    page.reload()
    expect(page.get_by_role("heading", name="End users")).to_be_visible()
    assert page.evaluate("localStorage.length") == 0

    ui.press("Sign out")
    page.reload()
    expect(page.get_by_label("API key")).to_be_visible()


def test_a_link_signs_in_and_leaves_no_key_in_the_history(ui: Dashboard, console: Console, busy: Client):
    other = console.client("--admin")
    other.headers["x-workspace-id"] = quote("équipe & co")
    other.send_spans(span(chat()))
    ui.open(f"key={other.key}&workspace={quote('équipe & co')}")
    ui.expect_tiles({"Requests": "1", "Cost": "$0.0028"})
    history = ui.page.context.new_cdp_session(ui.page).send("Page.getNavigationHistory")["entries"]
    assert not any(other.key in entry["url"] for entry in history)

    ui.choose("Workspace", "busy")
    ui.expect_tiles({"Requests": "7"})
    ui.page.go_back()
    ui.expect_tiles({"Requests": "1"})


def test_an_admin_starts_in_the_busiest_workspace_or_else_the_default(ui: Dashboard, tmp_path: Path):
    with Console(tmp_path) as console:
        ui.url, menu = console.url, ui.page.get_by_role("combobox", name="Workspace")
        ui.open(f"key={console.client('--admin').key}")
        expect(menu).to_have_value("default")
        expect(ui.page.get_by_role("heading", name="Send your first request")).to_be_visible()

        console.client(workspace="dear").send_spans(span(chat(1_000_000)))
        console.client(workspace="lively").send_spans(span(chat()), span(chat()))
        ui.open(f"key={console.client('--admin').key}")
        expect(menu).to_have_value("lively")
        ui.follow("Breakdown")
        ui.press("Workspace")
        ui.expect_table("Groups", ["Workspace", "Requests"], [("dear", "1"), ("lively", "2")])


def test_the_overview_adds_up(ui: Dashboard, busy: Client):
    ui.open(f"key={busy.key}")
    ui.expect_tiles({"Requests": "7", "Cost": "$0.5684", "Tokens": "1.1M", "Error rate": "14.3%"})
    ui.expect_tiles({"Cost per request": "$0.1895", "p50 latency": "1 s", "p95 latency": "4 s"})
    ui.expect_tiles({"Traces": "6", "End users": "2", "Sessions": "1"})
    ui.expect_tiles({"p95 first token": "unknown", "Gateway cache hits": "unknown"})
    expect(ui.tile("Cost")).to_contain_text("plus ~$0.25 estimated and 2 unknown costs")
    expect(ui.card("Prompt and completion tokens")).to_contain_text(re.compile("1,003,500.*100,350"))
    expect(ui.card("Top end users").locator(".amount")).to_have_text(["$0.56", "$0.0084"])
    ui.expect_table("Score averages", ["Score", "Average"], [("helpful", "0.75")])

    by_model = [("gpt-4.1-mini", "1", "$0.56"), ("gpt-4.1", "5", "$0.0084"), ("home-made", "1", "unknown")]
    ui.expect_table("Cost table", ["Model", "Requests", "Cost"], by_model)
    ui.press("App", ui.card("Cost table"))
    ui.expect_table("Cost table", ["App", "Requests"], [("search", "2"), ("support", "5")])


def test_the_chart_is_read_by_keyboard_and_zoomed_by_dragging(ui: Dashboard, busy: Client):
    ui.open(f"key={busy.key}")
    ui.choose("Time range", "Last hour")
    ui.press("Tokens")
    chart = ui.page.get_by_role("figure", name="Tokens over time")
    prompt_tokens = 0
    for _ in range(25):
        chart.press("ArrowLeft")
        prompt_tokens += int(chart.locator("b").first.inner_text().replace(",", ""))
    assert prompt_tokens == 3000

    # From 12 hours ago to over an hour ago, which leaves out the agent's two calls.
    ui.choose("Time range", "Last 24 hours")
    box = chart.locator(".u-over").bounding_box()
    assert box
    ui.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 50)
    ui.page.mouse.down()
    ui.page.mouse.move(box["x"] + box["width"] * 23 / 24 - 20, box["y"] + 50, steps=4)
    ui.page.mouse.up()
    ui.expect_tiles({"Requests": "4"})
    assert "from=" in ui.page.url


def test_filters_and_the_range_live_in_the_url(ui: Dashboard, busy: Client):
    ui.open(f"key={busy.key}")
    ui.choose("Model", "gpt-4.1")
    ui.expect_tiles({"Requests": "5", "Cost": "$0.0084"})
    ui.choose("Time range", "Last 30 days")
    ui.page.reload()
    ui.expect_tiles({"Requests": "6", "Cost": "$2.01"})

    ui.follow("Requests")
    ui.choose("Status", "error")
    ui.expect_table("Requests", ["Status", "Cost"], [("429", "\N{EN DASH}")])
    ui.press("Clear")
    ui.press("Filter")
    ui.submit("Apply", {"Field": "End user", "Is exactly": "user-18"})
    ui.expect_table("Requests", ["Model", "Cost"], [("gpt-4.1-mini", "$0.56"), ("home-made", "unpriced")])

    # The price list has it, and no call has used it.
    ui.choose("Model", "gpt-4o")
    expect(ui.page.get_by_role("heading", name="No requests match")).to_be_visible()


def test_a_custom_range_is_in_the_readers_time_zone(ui: Dashboard, client: Client):
    noon = 1790000000 // 86400 * 86400 + 12 * HOUR
    client.send_spans(span(chat(), start=noon), span(chat(), start=noon + HOUR))
    day = time.strftime("%Y-%m-%d", time.gmtime(noon))
    ui.open(f"key={client.key}")
    ui.choose("Time range", "Custom…")
    ui.submit("Apply", {"From": f"{day}T17:29", "To": f"{day}T17:31"})
    ui.expect_tiles({"Requests": "1"})
    expect(ui.card("Recent requests")).to_contain_text("17:30:00")


def test_groups_sort_export_and_lead_to_their_calls(ui: Dashboard, busy: Client):
    ui.open(f"key={busy.key}")
    ui.follow("Breakdown")
    ui.press("App")
    columns = ["App", "Requests", "Output", "Cost"]
    rows = [("search", "2", "100K", "$0.56"), ("support", "5", "300", "$0.0084")]
    ui.expect_table("Groups", columns, rows)
    ui.press("Requests", ui.card("Groups"))
    ui.expect_table("Groups", columns, rows[::-1])

    with ui.page.expect_download() as download:
        ui.press("Export CSV")
    saved = csv.DictReader(download.value.path().read_text().splitlines())
    assert [(row["key"], row["cost_usd"]) for row in saved] == [("support", "0.0084"), ("search", "0.56")]

    ui.follow("search")
    ui.expect_table("Requests", ["Model"], [("gpt-4.1-mini",), ("home-made",)])
    ui.press("Clear")
    for page, member, requests in [("Sessions", "session-1", "5"), ("Prompts", "summary", "2")]:
        ui.settle()
        ui.follow(page)
        ui.follow(member)
        ui.expect_tiles({"Requests": requests})
    expect(ui.card("Every use, all time")).to_contain_text("$0.56")


def test_the_log_has_pages(ui: Dashboard, client: Client):
    # They are before the default range.
    client.send_spans(*[span(chat(number), start=1790000000 - number) for number in range(1, 53)])
    ui.open(f"key={client.key}")
    ui.follow("Requests")
    ui.press("Show all time")
    ui.expect_table("Requests", ["Input"], [(str(number),) for number in range(1, 51)])
    ui.press("Next")
    ui.expect_table("Requests", ["Input"], [("51",), ("52",)])
    expect(ui.page.get_by_role("button", name="Next")).to_be_disabled()


def test_a_request_opens_its_whole_trace(ui: Dashboard, busy: Client):
    page = ui.page
    ui.open(f"key={busy.key}")
    ui.follow("req-last")
    ui.expect_tiles({"Duration": "8 s", "Cost": "$0.0084", "Tokens": "3,300", "Spans": "4"})
    ui.expect_table("Tokens and cost", ["Input", "Cost"], [("1,000", "$0.0028"), ("2,000", "$0.0056")])
    ui.expect_table("Scores", ["Score", "Value"], [("helpful", "0.75")])
    turns = ["Where is my order", 'find_order.*"order": 4471.*in transit', "On Thursday"]
    expect(ui.card("Conversation").get_by_role("listitem")).to_have_text(
        [re.compile(it, re.DOTALL) for it in turns]
    )

    spans, details = page.get_by_role("treeitem"), page.get_by_role("complementary", name="Span")
    whole, *bars = [box for bar in spans.locator(".bar").all() if (box := bar.bounding_box())]
    eighths = [
        (8 * (bar["x"] - whole["x"]) / whole["width"], 8 * bar["width"] / whole["width"]) for bar in bars
    ]
    assert [(round(start, 1), round(length, 1)) for start, length in eighths] == [(0, 2), (2, 2), (4, 4)]

    expect(details).to_contain_text("req-last")
    spans.last.press("ArrowUp")
    expect(details).to_contain_text("gen_ai.tool.name")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowLeft")
    expect(spans).to_have_count(1)

    for sought in ["req-last", "no-such-id"]:
        page.keyboard.press("/")
        page.keyboard.type(f"{sought}\n")
        ui.settle()
        expect(page.get_by_role("main")).to_contain_text(TRACE if sought == "req-last" else "has no request")
    ui.expect_refusal(404, times=2)


def test_what_is_unknown_is_never_zero(ui: Dashboard, busy: Client):
    resource = {"service.name": "edge", "service.instance.id": "one"}
    attributes: list[Json] = [{"key": key, "value": {"stringValue": it}} for key, it in resource.items()]
    attributes.append({"key": "spantap.feed.dropped", "value": {"intValue": 12}})
    busy.json("POST", "/v1/traces", {"resourceSpans": [{"resource": {"attributes": attributes}}]})
    ui.open(f"key={busy.key}")
    ui.follow("Tap health")
    ui.expect_tiles({"Unpriced": "1", "Estimated": "1", "Missing": "1", "Faults": "1"})
    ui.expect_table("Plugin faults", ["Plugin fault", "Requests"], [("trap", "1")])
    ui.expect_table("Taps", ["Service", "Dropped spans"], [("edge", "12")])

    ui.follow("home-made", ui.card("Unpriced models"))
    ui.follow("Overview")
    ui.expect_tiles({"Requests": "1", "Cost": "unknown", "Cost per request": "unknown", "Tokens": "550"})
    expect(ui.page.get_by_role("main")).not_to_contain_text("$0")
    for gap, cost in [("estimated", "~$0.25"), ("missing", "unknown")]:
        ui.open(f"/requests?gap={gap}")
        ui.expect_table("Requests", ["Input", "Cost"], [("\N{EN DASH}", cost)])
        ui.card("Requests").get_by_role("cell", name="gpt-4.1").click()
        ui.expect_tiles({"Spans": "1", "Cost": "unknown", "Tokens": "unknown"})


def test_a_budget_is_set_changed_and_removed(ui: Dashboard, client: Client):
    client.send_spans(span(chat(1_000_000, 0) | {"user.id": "user-17"}, seconds=0), span(chat(), seconds=0))
    ui.open(f"key={client.key}")
    ui.follow("user-17")
    ui.press("Set budget")
    ui.submit("Save", {"Limit in US dollars": "1.5", "Hard stop": True})
    columns = ["Name", "Spent", "Limit", "Used", "State"]
    ui.expect_table("Budgets", columns, [("user-17", "$2.00", "$1.50", "133.3%", "spent: hard stop")])
    [budget] = client.read("/v1/budgets")["budgets"]
    assert [budget[it] for it in ["subject", "period", "limit_usd", "hard_stop"]] == [
        "user",
        "month",
        1.5,
        True,
    ]

    ui.press("Edit")
    ui.submit("Save", {"Limit in US dollars": "1e12"})
    expect(ui.page.get_by_role("alert")).to_contain_text("is from 0 to")
    ui.expect_refusal(422)
    ui.submit("Save", {"Limit in US dollars": "8"})
    ui.expect_table("Budgets", columns, [("user-17", "$2.00", "$8.00", "25%", "within budget")])

    ui.press("Remove")
    ui.submit("Remove")
    expect(ui.page.get_by_role("heading", name="No budgets yet")).to_be_visible()
    ui.press("Set budget")
    ui.submit("Save", {"Limit in US dollars": "2.0028"})
    ui.expect_table("Budgets", ["Applies to", "Used", "State"], [("Workspace", "100%", "over budget")])


def test_a_rule_is_added_and_its_breach_is_shown(ui: Dashboard, client: Client):
    client.send_spans(span(chat()), span(chat(), status_code="ERROR"))
    ui.open(f"key={client.key}")
    ui.follow("Alerts")
    ui.press("Add rule")
    ui.submit("Save", {"Metric": "Error rate", "Threshold": "25", "Window in minutes": "30"})
    ui.expect_table("Rules", ["Condition", "Window"], [("Error rate above 25%", "30 min")])
    wait_for(lambda: client.read("/v1/alerts")["notices"])
    ui.press("Refresh")
    expect(ui.card("Notices")).to_contain_text("is 50%; the threshold is 25%")
    expect(ui.card("Rules")).to_contain_text("in breach")


def test_an_admin_erases_a_user_and_manages_keys(ui: Dashboard, console: Console, client: Client):
    client.send_spans(*[span(chat() | {"user.id": user}) for user in ["user-17", "user-18"]])
    admin = console.client("--admin")
    ui.open(f"key={admin.key}&workspace={client.workspace}")
    ui.follow("user-17")
    ui.press("Erase")
    ui.submit("Erase")
    ui.expect_table("Groups", ["End user"], [("user-18",)])

    ui.follow("Keys")
    ui.press("Create key")
    ui.submit("Create", {"Label": "for CI"})
    made = Client(ui.url, ui.page.get_by_role("dialog").locator("pre").inner_text(), "")
    assert made.usage()["requests"] == 1
    ui.submit("Done")
    for row, revoked in [("for CI", made), ("yours", admin)]:
        ui.press("Revoke", ui.page.get_by_role("row").filter(has_text=row))
        ui.submit("Revoke")
        expect(ui.page.get_by_role("dialog")).to_have_count(0)
        assert revoked.get("/v1/keys").status_code == 401
    expect(ui.page.get_by_label("API key")).to_be_visible()
    assert all("401" in error for error in ui.errors)
    ui.errors.clear()


def test_captured_markup_stays_text_on_a_narrow_screen(ui: Dashboard, client: Client):
    name = MARKUP + "W" * 150
    whose = dict.fromkeys(["spantap.app", "user.id", "session.id", "gen_ai.prompt.name"], name)
    client.send_spans(*agent_run(time.time() - 60, whose, name, name), span(chat(model=name) | whose))
    client.json("POST", "/v1/scores", {"trace_id": TRACE, "name": name, "value": 1, "comment": name})
    client.json("PUT", "/v1/budgets", {"subject": "user", "name": name, "period": "day", "limit_usd": 1})
    client.json("POST", "/v1/alerts", {"metric": "score", "score": name, "threshold": 2})
    ui.page.set_viewport_size({"width": 360, "height": 740})
    ui.open(f"key={client.key}")
    lists = ["", "requests", "breakdown", "users", "sessions", "prompts", "health", "budgets", "alerts"]
    members = [f"{page}/{quote(name, safe='')}" for page in ["users", "sessions", "prompts"]]
    for path in [*lists, *members, f"traces/{TRACE}"]:
        ui.open(f"/{path}")
        expect(ui.page.locator(".body")).to_contain_text(name)
        expect(ui.page.locator("main img, main script")).to_have_count(0)
        assert ui.page.evaluate("document.documentElement.scrollWidth") == 360, path

    ui.press("Menu")
    ui.follow("Keys")
    expect(ui.page.get_by_role("navigation")).to_be_hidden()


def test_every_page_of_an_empty_workspace_says_what_to_do(ui: Dashboard, client: Client):
    ui.open(f"key={client.key}")
    texts = [f'url = "{ui.url}"'] * 6 + ["No tap has reported", "No budgets yet", "No rules yet", "yours"]
    for page, text in zip(MENU, texts, strict=True):
        ui.follow(page)
        expect(ui.page.get_by_role("heading", level=1)).to_have_text(page)
        expect(ui.page.get_by_role("main")).to_contain_text(text)

    ui.follow("Overview")
    client.send_spans(span(chat()))
    ui.press("Check again")
    ui.expect_tiles({"Requests": "1"})


def test_the_theme_follows_the_system_until_it_is_switched(ui: Dashboard, busy: Client):
    ui.page.emulate_media(color_scheme="dark")
    ui.open(f"key={busy.key}")
    expect(ui.page.locator("html")).to_have_css("color-scheme", "dark")
    ui.press("Switch theme")
    ui.page.reload()
    expect(ui.page.locator("html")).to_have_css("color-scheme", "light")


def test_it_works_behind_a_path_prefix_and_outlasts_an_outage(ui: Dashboard, console: Console, busy: Client):
    is_down = False

    def proxy(route: Route) -> None:
        assert route.request.url.startswith(f"{ui.url}/")
        if is_down and "/v1/" in route.request.url:
            route.fulfill(status=502, body="Bad Gateway")
        else:
            route.fulfill(response=route.fetch(url=route.request.url.replace(ui.url, console.url)))

    ui.url += "/tools/llm"
    ui.page.route("**/*", proxy)
    ui.open(f"key={busy.key}")
    ui.expect_tiles({"Requests": "7"})
    is_down = True
    ui.follow("Requests")
    expect(ui.page.get_by_role("alert")).to_contain_text("HTTP 502")
    ui.expect_refusal(502)
    is_down = False
    ui.press("Try again")
    expect(ui.card("Requests").locator("tbody tr")).to_have_count(7)
    ui.page.unroute_all(behavior="wait")
