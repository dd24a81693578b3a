"""Who may see what. The routes come from the OpenAPI document, so a new one is tried without being listed."""

import csv
import re
import subprocess
import sys
from pathlib import Path

import httpx

from console import Client, Console, Json, chat, span
from servers import wait_for

TRACE = "5" * 32
ADMIN_ONLY = {
    "GET /v1/admin/chargeback",
    "POST /v1/keys",
    "DELETE /v1/keys/{key_id}",
    "DELETE /v1/users/{user}",
}
OF_A_GATEWAY = {"POST /v1/traces", "POST /api/v1/traces", "GET /v1/budgets/stops"}


def routes(console: Console) -> list[tuple[str, str]]:
    paths = httpx.get(f"{console.url}/openapi.json").json()["paths"]
    return [(method.upper(), path) for path, methods in paths.items() for method in methods]


def fill(client: Client, word: str) -> Json:
    """Puts the word in all that a workspace can hold, under ids that are the same in each. Gives the ids."""
    whose = dict.fromkeys(
        ["user.id", "spantap.app", "gen_ai.agent.name", "deployment.environment.name"], word
    )
    shared = {"spantap.request.id": "r", "gen_ai.prompt.name": "p", "session.id": "s"}
    content = {"gen_ai.input.messages": [{"role": "user", "content": word}]}
    client.send_spans(span({**chat(model=word), **whose, **shared, **content}, trace_id=TRACE, span_id="1"))
    tap = {"service.name": word, "service.instance.id": "i"}
    resource = [{"key": name, "value": {"stringValue": it}} for name, it in tap.items()]
    resource.append({"key": "spantap.feed.dropped", "value": {"intValue": "1"}})
    client.json("POST", "/v1/traces", {"resourceSpans": [{"resource": {"attributes": resource}}]})
    client.json("POST", "/v1/scores", {"id": "1", "trace_id": TRACE, "name": word, "value": 1})
    limit = {"subject": "user", "name": word, "period": "day", "limit_usd": 0, "hard_stop": True}
    rule = {"metric": "score", "score": word, "threshold": 0}
    return {
        "budgets": client.json("PUT", "/v1/budgets", limit)["id"],
        "alerts": client.json("POST", "/v1/alerts", rule)["id"],
    }


def try_route(
    client: Client, method: str, path: str, project: str, ids: Json, **body: object
) -> httpx.Response:
    values = {"project_id": project, "trace_id": TRACE, "request_id": "r", "prompt_id": "p", "user": "secret"}
    url = path.format(**values, id=ids.get(path.split("/")[2], 0), key_id=client.key[:12])
    return client.request(method, url, json=None if method in {"GET", "DELETE"} else body)


def test_no_route_answers_without_a_key_in_force(console):
    revoked, gateway, member = console.client("--admin"), console.client("--gateway"), console.client()
    assert revoked.get("/v1/keys").is_success
    console.key_command("revoke", revoked.key[:12])
    keyless = Client(console.url, member.key, member.workspace)
    del keyless.headers["x-api-key"]

    assert len(routes(console)) > 35
    for method, path in routes(console):
        name = f"{method} {path}"
        statuses = [
            try_route(it, method, path, member.workspace, {}).status_code
            for it in [keyless, revoked, gateway, member]
        ]
        assert statuses[:2] == [401, 401], name
        assert (statuses[2] == 403) == (name not in OF_A_GATEWAY), name
        assert (statuses[3] == 403) == (name in ADMIN_ONLY), name


def test_a_key_reaches_only_its_own_workspace(console):
    theirs, ours = console.client(), console.client()
    ids = fill(theirs, "secret")
    fill(ours, "ours")
    ours.headers["x-workspace-id"] = theirs.workspace

    def seen_by(client: Client) -> dict[str, str]:
        reads = [path for method, path in routes(console) if method == "GET"]
        return {path: try_route(client, "GET", path, client.workspace, ids).text for path in reads}

    wait_for(lambda: theirs.read("/v1/budgets/stops")["stops"])
    before = seen_by(theirs)
    assert sum("secret" in text for text in before.values()) >= 15
    for method, path in routes(console):
        for project in [ours.workspace, theirs.workspace]:
            response = try_route(ours, method, path, project, ids, teamId=theirs.workspace)
            assert "secret" not in response.text, path
            assert theirs.key[:12] not in response.text, path
            if "{project_id}" in path and project == theirs.workspace:
                assert response.status_code == 403, path
    assert ours.usage()["requests"] == 1

    # Unlike the bodies above, these are valid.
    fill(ours, "again")
    ours.json("POST", f"{ours.project}/executions", {"trace_id": TRACE, "model": "again"})
    ours.send_spans(
        span({**chat(), "spantap.workspace": theirs.workspace}, trace_id=TRACE, parent_span_id="1")
    )
    assert seen_by(theirs) == before


def test_a_gateway_ingests_for_all_and_an_admin_chooses(tmp_path, store):
    with Console(tmp_path, store) as console:
        gateway, admin = console.client("--gateway"), console.client("--admin")
        gateway.headers["x-workspace-id"] = "ignored"
        named = [{"spantap.workspace": "é 1"}, {"relay.workspace": "é 1"}, {}]
        gateway.send_spans(*(span({**chat(), **each}) for each in named))

        assert admin.json("POST", "/v1/telemetry/summary", {"teamId": "default"})["requests"] == 0
        assert (
            admin.put(
                "/v1/budgets", json={"subject": "workspace", "period": "day", "limit_usd": 1}
            ).status_code
            == 400
        )
        assert admin.read("/api/projects/default/executions")["total"] == 1
        admin.headers["x-workspace-id"] = "%C3%A9 1"
        assert admin.usage()["requests"] == 2
        rows = csv.DictReader(admin.get("/v1/admin/chargeback?format=csv").text.splitlines())
        assert [(row["key"], row["cost_usd"]) for row in rows] == [("é 1", "0.0056"), ("default", "0.0028")]


def test_the_first_start_alone_prints_a_key_and_only_hashes_are_kept(tmp_path):
    with Console(tmp_path) as console:
        member = console.client()
        console.kill()
        console.start()
        [key] = re.findall(r"stk_\w+", console.log.read_text())
        assert Client(console.url, key, "").read("/api/me/context")["is_platform_admin"]
        listed = console.key_command("list")
    kept = listed.encode() + b"".join(file.read_bytes() for file in console.data.iterdir())
    for each in [key, member.key]:
        assert each[:12] in listed
        assert each[12:].encode() not in kept
    assert [file.stat().st_mode & 0o077 for file in [console.data, *console.data.glob("*.db*")]] == [0] * 7


def test_schemathesis_finds_no_server_error(tmp_path, store):
    with Console(tmp_path, store) as console:
        admin = console.client("--admin", workspace="w")
        fill(admin, "word")
        (tmp_path / "schemathesis.toml").write_text(
            f'[parameters]\nproject_id = "w"\n"path.trace_id" = "{TRACE}"\n'
        )
        headers = ["--header", f"X-API-Key: {admin.key}", "--header", "X-Workspace-ID: w"]
        checks = [
            "--checks",
            "not_a_server_error,response_schema_conformance",
            "--phases",
            "fuzzing" if store else "coverage,fuzzing",
        ]
        limits = ["--max-examples", "25", "--seed", "1", "--exclude-operation-id", "revoke_key"]
        command = [str(Path(sys.executable).with_name("schemathesis")), "run", f"{console.url}/openapi.json"]
        ran = subprocess.run(
            [*command, *headers, *checks, *limits], cwd=tmp_path, capture_output=True, text=True, check=False
        )
        assert ran.returncode == 0, ran.stdout[-6000:]
        assert f"Tested: {len(routes(console)) - 1}" in ran.stdout
