//! Prices and estimates.

use spantap::{Conventions, End, Metrics, Tap};

use crate::support::*;

const MESSAGES_URL: &str = "https://api.anthropic.com/v1/messages";

/// In millionths of a dollar.
fn cost(tap: &Tap, url: &str, model: &str, reply: &str) -> Option<i64> {
    let call = call(tap, url, NO_HEADERS, &format!(r#"{{"model":"{model}"}}"#), reply);
    call.cost_usd.map(|cost| (cost * 1e6).round() as i64)
}

const MILLION_IN: &str = r#"{"usage":{"prompt_tokens":1000000,"completion_tokens":0}}"#;

#[test]
fn cache_tier_and_service_tier_rules_apply() {
    let cached = r#"{"usage":{"prompt_tokens":17903,"completion_tokens":0,"prompt_tokens_details":{"cached_tokens":17817}}}"#;
    assert_eq!(cost(&TAP, CHAT_URL, "gpt-4.1", cached), Some(86 * 2 + 17817 / 2 + 1));
    assert_eq!(cost(&TAP, CHAT_URL, "o3", MILLION_IN), Some(2_000_000));
    assert_eq!(
        cost(&TAP, CHAT_URL, "o3", &MILLION_IN.replacen('{', r#"{"service_tier":"flex","#, 1)),
        Some(1_000_000)
    );

    let claude = |usage: &str| {
        cost(
            &TAP,
            MESSAGES_URL,
            "claude-sonnet-4-5",
            &format!(r#"{{"usage":{{"output_tokens":0,{usage}}}}}"#),
        )
    };
    // Only with the cache does the input pass 200,000 tokens, and then all of it costs double.
    assert_eq!(claude(r#""input_tokens":100000,"cache_read_input_tokens":100000"#), Some(300_000 + 30_000));
    assert_eq!(claude(r#""input_tokens":100000,"cache_read_input_tokens":110000"#), Some(600_000 + 66_000));
    let writes = r#""input_tokens":0,"cache_creation_input_tokens":3000,"cache_creation":{"ephemeral_5m_input_tokens":2000,"ephemeral_1h_input_tokens":1000}"#;
    assert_eq!(claude(writes), Some(7500 + 6000));
    let advised = r#""input_tokens":1000,"iterations":[{"type":"advisor_message","model":"claude-opus-4-1","input_tokens":1000,"output_tokens":0}]"#;
    assert_eq!(claude(advised), Some(3000 + 15_000));
}

#[test]
fn an_unknown_model_or_host_has_no_cost_and_is_counted() {
    let metrics = Metrics::new(&Conventions::default(), "svc");
    let tap = TAP.with_sink(metrics.clone());
    assert_eq!(cost(&tap, CHAT_URL, "no-such-model", MILLION_IN), None);
    for host in ["localhost:8000", "api.openai.com.example", "localhost:11434"] {
        assert_eq!(
            cost(&tap, &format!("http://{host}/v1/chat/completions"), "gpt-4.1", MILLION_IN),
            None,
            "{host}"
        );
    }
    let arn = "https://bedrock-runtime.us-east-1.amazonaws.com/model/arn%3Aaws%3Abedrock%3Aus-east-1%3A1%3Aapplication-inference-profile%2Fabc/converse";
    assert_eq!(cost(&tap, arn, "", r#"{"usage":{"inputTokens":5,"outputTokens":5}}"#), None);
    cost(&tap, CHAT_URL, "gpt-4.1", MILLION_IN);

    let sum = |name: &str| {
        metrics.points().iter().filter(|point| point.name == name).map(|point| point.sum).sum::<f64>()
    };
    assert_eq!((sum("spantap.calls.unpriced"), sum("spantap.cost.usd")), (5.0, 2.0));
}

#[test]
fn config_names_vendors_prices_private_models_and_gives_discounts() {
    let tap = openai_tap(
        "hosts = [{ host = 'resold', provider = 'reseller', vendor = 'OpenAI' }, { host = 'own', provider = 'my-openai-copy' }]
        prices.discounts.openai = 0.25
        prices.models = [{ model = 'Llama-*', input_mtok = 0.1 }, { provider = 'openai', model = 'gpt-4o', input_mtok = 1 }]",
    );
    let at =
        |host: &str, model| cost(&tap, &format!("https://{host}/v1/chat/completions"), model, MILLION_IN);
    assert_eq!(
        [at("resold", "gpt-4.1"), at("own", "gpt-4.1"), at("api.openai.com", "gpt-4.1")],
        [Some(2_000_000), None, Some(1_500_000)]
    );
    assert_eq!(
        [at("any", "llama-3"), at("api.openai.com", "gpt-4o"), at("any", "gpt-4o")],
        [Some(100_000), Some(1_000_000), None]
    );
}

#[test]
fn config_loads_a_newer_list() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let list = r#"[{"id": "openai", "name": "OpenAI", "api_pattern": "openai", "models": [{"id": "new", "match": {"equals": "new"}, "prices": {"input_mtok": 7}}]}]"#;
    std::fs::write(&file, list).unwrap();
    let tap = openai_tap(&format!("prices.file = {:?}", file.path()));
    assert_eq!(cost(&tap, CHAT_URL, "new", MILLION_IN), Some(7_000_000));
}

#[test]
fn lost_usage_is_estimated_apart_and_media_is_left_out() {
    let (text, image) = ("some words ".repeat(400), "QUJD".repeat(100_000));
    let request = format!(
        r#"{{"model":"gpt-4.1","stream":true,"messages":["{text}","data:image/png;base64,{image}"]}}"#
    );
    let call = call(&TAP, CHAT_URL, NO_HEADERS, &request, &(DELTA.repeat(50) + "data: [DONE]\n\n"));
    let estimate = call.estimate.unwrap();
    assert!(
        (800..1400).contains(&estimate.input_tokens) && (45..55).contains(&estimate.output_tokens),
        "{estimate:?}"
    );
    let expected = (2 * estimate.input_tokens + 8 * estimate.output_tokens) as f64 / 1e6;
    assert!((estimate.cost_usd.unwrap() - expected).abs() < 1e-12);
    assert!(
        attributes(&call).keys().all(|name| !name.starts_with("gen_ai.usage") && name != "spantap.cost.usd")
    );
}

#[test]
fn an_estimate_keeps_what_was_reported_and_a_rejected_call_has_none() {
    let start =
        r#"data: {"message":{"usage":{"input_tokens":7,"cache_read_input_tokens":1000,"output_tokens":1}}}"#;
    let mut exchange = TAP.start("POST", MESSAGES_URL, NO_HEADERS).unwrap();
    exchange.request_chunk(br#"{"model":"claude-sonnet-4-5","stream":true}"#);
    exchange.response_head(200, NO_HEADERS);
    exchange.response_chunk(
        format!("{start}{}\n\n", "\n\ndata: {\"delta\":{\"text\":\"a\"}}".repeat(20)).as_bytes(),
    );
    let call = exchange.finish(End::Cancelled);
    assert_eq!(
        (call.estimate.unwrap().input_tokens, call.usage.output_tokens(), call.cost_usd),
        (1007, Some(1), None)
    );
    assert!(call.estimate.unwrap().output_tokens >= 20);

    let mut rejected = TAP.start("POST", CHAT_URL, NO_HEADERS).unwrap();
    rejected.request_chunk(br#"{"model":"gpt-4.1","stream":true}"#);
    rejected.response_head(429, NO_HEADERS);
    assert_eq!(rejected.finish(End::Complete).estimate, None);
}

#[test]
fn escaped_text_is_estimated_like_the_same_text_in_utf_8() {
    let estimate = |letter: &str| {
        let request =
            format!(r#"{{"model":"gpt-4.1","stream":true,"messages":["{}"]}}"#, letter.repeat(12_000));
        call(&TAP, CHAT_URL, NO_HEADERS, &request, &format!("{DELTA}data: [DONE]\n\n"))
            .estimate
            .unwrap()
            .input_tokens
    };
    assert!(estimate("\\u4e2d").abs_diff(estimate("中")) < 100);
}

#[test]
fn a_refusal_under_200_has_no_estimate_and_usage_without_input_has_no_cost() {
    let request = r#"{"model":"gpt-4.1","stream":true}"#;
    let refused =
        call(&TAP, CHAT_URL, NO_HEADERS, request, "data: {\"error\":{\"code\":\"rate_limit_exceeded\"}}\n\n");
    assert_eq!((refused.estimate, refused.is_unpriced()), (None, false));
    assert_eq!(cost(&TAP, CHAT_URL, "gpt-4.1", r#"{"usage":{"completion_tokens":5}}"#), None);
}

#[test]
fn the_model_that_answered_sets_the_price_and_a_call_without_usage_is_unpriced() {
    let answered_by = |model: &str| {
        cost(&TAP, CHAT_URL, "gpt-4.1", &MILLION_IN.replacen('{', &format!(r#"{{"model":"{model}","#), 1))
    };
    assert_eq!(
        ["gpt-4.1-2099-01-01", "gpt-4o", "brand-new"].map(answered_by),
        [Some(2_000_000), Some(2_500_000), None]
    );

    let url = "https://api.openai.com/v1/images/generations";
    assert!(call(&TAP, url, NO_HEADERS, r#"{"model":"dall-e-3"}"#, r#"{"data":[{}]}"#).is_unpriced());
}
