"""Write a spantap provider mapping in Python: subclass `Plugin` as `Mapper`, in `app.py`.

The contract that this wraps, with the meaning of each fact, is `wit/plugin.wit`.
"""

import json
from collections.abc import Mapping
from typing import Any

from componentize_py_types import Err
from wit.exports.spantap import plugin_v0_1 as exports
from wit.imports.spantap.plugin_v0_1 import documents, facts, host
from wit.imports.spantap.plugin_v0_1.facts import FinishReason, Placement
from wit.imports.spantap.plugin_v0_1.host import Level

__all__ = ["Call", "FinishReason", "Json", "Level", "Placement", "Plugin", "log", "refusal"]

Json = Any
Value = bool | int | float | str | list[str]

# What a document of an unexpected shape raises. Any other exception is a fault of the plugin.
_UNREADABLE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


def log(level: Level, message: object) -> None:
    """Writes to the operator's log."""
    host.log(Level(level), str(message))


def refusal(status: int, body: Json, headers: Mapping[str, str] | None = None) -> Json:
    """A manifest's `refusal`: the answer to a call that is over budget, which SDKs must not retry.

    `body` is text, or a value to send as JSON. In it, `{message}` stands for the reason.
    """
    text = body if isinstance(body, str) else json.dumps(body)
    return {"status": status, "headers": list((headers or {}).items()), "body": text}


class Call:
    """What is known of the exchange, and where a plugin reports what it finds.

    A method that is given `None` for its value does nothing, so that optional fields need no `if`.
    """

    def __init__(self, api: str, context: documents.Context) -> None:
        self.api = api
        self.status = context.status
        self.failed = context.status is not None and context.status >= 300
        self.captures = context.capture
        self.memory = context.memory
        # For what no method covers, append the types of the module `facts` to its lists.
        self.report = facts.Report([], [], [])
        self._has_output = False

    def request_model(self, model: str | None) -> None:
        if model:
            self.report.facts.append(facts.Fact_RequestModel(_text(model)))

    def response_model(self, model: str | None) -> None:
        if model:
            self.report.facts.append(facts.Fact_ResponseModel(_text(model)))

    def response_id(self, response_id: str | None) -> None:
        if response_id:
            self.report.facts.append(facts.Fact_ResponseId(_text(response_id)))

    def stream_requested(self, is_requested: bool | None = True) -> None:
        if is_requested:
            self.report.facts.append(facts.Fact_StreamRequested())

    def attribute(self, name: str, value: Value | None) -> None:
        """Sets a span attribute. The last value wins."""
        if value not in (None, "", []):
            self.report.facts.append(facts.Fact_Attribute(_attribute(name, value)))

    def usage(self, bucket: str, amount: float | None, placement: Placement = Placement.INSIDE) -> None:
        """Reports a bucket such as `input_tokens`. The last amount wins."""
        if amount is not None:
            usage = facts.Usage(facts.Name_Spelled(_text(bucket)), float(amount), Placement(placement))
            self.report.facts.append(facts.Fact_Usage(usage))

    def finish(self, choice: int, reason: FinishReason, raw: str) -> None:
        """Says why a choice finished; `raw` is the provider's own word."""
        self.report.facts.append(
            facts.Fact_Finish(facts.Finish(_index(choice), FinishReason(reason), _text(raw), None))
        )

    def end(self) -> None:
        """Says that this is the stream's terminal event."""
        self.report.facts.append(facts.Fact_End())

    def failure(self, code: str | int | None, message: str | None = None) -> None:
        """Says that the call failed, whatever its status. The message is kept only with content."""
        failure = facts.Failure(str(code) if code else None, _text(message) if message else None)
        self.report.facts.append(facts.Fact_Failure(failure))

    def remember(self, memory: bytes) -> None:
        """Keeps up to 1 KiB, as `memory`, for this exchange's later documents."""
        self.memory = bytes(memory)
        self.report.facts.append(facts.Fact_Remember(self.memory))

    def input_text(self, role: str, text: str | None) -> None:
        """Adds an input message, if content is captured."""
        if text and self.captures:
            self.report.content.append(facts.Content_Message(facts.Message(_text(role), None)))
            self._append(facts.Owner_Input(), text)

    def output_text(self, text: str | None, choice: int = 0) -> None:
        """Adds to a choice's text. Call it with capture off too: it times the first token."""
        if text and not self._has_output:
            self._has_output = True
            self.report.facts.append(facts.Fact_Output())
        if text and self.captures:
            self._append(facts.Owner_Output(_index(choice)), text)

    def counter(
        self,
        name: str,
        unit: str,
        value: float,
        labels: Mapping[str, Value] | None = None,
    ) -> None:
        """Adds to a counter of the plugin's own. `unit` is a UCUM unit, such as `{request}`."""
        self._sample(facts.Instrument.COUNTER, name, unit, value, labels or {})

    def histogram(
        self,
        name: str,
        unit: str,
        value: float,
        labels: Mapping[str, Value] | None = None,
    ) -> None:
        """Adds a sample to a histogram of the plugin's own. `unit` is a UCUM unit, such as `s`."""
        self._sample(facts.Instrument.HISTOGRAM, name, unit, value, labels or {})

    def _sample(
        self,
        kind: facts.Instrument,
        name: str,
        unit: str,
        value: float,
        labels: Mapping[str, Value],
    ) -> None:
        if value is None:
            return
        attributes = [_attribute(*label) for label in labels.items()]
        self.report.samples.append(facts.Sample(kind, _text(name), _text(unit), float(value), attributes))

    def _append(self, owner: facts.Owner, text: str) -> None:
        part = facts.Part(owner, 0, facts.Edit.APPEND, facts.PartKind_Text(), None, None, _text(text))
        self.report.content.append(facts.Content_Part(part))


class Plugin(exports.Mapper):
    """A mapping from one provider's traffic to facts. Override `describe`, and the hooks that you need."""

    def __init_subclass__(cls) -> None:
        if cls.__name__ == "Mapper":
            exports.mapper.guest(cls)

    def setup(self, settings: Json) -> None:
        """Takes the plugin's settings from the config. Raise `ValueError` to refuse them."""
        if settings:
            raise ValueError("this plugin has no settings")

    def describe(self) -> Json:
        """The manifest: which requests the plugin handles, and what it reads of them."""
        raise NotImplementedError

    def on_request(self, call: Call, body: Json) -> None:
        """Reads the request's body."""

    def on_response(self, call: Call, body: Json) -> None:
        """Reads a response that is not a stream. It may be an error: see `call.failed`."""

    def on_event(self, call: Call, name: str | None, data: Json) -> None:
        """Reads an event of a stream, whose data is a JSON object."""

    def on_text_event(self, call: Call, name: str | None, data: str) -> None:
        """Reads an event with any other data, such as `[DONE]`."""

    def on_request_header(self, call: Call, name: str, value: str) -> None:
        """Reads a declared header of the request."""

    def on_response_header(self, call: Call, name: str, value: str) -> None:
        """Reads a declared header of the response."""

    def on_path_parameter(self, call: Call, name: str, value: str) -> None:
        """Reads a `{parameter}` of the route."""

    def configure(self, settings: str) -> None:
        # Each call of the host's is made on a new object, so the one with the settings is kept apart.
        global _configured
        _configured = self
        try:
            self.setup(json.loads(settings))
        except ValueError as error:
            raise Err(str(error)) from error
        except KeyError as error:
            raise Err(f"{error} is missing") from error
        self._manifest = self.describe()

    def manifest(self) -> str:
        return json.dumps(_configured._manifest)

    def read(self, context: documents.Context, documents: list[documents.Document]) -> facts.Report:
        api = _configured._manifest["apis"][context.api]
        call = Call(api.get("name", api["operation"]), context)
        for position, document in enumerate(documents):
            call._has_output = False
            try:
                _configured._dispatch(call, document)
            except _UNREADABLE as error:
                # The message may quote the document, so only where it was raised is told by default.
                log(Level.WARN, f"cannot read a document: {type(error).__name__} at {_place(error)}")
                log(Level.DEBUG, repr(error))
                call.report.facts.append(facts.Fact_Unreadable(position))
        return call.report

    def _dispatch(self, call: Call, document: documents.Document) -> None:
        match document:
            case documents.Document_Request(body):
                self.on_request(call, json.loads(body))
            case documents.Document_Response(body):
                self.on_response(call, json.loads(body))
            case documents.Document_Event(event):
                self.on_event(call, event.name, json.loads(event.data))
            case documents.Document_TextEvent(event):
                self.on_text_event(call, event.name, event.data)
            case documents.Document_RequestHeader(pair):
                self.on_request_header(call, pair.name, pair.value)
            case documents.Document_ResponseHeader(pair):
                self.on_response_header(call, pair.name, pair.value)
            case documents.Document_PathParameter(pair):
                self.on_path_parameter(call, pair.name, pair.value)


_configured: Plugin


def _place(error: Exception) -> str:
    """The last line of the author's that the exception came through."""
    place, step = "", error.__traceback__
    while step:
        file = step.tb_frame.f_code.co_filename.rpartition("/")[2]
        if file != "spantap_guest.py" or not place:
            place = f"{file}:{step.tb_lineno}"
        step = step.tb_next
    return place


# A value of the wrong type would trap as the report crosses to the host, and lose all of it.
def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected a string, not {type(value).__name__}")
    return value


def _index(value: object) -> int:
    if not isinstance(value, int) or not 0 <= value < 2**32:
        raise TypeError("expected the index of a choice")
    return value


def _attribute(name: str, value: object) -> facts.Attribute:
    typed: facts.Value
    match value:
        case bool():
            typed = facts.Value_Boolean(value)
        case int() if -(2**63) <= value < 2**63:
            typed = facts.Value_Integer(value)
        case float():
            typed = facts.Value_Double(value)
        case list():
            typed = facts.Value_Texts([_text(item) for item in value])
        case _:
            typed = facts.Value_Text(_text(value))
    return facts.Attribute(facts.Name_Spelled(_text(name)), typed)
