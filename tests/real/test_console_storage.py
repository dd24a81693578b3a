"""What is acknowledged stays, what is erased goes, and a store that fails comes back."""

import lzma
import os
import re
import secrets
import signal
import sqlite3
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import httpx

from console import ClickHouse, Client, Console, Json, chat, span
from servers import Handler, http_server, wait_for


def batch(size: int = 50) -> list[Json]:
    return [span({**chat(1, 1), "filler": secrets.token_hex(500)}) for _ in range(size)]


def post(client: Client, spans: list[Json]) -> httpx.Response:
    return client.post("/v1/traces", json={"spans": spans})


def assert_retryable(response: httpx.Response) -> None:
    assert (response.status_code, response.headers["retry-after"].isdigit()) == (503, True)


def test_a_kill_loses_nothing_that_was_acknowledged(tmp_path, store):
    with Console(tmp_path, store) as console:
        client = console.client()
        sent: list[list[Json]] = []
        acknowledged: list[list[Json]] = []

        def keep_sending() -> None:
            try:
                while True:
                    sent.append(spans := batch())
                    if post(client, spans).is_success:
                        acknowledged.append(spans)
            except httpx.TransportError:
                pass

        for enough in [10, 30, 100]:
            with ThreadPoolExecutor() as pool:
                senders = [pool.submit(keep_sending) for _ in range(4)]
                wait_for(lambda enough=enough: len(acknowledged) >= enough)  # type: ignore[misc]
                console.kill()
            assert not any(sender.exception() for sender in senders)
            console.start()
            stored = {row["span_id"] for row in client.usage("recent", limit=10000)["rows"]}
            assert {each["span_id"] for spans in acknowledged for each in spans} <= stored

        # An exporter sends again whatever it has no answer to.
        for spans in sent:
            if not any(spans is done for done in acknowledged):
                client.send_spans(*spans)
        assert client.usage()["requests"] == sum(map(len, sent))


def test_a_full_disk_is_retryable(tmp_path):
    console = Console(tmp_path)
    console.data.mkdir()
    mount = f'mount -t tmpfs -o size=8m disk {console.data} && head -c 6M /dev/zero >{console.data}/ballast && exec "$@"'
    console.command[:0] = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    with console:
        key = wait_for(lambda: console.log.read_text().partition("again: ")[2].strip())
        client, stored = Client(console.url, key, "w"), 0
        while (response := post(client, spans := batch())).is_success:
            stored += len(spans)
        assert_retryable(response)
        assert client.usage()["requests"] == stored > 0

        Path(f"/proc/{console.child.pid}/root{console.data}/ballast").unlink()
        client.send_spans(*spans)
        assert client.usage()["requests"] == stored + len(spans)


def test_a_stopped_clickhouse_is_retryable(tmp_path):
    (tmp_path / "other").mkdir()
    with ClickHouse(tmp_path / "other") as clickhouse, Console(tmp_path, clickhouse.config()) as console:
        client, spans = console.client(), batch()
        client.send_spans(*batch())
        clickhouse.kill()
        assert_retryable(post(client, spans))
        assert_retryable(client.get("/v1/telemetry/summary"))
        clickhouse.start()
        client.send_spans(*spans)
        assert client.usage()["requests"] == 2 * len(spans)


def test_overload_is_told_when_to_come_back(tmp_path):
    with Console(tmp_path) as console:
        client, release = console.client(), threading.Event()

        def slowly():
            yield b"{"
            release.wait()
            yield b"}"

        with ThreadPoolExecutor(128) as pool:
            headers = {"content-type": "application/json"}

            def hold_a_place() -> None:
                while not release.is_set():
                    try:
                        client.post("/v1/traces", content=slowly(), headers=headers)
                    except httpx.TransportError:
                        pass

            for _ in range(128):
                pool.submit(hold_a_place)
            time.sleep(1)
            try:
                refusal = wait_for(lambda: [it for it in [post(client, batch(1))] if not it.is_success], 20)[
                    0
                ]
            finally:
                release.set()
        assert (refusal.status_code, refusal.headers["retry-after"]) == (429, "1")
        client.send_spans(*batch(1))


def test_spans_count_as_load_after_their_sender_gives_up(tmp_path):
    (tmp_path / "other").mkdir()
    with ClickHouse(tmp_path / "other") as clickhouse, Console(tmp_path, clickhouse.config()) as console:
        client = console.client()

        def is_refused(_: int) -> bool:
            with suppress(httpx.TimeoutException):
                return client.post("/v1/traces", json={"spans": batch(1)}, timeout=1).status_code == 429
            return False

        clickhouse.child.send_signal(signal.SIGSTOP)
        with ThreadPoolExecutor(32) as pool:
            assert any(pool.map(is_refused, range(256)))
        clickhouse.child.send_signal(signal.SIGCONT)
        wait_for(lambda: post(client, batch(1)).is_success)


def test_a_clusters_tables_are_made_on_it_with_its_engine(tmp_path, clickhouse):
    """The engine that we test with cannot replicate, so it only parses the statements."""
    made = []

    class Recorder(Handler):
        def do_POST(self) -> None:
            statement = self.body().decode().strip()
            if statement.startswith("CREATE"):
                made.append(statement)
            self.begin(200, "application/octet-stream")
            if statement.startswith("SELECT"):
                # One column with no rows: there is no database yet, and then no version.
                self.wfile.write(b"\1\1x\6" + (b"String" if "databases" in statement else b"UInt32"))

    path = "'/tables/{table}', '{replica}'"
    with http_server(Recorder) as url:
        config = f"[console.clickhouse]\nurl = '{url}/db'\ncluster = 'eu 1'\n"
        with Console(tmp_path, f'{config}engine = "replicatedMergeTree({path})"'):
            pass
    parsed = [clickhouse.sql(f"SELECT formatQuerySingleLine($${it}$$) FORMAT TSVRaw") for it in made]
    assert [" ON CLUSTER `eu 1`" in statement for statement in parsed] == [True] * 4
    assert re.findall(r"ENGINE = (.*?\))", " ".join(parsed)) == [
        f"ReplicatedMergeTree({path})",
        f"ReplicatedVersionedCollapsingMergeTree({path}, sign, revision)",
        f"ReplicatedReplacingMergeTree({path})",
    ]
    assert "expected MergeTree" in refusal_to_start(Console(tmp_path, f"{config}engine = 'Log'"))


def refusal_to_start(console: Console) -> str:
    ran = subprocess.run(
        console.command, capture_output=True, text=True, check=False, timeout=60, env=os.environ
    )
    assert ran.returncode == 1
    return ran.stderr


def test_newer_data_is_refused_untouched(tmp_path, clickhouse):
    with Console(tmp_path) as console:
        assert "another console" in refusal_to_start(console)
    for name in ["telemetry.db", "console.db"]:
        for version in [99, 1]:
            with closing(sqlite3.connect(console.data / name)) as database:
                database.execute(f"PRAGMA user_version = {version}")
            if version > 1:
                before = (console.data / name).read_bytes()
                assert f"{name} has format version 99" in refusal_to_start(console)
                assert (console.data / name).read_bytes() == before

    with Console(tmp_path, clickhouse.config("newer")) as console:
        clickhouse.sql("INSERT INTO newer.spantap_version VALUES (99)")
    assert "format version 99" in refusal_to_start(console)


def test_an_end_user_is_erased(tmp_path, store):
    with Console(tmp_path, store) as console:
        admin, elsewhere = console.client("--admin", workspace="w"), console.client()
        root = span({"note": "private words"})
        theirs, anothers = (span({**chat(), "user.id": user}, root) for user in ["erased-user", "kept"])
        admin.send_spans(root, theirs, anothers, *batch(4200))
        elsewhere.send_spans(span({**chat(), "user.id": "kept"}))
        admin.json("POST", "/v1/scores", {"trace_id": root["trace_id"], "name": "private score", "value": 1})
        admin.json(
            "PUT", "/v1/budgets", {"subject": "user", "name": "erased-user", "period": "day", "limit_usd": 1}
        )

        assert admin.json("DELETE", "/v1/users/erased-user") == {"traces": 1}
        assert [it["user"] for it in admin.usage(f"traces/{root['trace_id']}")["spans"]] == ["kept"]
        assert [admin.usage()[name] for name in ["requests", "users", "scores"]] == [4201, 1, []]
        kept = b"".join(file.read_bytes() for file in console.data.iterdir())
        assert [word for word in [b"erased-user", b"private"] if word in kept] == []

        admin.json("DELETE", "/v1/users/kept")
        assert [client.usage()["users"] for client in [admin, elsewhere]] == [0, 1]


def test_a_span_that_is_revised_during_its_erasure_stays_erased(tmp_path, store):
    with Console(tmp_path, store) as console, ThreadPoolExecutor() as threads:
        admin = console.client("--admin", workspace="w")
        parents = [span({"session.id": "late"}) for _ in range(2000)]
        admin.send_spans(*(span({**chat(), "user.id": "erased-user"}, parent) for parent in parents))
        erasure = threads.submit(admin.json, "DELETE", "/v1/users/erased-user")
        admin.send_spans(*parents)
        assert erasure.result() == {"traces": 2000}
        assert admin.usage("recent")["rows"] == []


def test_retention_is_off_until_it_is_set(tmp_path, store):
    with Console(tmp_path, store) as console:
        client = console.client()
        client.send_spans(*(span(chat(), start=time.time() - days * 86400) for days in [400, 8.01, 6.9]))
        client.json("POST", "/v1/scores", {"trace_id": "t", "name": "old", "value": 1, "time": "2020-01-01"})
        assert client.usage()["requests"] == 3
        assert client.usage("configured")["retention_days"] is None
        console.kill()
        console.config.write_text(f"[console]\nretention_days = 7\n{store}")
        console.start()
        wait_for(lambda: client.usage()["requests"] == 1, 30)
        configured = client.usage("configured")
        assert (configured["store"], configured["retention_days"]) == ("clickhouse" if store else "sqlite", 7)
        assert client.usage()["scores"] == []


def test_data_of_the_first_format_opens_whole(tmp_path):
    console = Console(tmp_path)
    console.data.mkdir()
    for file in Path(__file__).parents[1].glob("frozen/console-1/*.xz"):
        (console.data / file.stem).write_bytes(lzma.decompress(file.read_bytes()))
    with console:
        client = console.client(workspace="w")
        names = ["requests", "traces", "users", "input_tokens", "cost_usd", "p95_latency_ms", "scores"]
        scores = [{"name": "good", "average": 0.5, "count": 1}]
        assert [client.usage(prompt="faq")[name] for name in names] == [
            4200,
            2100,
            3,
            4200000,
            11.76,
            1000,
            scores,
        ]
        for by in [
            "team",
            "app",
            "model",
            "provider",
            "session",
            "agent",
            "environment",
            "status",
            "gap",
            "fault",
        ]:
            assert [
                row["requests"] for row in client.usage("attribution", group_by=by, sort="tokens")["rows"]
            ] == [4200]
        assert [it["user"] for it in client.usage("traces/t1")["spans"]] == ["user-2", "user-0"]
        assert client.read(f"{client.project}/executions", has_templates=True)["total"] == 2100
        kept = [
            client.read(path)[name]
            for path, name in [("/v1/budgets", "budgets"), ("/v1/alerts", "rules"), ("/v1/keys", "keys")]
        ]
        assert [len(each) for each in kept] == [1, 1, 2]


def test_a_clickhouse_database_of_the_first_format_opens_whole(tmp_path, clickhouse):
    clickhouse.sql("CREATE DATABASE first")
    dump = lzma.decompress((Path(__file__).parents[1] / "frozen/clickhouse-1.sql.xz").read_bytes())
    for statement in dump.decode().split(";\n")[:-1]:
        clickhouse.sql(statement)
    with Console(tmp_path, clickhouse.config("first")) as console:
        client = console.client(workspace="w")
        client.send_spans(span({**chat(), "user.id": "user-0", "session.id": "session-0"}))
        names = ["requests", "traces", "users", "sessions", "cost_usd", "p95_latency_ms"]
        assert [client.usage()[name] for name in names] == [13, 13, 3, 4, 0.0364, 1000]
        assert client.usage()["scores"] == [{"name": "good", "average": 0.5, "count": 1}]
        assert client.usage(user="user-0")["requests"] == 5
        rows = client.usage("attribution", group_by="session", limit=2)["rows"]
        assert [(row["key"], row["requests"]) for row in rows] == [("session-0", 4), ("session-1", 3)]
        oldest = client.usage("recent", offset=12)["rows"][0]
        assert oldest.items() < client.usage(f"traces/{oldest['trace_id']}")["spans"][0].items()
