"""Alerts: each kind of rule, and their notices at a webhook and at a real SMTP server."""

import email
import email.policy
import json
import ssl
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.message import EmailMessage
from pathlib import Path
from typing import Any

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from console import Client, Console, Json, chat, names, span
from servers import Handler, free_port, http_server, wait_for

OFTEN = "[console.alerts]\ninterval_seconds = 1\n"
MARKER = "the number of requests"


@dataclass
class Receivers:
    """A webhook and a mail server."""

    config: str = ""
    is_refusing: bool = False
    refused: list[str] = field(default_factory=list)
    posts: list[Json] = field(default_factory=list)
    mails: list[EmailMessage] = field(default_factory=list)
    recipients: set[str] = field(default_factory=set)

    async def handle_DATA(self, server: object, session: object, envelope: Any) -> str:
        if self.is_refusing:
            self.refused.append("email")
            return "451 Try later"
        self.recipients.update(envelope.rcpt_tos)
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def texts(self) -> list[list[str]]:
        return [[post["text"] for post in self.posts], [mail.get_content().strip() for mail in self.mails]]

    def settled(self, console: Console) -> list[list[str]]:
        """What each has got, once every rule has been checked again and its notices have been sent.

        Rules are checked in order and notices sent in order, so a new rule's notice comes after them.
        """
        client = console.client()
        client.send_spans(span(chat(), start=time.time() - 7200))
        add(client, "requests", 0, window_seconds=86400)
        wait_for(lambda: all(any(f'"{client.workspace}"' in it for it in got) for got in self.texts()))
        return [[text for text in got if MARKER not in text] for got in self.texts()]


@pytest.fixture
def receivers() -> Iterator[Receivers]:
    it = Receivers()

    class Webhook(Handler):
        def do_POST(self) -> None:
            post, is_refusing = json.loads(self.body()), it.is_refusing
            if is_refusing:
                it.refused.append("webhook")
            else:
                it.posts.append(post)
            self.begin(503 if is_refusing else 200, "text/plain")

    smtp = Controller(it, hostname="127.0.0.1", port=free_port(), server_hostname="localhost")
    smtp.start()
    with http_server(Webhook) as url:
        it.config = f"""webhook = '{url}/hook'
            [console.alerts.email]
            smtp = 'smtp://127.0.0.1:{smtp.port}'
            from = 'spantap@example.com'
            to = ['first@example.com', 'second@example.com']
        """
        yield it
    smtp.stop()


def add(client: Client, metric: str, threshold: float | None = None, **more: object) -> int:
    return client.json("POST", "/v1/alerts", {"metric": metric, "threshold": threshold, **more})["id"]


def notices(client: Client) -> list[str]:
    return [notice["text"] for notice in reversed(client.read("/v1/alerts")["notices"])]


def failure(error_type: str = "overloaded", **more: Any) -> Json:
    return span({**chat(), "error.type": error_type}, status_code="ERROR", **more)


def restart(console: Console) -> None:
    console.kill()
    console.start()


def test_one_breach_and_one_recovery_across_refusals_and_restarts(
    tmp_path: Path, receivers: Receivers
) -> None:
    state = "across the gateway, the error rate over the last 15m is {}%; the threshold is 10%"
    breach, recovery = f"Alert: {state.format(100)}", f"Recovered: {state.format(5)}"
    with Console(tmp_path, f"{OFTEN}gateway = true\n{receivers.config}") as console:
        client, receivers.is_refusing = console.client(), True
        client.send_spans(failure())
        wait_for(lambda: all(receivers.refused.count(name) > 1 for name in ["webhook", "email"]))
        console.kill()
        receivers.is_refusing = False
        console.start()
        assert receivers.settled(console) == [[breach]] * 2

        restart(console)
        assert receivers.settled(console) == [[breach]] * 2

        receivers.refused.clear()
        receivers.is_refusing = True
        client.send_spans(*[span(chat()) for _ in range(19)])
        wait_for(lambda: set(receivers.refused) == {"webhook", "email"})
        receivers.is_refusing = False
        assert receivers.settled(console) == [[breach, recovery]] * 2

        restart(console)
        assert receivers.settled(console) == [[breach, recovery]] * 2
        assert [console.log.read_text().count(text) for text in [breach, recovery]] == [1, 1]
        assert receivers.recipients == {"first@example.com", "second@example.com"}
        assert notices(console.client("--admin")) == [breach, recovery]
        assert client.read("/v1/alerts")["rules"] == notices(client) == []


def test_names_from_traffic_stay_text(tmp_path: Path, receivers: Receivers) -> None:
    name = "<!channel> @here [a](http://a.example) <b>é</b>\r\nBcc: third@example.com\r\n.\r\n"
    with Console(tmp_path, OFTEN + receivers.config) as console:
        client = console.client()
        add(client, "new_error_type")
        client.send_spans(failure(name))
        [posted], [mailed] = receivers.settled(console)

    assert not any(markup in posted for markup in ["<", ">", "@here", "://", "](", "\n"])
    assert "&lt;!channel&gt; @here [a](http://a.example)" in posted.replace("\u200b", "")
    assert (receivers.posts[0]["mrkdwn"], receivers.posts[0]["parse"]) == (False, "none")
    mail = receivers.mails[0]
    assert name.strip().replace("\r\n", "  ") in mailed
    assert mail["subject"].split() == ["[spantap]", *mailed.split()]
    assert (mail.get_content_type(), mail["bcc"], len(receivers.recipients)) == ("text/plain", None, 2)


def test_each_kind_of_rule_fires_and_recovers(tmp_path: Path, store: str) -> None:
    # A threshold that the traffic passes, one that it only reaches, and what the notice says.
    kinds = {
        "spend_usd": (0.5, 0.5056, "spend over the last 10s is $0.5056; the threshold is $0.5"),
        "requests": (3, 4, "the number of requests over the last 10s is 4;"),
        "error_rate": (0.2, 0.25, "the error rate over the last 10s is 25%;"),
        "p95_latency_ms": (1999, 2000, "p95 latency over the last 10s is 2000 ms;"),
        "p95_first_token_ms": (499, 500, "p95 time to first token over the last 10s is 500 ms;"),
        "score": (0.6, 0.5, 'the average of the score "good" over the last 10s is 0.5;'),
    }
    with Console(tmp_path, OFTEN + store) as console:
        loud, quiet = console.client(), console.client()
        quiet.send_spans(failure(start=time.time() - 86400))
        for position, client in enumerate([loud, quiet]):
            estimate = {"gen_ai.operation.name": "chat", "spantap.estimated.cost.usd": 0.5}
            stream = {**chat(), "gen_ai.response.time_to_first_chunk": 0.5}
            now = time.time()
            calls = [span(it, start=now) for it in [estimate, stream, chat(model="unlisted")]]
            client.send_spans(*calls, failure(start=now, seconds=2))
            scores = [{"trace_id": f"t{it}", "name": "good", "value": it} for it in [0, 1]]
            client.json("POST", "/v1/scores", [*scores, {"trace_id": "t", "name": "other", "value": 0}])
            for metric, kind in kinds.items():
                threshold, score = kind[:2][position], "good" if metric == "score" else None
                add(client, metric, threshold, score=score, window_seconds=10)
            add(client, "new_error_type", window_seconds=10)

        def states() -> set[bool]:
            return {bool(rule["breached_since"]) for rule in loud.read("/v1/alerts")["rules"]}

        wait_for(lambda: states() == {True})
        wait_for(lambda: states() == {False})
        told = notices(loud)
        assert [text.split(":")[0] for text in told] == ["Alert"] * 7 + ["Recovered"] * 7
        for expected in [*(kind[2] for kind in kinds.values()), 'a new error type, "overloaded"']:
            assert any(f'in the workspace "{loud.workspace}", ' in it and expected in it for it in told), told
        assert notices(quiet) == []


def test_latency_across_the_gateway(tmp_path: Path) -> None:
    with Console(tmp_path, f"{OFTEN}gateway = true\np95_latency_ms = 2000") as console:
        admin = console.client("--admin")
        console.client().send_spans(span(chat(), seconds=3))
        [breach] = wait_for(lambda: notices(admin))
        assert breach.startswith("Alert: across the gateway, p95 latency over the last 15m is 3000 ms")
        console.client().send_spans(*[span(chat()) for _ in range(19)])
        [recovery] = wait_for(lambda: notices(admin)[1:])
        assert recovery.startswith("Recovered: across the gateway, p95 latency over the last 15m is 1000 ms")


def test_a_flood_of_error_types_gives_five_notices(tmp_path: Path, receivers: Receivers) -> None:
    with Console(tmp_path, OFTEN + receivers.config) as console:
        client = console.client()
        add(client, "new_error_type")
        for prefix in "ba":
            client.send_spans(*[failure(prefix + next(names)) for _ in range(20)])
            assert [len(got) for got in receivers.settled(console)] == [5, 5]


def test_a_rule_is_valid_and_its_workspaces_own(console: Console, client: Client) -> None:
    for bad in [
        {"metric": "score", "threshold": 1},
        {"metric": "requests"},
        {"metric": "requests", "threshold": -1},
        {"metric": "requests", "threshold": 1, "window_seconds": 0},
        {"metric": "requests", "threshold": 1, "webhook": console.url},
        {"metric": "error_rate", "threshold": 10},
        {"metric": "new_error_type", "threshold": 1},
    ]:
        assert client.post("/v1/alerts", json=bad).status_code == 422, bad
    rule, stranger = add(client, "requests", 1), console.client()
    assert stranger.read("/v1/alerts")["rules"] == []
    assert [it.delete(f"/v1/alerts/{rule}").status_code for it in [stranger, client, client]] == [
        404,
        204,
        404,
    ]


@pytest.mark.parametrize(
    ("setting", "problem"),
    [
        ("webhook = 'SECRET'", "alerts.webhook"),
        ("email = { smtp = 'SECRET', from = 'a@example.com', to = ['b@example.com'] }", "is not a URL"),
        (
            "email = { smtp = 'smtp://mail.invalid', from = 'a', to = ['b@example.com'] }",
            "not an email address",
        ),
        ("email = { smtp = 'smtp://mail.invalid', from = 'a@example.com', to = [] }", "has no address"),
    ],
)
def test_a_bad_channel_is_refused_at_start(tmp_path: Path, setting: str, problem: str) -> None:
    command = Console(tmp_path, OFTEN + setting).command
    ran = subprocess.run(command, check=False, capture_output=True, text=True, timeout=60)
    assert ran.returncode == 1 and problem in ran.stderr and "SECRET" not in ran.stderr, ran.stderr


def test_a_password_is_not_sent_in_the_clear(tmp_path: Path, receivers: Receivers) -> None:
    with Console(tmp_path, OFTEN + receivers.config.replace("smtp://", "smtp://user:SECRET@")) as console:
        client = console.client()
        add(client, "requests", 0)
        client.send_spans(span(chat()))
        wait_for(lambda: receivers.posts and "cannot send a notice by email" in console.log.read_text())
        assert "STARTTLS" in console.log.read_text() and "SECRET" not in console.log.read_text()
        assert receivers.mails == []


@pytest.mark.filterwarnings("ignore:.*login_data", "ignore:Requiring AUTH while not requiring TLS")
@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
def test_email_with_tls_and_a_password(tmp_path: Path, scheme: str) -> None:
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    make = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test"]
    make += ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run([*make, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)

    got, port = Receivers(), free_port()
    how: Json = {"tls_context": tls} if scheme == "smtp" else {"ssl_context": tls, "auth_require_tls": False}
    how["authenticator"] = lambda *given: AuthResult(success=tuple(given[-1]) == (b"user", b"p@ss"))
    smtp = Controller(got, "127.0.0.1", port, server_hostname="localhost", auth_required=True, **how)
    url = f"{scheme}://user:p%40ss@127.0.0.1:{port}"
    console = Console(
        tmp_path, f"{OFTEN}email = {{ smtp = '{url}', from = 'a@example.com', to = ['b@example.com'] }}"
    )
    console.command[:0] = ["env", f"SSL_CERT_FILE={certificate}"]
    smtp.start()
    with console:
        client = console.client()
        add(client, "requests", 0)
        client.send_spans(span(chat()))
        [mail] = wait_for(lambda: got.mails, 30)
    smtp.stop()
    assert mail["subject"].startswith("[spantap] Alert: ")
