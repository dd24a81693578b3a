"""Sends calls through spantap to Phoenix, and writes to a file the spans that Phoenix has for each config.

Phoenix binds its gRPC port on all interfaces, so this runs only in a network namespace of its own.
"""

import json
import socket
import sys
from pathlib import Path
from typing import Any

import anthropic
import openai

from provider import Provider
from servers import TOOLS, free_port, get, http_server, process, spantap, wait_for

CONFIGS = {"standard": "", "openinference": 'conventions = ["openinference"]'}


def spans_of(phoenix: str, upstream: str, project: str) -> list[dict[str, Any]]:
    variables = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": phoenix,
        "OTEL_RESOURCE_ATTRIBUTES": f"openinference.project.name={project}",
        "OTEL_METRICS_EXPORTER": "none",
        "OTEL_LOGS_EXPORTER": "none",
    }
    with spantap(upstream, variables, "--capture-content", config=CONFIGS[project]) as proxy:
        question: Any = {"role": "user", "content": "Greet me"}
        gpt = openai.OpenAI(base_url=f"{proxy}/v1", api_key="key", max_retries=0)
        gpt.chat.completions.create(
            model="gpt-4.1", messages=[{"role": "system", "content": "Be brief"}, question]
        )
        claude = anthropic.Anthropic(base_url=proxy, api_key="key", max_retries=0)
        list(
            claude.messages.create(
                model="claude-sonnet-4-5", max_tokens=9, system="Be brief", messages=[question], stream=True
            )
        )

    def stored() -> list[dict[str, Any]] | None:
        if project not in [known["name"] for known in json.loads(get(f"{phoenix}/v1/projects"))["data"]]:
            return None
        spans = json.loads(get(f"{phoenix}/v1/projects/{project}/spans"))["data"]
        return spans if len(spans) >= 2 else None

    return sorted(wait_for(stored), key=lambda span: span["start_time"])


def main(output: Path) -> None:
    links = [name for _, name in socket.if_nameindex()]
    assert links == ["lo"], "the network is not private"
    port = free_port()
    variables = {
        "PHOENIX_HOST": "127.0.0.1",
        "PHOENIX_PORT": str(port),
        "PHOENIX_WORKING_DIR": str(output.parent / "phoenix"),
        "PHOENIX_TELEMETRY_ENABLED": "false",
        "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
        "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
    }
    command = [str(TOOLS / "phoenix/bin/phoenix"), "serve"]
    with process(command, port, variables), http_server(Provider) as upstream:
        spans = {project: spans_of(f"http://127.0.0.1:{port}", upstream, project) for project in CONFIGS}
    output.write_text(json.dumps(spans))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
