"""Dakora's API, through its own client."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

import pytest
from dakora import Dakora

from console import Client, Json, chat, span

MARKER = "<!--dakora:prompt_id=faq,version=2-->\n"


def ask(client: Client, method: str, *arguments: str, **options: Any) -> Any:
    async def run() -> Any:
        dakora = Dakora(api_key=client.key, base_url=str(client.base_url).rstrip("/"))
        project = (await dakora.get("/api/me/context")).json()["project_id"]
        try:
            return await getattr(dakora.executions, method)(project, *arguments, **options)
        finally:
            await dakora.close()

    return asyncio.run(run())


def said(role: str, *parts: str | Json) -> Json:
    return {
        "role": role,
        "parts": [{"type": "text", "content": it} if isinstance(it, str) else it for it in parts],
    }


@pytest.fixture
def run(client: Client) -> list[Json]:
    """An agent that asks a model, calls a tool, and asks again."""
    start = time.time() - 100
    asked = [said("user", f"{MARKER}Weather?")]
    called = [
        said("assistant", {"type": "tool_call", "id": "c1", "name": "weather", "arguments": {"city": "Oslo"}})
    ]
    answered = [said("tool", {"type": "tool_call_response", "id": "c1", "response": "rain"})]
    tool = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "weather",
        "gen_ai.tool.call.id": "c1",
    }
    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "helper", "session.id": "s"}
    root = span(
        {**agent, "gen_ai.input.messages": asked, "gen_ai.usage.input_tokens": 3000}, start=start, seconds=9
    )
    first = {**chat(), "gen_ai.input.messages": asked, "gen_ai.output.messages": called}
    second = {
        **chat(2000, 200, "gpt-4.1-mini"),
        "gen_ai.operation.name": "generate_content",
        "gen_ai.input.messages": asked + called + answered,
        "gen_ai.output.messages": [{**said("assistant", "Rain."), "finish_reason": "stop"}],
    }
    steps = [first, {**tool, "gen_ai.tool.call.result": "rain"}, second]
    spans = [root, *(span(step, root, start=start + 2 * at + 1) for at, step in enumerate(steps))]
    assert [client.send_spans(each)["executions_created"] for each in reversed(spans)] == [1, 0, 0, 0]
    return spans


def log(client: Client, trace_id: str, **more: object) -> None:
    execution = {"trace_id": trace_id, "provider": "Anthropic", "model": "claude-sonnet-4-5", **more}
    for _ in range(2):
        answer = client.json("POST", f"{client.project}/executions", execution)
        assert answer == {"trace_id": trace_id, "status": "logged"}


def test_the_list_has_a_row_for_each_trace_and_takes_every_filter(client, run):
    log(client, "demo 1", tokens_in=1000, tokens_out=100, latency_ms=250, source="cli", metadata={"a": 1})
    log(client, "demo-2", cost_usd=1.5, agent_id="other")
    traced = run[0]["trace_id"]

    second, first, agents = ask(client, "list")
    assert (second["cost_usd"], second["total_tokens_in"], second["latency_ms"]) == (1.5, None, None)
    assert [first[name] for name in ["cost_usd", "latency_ms", "source", "metadata"]] == [
        0.0045,
        250,
        "cli",
        {"a": 1},
    ]
    expected = {
        "agent_id": "helper",
        "model": "gpt-4.1",
        "total_tokens_in": 3000,
        "total_tokens_out": 300,
        "cost_usd": 0.00392,
        "latency_ms": 9000,
        "template_count": 1,
        "span_type_breakdown": {"agent": 1, "chat": 2, "tool": 1},
        "unique_models": ["gpt-4.1", "gpt-4.1-mini"],
        "has_errors": False,
    }
    assert {name: agents[name] for name in expected} == expected

    filters: list[tuple[Json, list[str]]] = [
        ({"provider": "OPENAI"}, [traced]),
        ({"provider": "open"}, []),
        ({"model": "SONNET"}, ["demo-2", "demo 1"]),
        ({"model": "%"}, []),
        ({"agent_id": "helper"}, [traced]),
        ({"prompt_id": "faq"}, [traced]),
        ({"prompt_id": "fa"}, []),
        ({"has_templates": True}, [traced]),
        ({"has_templates": False}, ["demo-2", "demo 1"]),
        ({"min_cost": 1e-05}, ["demo-2", "demo 1", traced]),
        ({"min_cost": 0.004}, ["demo-2", "demo 1"]),
        ({"start": first["created_at"], "end": first["created_at"].removesuffix("Z")}, ["demo 1"]),
    ]
    for options, found in filters:
        listed = ask(client, "list", include_metadata=True, **options)
        assert ([it["trace_id"] for it in listed["executions"]], listed["total"]) == (found, len(found)), (
            options
        )
    paged = ask(client, "list", include_metadata=True, page=2, page_size=2)
    assert (paged["executions"], paged["total"], paged["limit"], paged["offset"]) == ([agents], 3, 2, 2)
    for query, status in [("limit=0", 422), ("limit=1001", 422), ("start=2027-01-02&end=2027-01-01", 400)]:
        assert client.get(f"{client.project}/executions?{query}").status_code == status


def test_one_execution_is_shown_in_each_way(client, run):
    trace_id, ids = run[0]["trace_id"], [each["span_id"] for each in run]
    detail = ask(client, "get", trace_id, include_messages=True)
    assert (detail["span_id"], detail["type"], detail["total_cost_usd"]) == (ids[1], "chat", 0.0028)
    assert [it["parts"] for it in detail["input_messages"]] == [said("user", "Weather?")["parts"]]
    assert [(it["prompt_id"], it["version"], it["message_index"]) for it in detail["template_usages"]] == [
        ("faq", "2", 0)
    ]
    assert [it["span_id"] for it in detail["child_spans"]] == [ids[0], *ids[2:]]
    last = ask(client, "get", trace_id, span_id=ids[3])
    assert (last["tokens_in"], last["input_messages"], last["output_messages"]) == (2000, [], [])

    hierarchy = ask(client, "get_hierarchy", trace_id)["spans"]
    assert [(it["span_id"], it["depth"]) for it in hierarchy] == list(zip(ids, [0, 1, 1, 1], strict=True))

    events = ask(client, "get_timeline", trace_id, compact_tools=False)["events"]
    assert [(it["kind"], it.get("text"), it["lane"]) for it in events] == [
        ("user", "Weather?", "helper"),
        ("tool_call", None, "helper"),
        ("tool_result", None, "helper"),
        ("assistant", "Rain.", "helper"),
    ]
    _, tool, _ = ask(client, "get_timeline", trace_id, compact_tools=True)["events"]
    assert [tool[name] for name in ["kind", "name", "arguments", "output", "ok"]] == [
        "tool",
        "weather",
        {"city": "Oslo"},
        "rain",
        True,
    ]
    assert client.get(f"{client.project}/executions/nothing/timeline").status_code == 404


def test_templates_and_relatives_are_found(client, run):
    history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    usages = [{"prompt_id": name, "version": "1", "inputs": {"x": 1}} for name in ["greeting", "faq"]]
    more = {
        "parent_trace_id": run[0]["trace_id"],
        "session_id": "s",
        "agent_id": "helper",
        "latency_ms": 4000,
    }
    log(
        client,
        "child",
        tokens_in=1000,
        tokens_out=100,
        conversation_history=history,
        template_usages=usages,
        **more,
    )

    analytics = [client.read(f"{client.project}/prompts/{name}/analytics") for name in ["faq", "unused"]]
    assert [list(it.values()) for it in analytics] == [
        ["faq", 2, 0.00842, 2000, 4000, 400],
        ["unused", 0, 0, 0, 0, 0],
    ]
    detail = ask(client, "get", "child", include_messages=True)
    assert (detail["span_id"], detail["template_usages"][1]["inputs"]) == ("child-root", {"x": 1})
    assert [it["role"] for it in detail["input_messages"] + detail["output_messages"]] == [
        "user",
        "assistant",
    ]

    related = ask(client, "get_related", run[0]["trace_id"])
    assert [it["trace_id"] for it in related["children"] + related["siblings"]] == ["child", "child"]
    assert related["session_agents"] == [{"agent_id": "helper", "trace_count": 2}]
    assert ask(client, "get_related", "child")["parent"]["trace_id"] == run[0]["trace_id"]


def event(name: str, **attributes: str) -> Json:
    return {"name": name, "attributes": attributes}


OLDER_FORMS: list[Callable[[], Json]] = [
    lambda: span(
        {
            **chat(),
            **{f"gen_ai.prompt.{at}.role": role for at, role in [(10, "user"), (2, "system")]},
            **{f"gen_ai.prompt.{at}.content": text for at, text in [(10, "Hi"), (2, "Be brief")]},
            "gen_ai.completion.0.role": "assistant",
            "gen_ai.completion.0.tool_calls.0.name": "f",
            "gen_ai.completion.0.tool_calls.0.arguments": '{"a": 1}',
        }
    ),
    lambda: span(
        {
            **chat(),
            "gen_ai.system_instructions": "Be brief",
            "llm.input_messages.0.message.role": "user",
            "llm.input_messages.0.message.contents.0.message_content.text": "Hi",
            "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "f",
            "llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments": '{"a": 1}',
        }
    ),
    lambda: span(
        chat(),
        events=[
            event("gen_ai.system.message", content="Be brief"),
            event("gen_ai.user.message", content="Hi"),
            event(
                "gen_ai.choice",
                message='{"tool_calls": [{"function": {"name": "f", "arguments": {"a": 1}}}]}',
            ),
        ],
    ),
]


@pytest.mark.parametrize("form", OLDER_FORMS)
def test_messages_are_read_in_older_forms(client, form):
    client.send_spans(call := form())
    events = ask(client, "get_timeline", call["trace_id"], compact_tools=False)["events"]
    assert [(it.get("role") or it["name"], it.get("text") or it["arguments"]) for it in events] == [
        ("system", "Be brief"),
        ("user", "Hi"),
        ("f", {"a": 1}),
    ]


def test_the_same_answer_to_another_question_is_no_repeat(client):
    root, answer = span({}), {"gen_ai.output.messages": [said("assistant", "spam")]}
    calls = [{**chat(), **answer, "gen_ai.input.messages": [said("user", text)]} for text in "ab"]
    client.send_spans(*(span(call, root, start=time.time() - 9 + 2 * at) for at, call in enumerate(calls)))
    events = ask(client, "get_timeline", root["trace_id"])["events"]
    assert [event["text"] for event in events] == ["a", "spam", "b", "spam"]
