"""A real Collector takes spans, metrics and log records over each protocol."""

import subprocess

import openai
import pytest

from otel_collector import attributes, collector
from provider import Provider
from servers import http_server, spantap

CONFIG = """
hosts = [{ host = "127.0.0.1", provider = "openai" }]
prices.models = [{ model = "gpt-4.1*", input_mtok = 2, cache_read_mtok = 1, output_mtok = 10 }]
content.capture = "event_only"
"""
COST = (10 * 2 + 20 * 1 + 4 * 10) / 1e6
PROMPT = 'Say "héllo" 🙂\n'
TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


def export(otel, protocol, **settings):
    """Makes a call that succeeds and one that fails, with these `OTEL_EXPORTER_OTLP_` settings."""
    settings |= {"protocol": protocol, "endpoint": otel.grpc if protocol == "grpc" else otel.http}
    variables = {f"OTEL_EXPORTER_OTLP_{name.upper()}": value for name, value in settings.items()}
    with http_server(Provider) as upstream, spantap(upstream, variables, config=CONFIG) as proxy:
        parent = {"traceparent": f"00-{TRACE}-{PARENT}-01"}
        gpt = openai.OpenAI(base_url=f"{proxy}/v1", api_key="key", max_retries=0, default_headers=parent)
        gpt.chat.completions.create(model="gpt-4.1", messages=[{"role": "user", "content": PROMPT}])
        with pytest.raises(openai.NotFoundError):
            gpt.chat.completions.create(model="missing", messages=[])


def check_signals(otel):
    good, bad = sorted(otel.spans(), key=lambda span: span["startTimeUnixNano"])
    assert (good["name"], good["traceId"], good["parentSpanId"]) == ("chat gpt-4.1", TRACE, PARENT)
    assert (good["status"], bad["status"]["code"]) == ({}, 2)
    expected = {
        "gen_ai.usage.input_tokens": 30,
        "gen_ai.is_streaming": False,
        "gen_ai.response.finish_reasons": ["stop"],
        "spantap.cost.usd": pytest.approx(COST),
    }
    assert {name: attributes(good)[name] for name in expected} == expected

    [cost] = otel.points("spantap.cost.usd")
    assert cost["asDouble"] == pytest.approx(COST)
    [tokens] = otel.points("gen_ai.client.inference.usage.input_tokens")
    assert (tokens["asInt"], attributes(tokens)["gen_ai.request.model"]) == ("30", "gpt-4.1")
    [sizes] = [
        point
        for point in otel.points("gen_ai.client.inference.operation.input_tokens")
        if "error.type" not in attributes(point)
    ]
    assert (sizes["count"], sizes["sum"]) == ("1", 30)
    assert sizes["explicitBounds"][sizes["bucketCounts"].index("1")] == 64

    logs = {(log["spanId"], log["eventName"].split(".")[-1]): log for log in otel.logs()}
    assert len(otel.logs()) == 3 and {log["traceId"] for log in otel.logs()} == {TRACE}
    details, exception = logs[good["spanId"], "details"], logs[bad["spanId"], "exception"]
    assert details["timeUnixNano"] == good["endTimeUnixNano"]
    assert attributes(details)["gen_ai.input.messages"] == [
        {"role": "user", "parts": [{"type": "text", "content": PROMPT}]}
    ]
    assert (exception["severityNumber"], attributes(exception)["exception.type"]) == (13, "not_found_error")


@pytest.mark.parametrize("compression", ["none", "gzip"])
@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf", "http/json"])
def test_every_signal_arrives_intact(protocol, compression):
    with collector() as otel:
        export(otel, protocol, compression=compression)
    check_signals(otel)


def certify(directory, name, *options):
    """Makes a key and a certificate, and gives their paths."""
    certificate, key = str(directory / f"{name}.pem"), str(directory / f"{name}.key")
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc"]
    subprocess.run(
        [*request, "-subj", f"/CN={name}", "-out", certificate, "-keyout", key, *options], check=True
    )
    return certificate, key


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_tls_trusts_only_the_given_authority(protocol, tmp_path):
    authority, authority_key = certify(tmp_path, "authority")
    stranger, _ = certify(tmp_path, "stranger")
    leaf = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    certificate, key = certify(tmp_path, "collector", "-CA", authority, "-CAkey", authority_key, *leaf)

    with collector({"cert_file": certificate, "key_file": key}) as otel:
        export(otel, protocol, certificate=stranger)
        assert otel.requests == []
        export(otel, protocol, certificate=authority)
    check_signals(otel)
