"""A server that answers as OpenAI and Anthropic do, with events 200 ms apart."""

import json
import time
from typing import Any, ClassVar

from servers import Handler

Json = dict[str, Any]
GAP = 0.2

CHAT_USAGE = {"prompt_tokens": 30, "completion_tokens": 4, "prompt_tokens_details": {"cached_tokens": 20}}
CHAT = {"id": "chatcmpl-1", "created": 1, "model": "gpt-4.1-2025-04-14"}
RESPONSE = {"id": "resp_1", "object": "response", "model": "gpt-5-2025-08-07", "output": []}
RESPONSE_USAGE = {"input_tokens": 9, "output_tokens": 50, "output_tokens_details": {"reasoning_tokens": 40}}
MESSAGE = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5-20250929"}
MESSAGE_USAGE = {"input_tokens": 5, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 10}


def chunk(delta: Json, reason: str | None = None) -> Json:
    return {**CHAT, "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}


WHOLE: dict[str, Json] = {
    "/v1/chat/completions": {
        **CHAT,
        "choices": [
            {"index": 0, "message": {"role": "assistant", "content": "Hello"}, "finish_reason": "stop"}
        ],
        "usage": CHAT_USAGE,
    },
    "/v1/embeddings": {
        "model": "text-embedding-3-small",
        "data": [{"embedding": [1.0]}],
        "usage": {"prompt_tokens": 2},
    },
    "/v1/messages": {
        **MESSAGE,
        "content": [{"type": "text", "text": "Hello"}],
        "stop_reason": "end_turn",
        "usage": {**MESSAGE_USAGE, "output_tokens": 6},
    },
}

# In each stream, the first output is the event at position 2.
FIRST_OUTPUT = 2
STREAMS: dict[str, list[Json]] = {
    "/v1/chat/completions": [
        chunk({"role": "assistant"}),
        chunk({"content": ""}),
        chunk({"content": "Hello"}),
        chunk({}, "stop"),
        {**CHAT, "choices": [], "usage": CHAT_USAGE},
    ],
    "/v1/responses": [
        {"type": "response.created", "response": RESPONSE},
        {"type": "response.in_progress", "response": RESPONSE},
        {"type": "response.output_text.delta", "output_index": 0, "delta": "Hello"},
        {
            "type": "response.completed",
            "response": {**RESPONSE, "status": "completed", "usage": RESPONSE_USAGE},
        },
    ],
    "/v1/messages": [
        {
            "type": "message_start",
            "message": {**MESSAGE, "content": [], "usage": {**MESSAGE_USAGE, "output_tokens": 1}},
        },
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Hello"}},
        {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}, "usage": {"output_tokens": 6}},
        {"type": "message_stop"},
    ],
}


class Provider(Handler):
    #: For each stream: when its request came, and when each event was sent.
    timelines: ClassVar[list[tuple[float, list[float]]]] = []

    def do_POST(self) -> None:
        start, request = time.monotonic(), json.loads(self.body())
        if request["model"] == "missing":
            self.reply(404, {"error": {"type": "not_found_error", "message": f"no model for {request}"}})
        elif request.get("stream"):
            self.stream(start, request.get("stream_options", {}).get("include_usage", True))
        else:
            self.reply(200, WHOLE[self.path])

    def reply(self, status: int, body: Json) -> None:
        self.begin(status, "application/json")
        self.wfile.write(json.dumps(body).encode())

    def stream(self, start: float, with_usage: bool) -> None:
        sent: list[float] = []
        self.timelines.append((start, sent))
        self.begin(200, "text/event-stream")
        events = [event for event in STREAMS[self.path] if with_usage or "usage" not in event]
        for position, event in enumerate(events, 1):
            time.sleep(max(0, start + position * GAP - time.monotonic()))
            name = f"event: {event['type']}\n" if "type" in event else ""
            sent.append(time.monotonic())
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
