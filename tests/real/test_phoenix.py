"""Phoenix, which reads attributes by its own rules, shows spantap's spans as LLM calls."""

import json
import subprocess
import sys

import pytest

import phoenix_spans


@pytest.fixture(scope="module")
def spans(tmp_path_factory):
    output = tmp_path_factory.mktemp("phoenix") / "spans.json"
    script = 'PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"'
    private = ["unshare", "--map-root-user", "--net", "sh", "-c", script, "sh"]
    subprocess.run([*private, sys.executable, phoenix_spans.__file__, output], check=True)
    return json.loads(output.read_text())


def messages(span, side):
    """The role and the text of each message."""
    found: list[tuple[str, str]] = []
    attributes = span["attributes"]
    while f"llm.{side}_messages.{len(found)}.message.role" in attributes:
        prefix = f"llm.{side}_messages.{len(found)}.message"
        found.append((attributes[f"{prefix}.role"], attributes[f"{prefix}.content"]))
    return found


@pytest.mark.parametrize("config", phoenix_spans.CONFIGS)
def test_spans_are_llm_calls_with_their_tokens(spans, config):
    counts = ["prompt", "completion", "total", "prompt_details.cache_read"]
    keys = [f"llm.token_count.{count}" for count in counts]
    assert [(span["span_kind"], *map(span["attributes"].get, keys)) for span in spans[config]] == [
        ("LLM", 30, 4, 34, 20),
        ("LLM", 115, 6, 121, 100),
    ]


def test_only_openinference_gives_the_model_that_answered(spans):
    # Of the `gen_ai` names, Phoenix takes the requested model.
    keys = ["llm.model_name", "llm.token_count.prompt_details.cache_write"]
    assert {config: [*map(found[1]["attributes"].get, keys)] for config, found in spans.items()} == {
        "standard": ["claude-sonnet-4-5", 10],
        "openinference": ["claude-sonnet-4-5-20250929", 10],
    }


@pytest.mark.parametrize("config", phoenix_spans.CONFIGS)
def test_spans_have_their_messages(spans, config):
    conversation = [("system", "Be brief"), ("user", "Greet me")], [("assistant", "Hello")]
    assert [(messages(span, "input"), messages(span, "output")) for span in spans[config]] == [
        conversation
    ] * 2
