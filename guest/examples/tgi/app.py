"""The native API of Hugging Face's Text Generation Inference, streamed or not."""

from spantap_guest import Call, FinishReason, Json, Plugin, refusal

PARAMETERS = {
    "max_new_tokens": "max_tokens",
    "temperature": "temperature",
    "top_p": "top_p",
}
BUCKETS = {"x-prompt-tokens": "input_tokens", "x-generated-tokens": "output_tokens"}
REASONS = {
    "eos_token": FinishReason.STOP,
    "stop_sequence": FinishReason.STOP,
    "length": FinishReason.LENGTH,
}


class Mapper(Plugin):
    def setup(self, settings: Json) -> None:
        # A server runs one model, and its traffic does not say which.
        self.model = settings["model"]

    def describe(self) -> Json:
        details = [f"details.{key}" for key in ("finish_reason", "input_length", "generated_tokens")]
        generate = {
            "name": "generate",
            "operation": "text_completion",
            "routes": ["POST /generate", "POST /generate_stream"],
            "request": {
                "fields": [f"parameters.{key}" for key in PARAMETERS],
                "content": ["inputs"],
            },
            "response_headers": [*BUCKETS, "x-queue-time"],
            "response": {
                "fields": [*details, "error_type"],
                "content": ["generated_text", "error"],
            },
            "event": {
                "fields": [*details, "error_type", "token.special"],
                "masked": ["token.text", "generated_text"],
                "content": ["error"],
            },
            # Only the last event has `generated_text`, and it has `details` only if they were asked for.
            "wake": {"keys": ["generated_text", "error"]},
        }
        over_budget = refusal(402, {"error": "{message}", "error_type": "budget_exceeded"})
        return {"name": "tgi", "version": "0.1.0", "refusal": over_budget, "apis": [generate]}

    def on_request(self, call: Call, body: Json) -> None:
        call.request_model(self.model)
        call.input_text("user", body.get("inputs"))
        for key, name in PARAMETERS.items():
            call.attribute(f"gen_ai.request.{name}", (body.get("parameters") or {}).get(key))

    def on_response_header(self, call: Call, name: str, value: str) -> None:
        if name in BUCKETS:
            call.usage(BUCKETS[name], int(value))
        else:
            call.histogram("tgi.queue.duration", "s", int(value) / 1000)

    def on_response(self, call: Call, body: Json) -> None:
        call.output_text(body.get("generated_text"))
        self.read_ending(call, body)

    def on_event(self, call: Call, name: str | None, data: Json) -> None:
        if "token" in data and not data["token"].get("special"):
            call.output_text(data["token"]["text"])
        if data.get("generated_text") is not None:
            call.end()
        self.read_ending(call, data)

    def read_ending(self, call: Call, body: Json) -> None:
        if "error_type" in body:
            call.failure(body["error_type"], body.get("error"))
        if details := body.get("details"):
            call.usage("input_tokens", details.get("input_length"))
            call.usage("output_tokens", details["generated_tokens"])
            call.finish(
                0,
                REASONS.get(details["finish_reason"], FinishReason.OTHER),
                details["finish_reason"],
            )
