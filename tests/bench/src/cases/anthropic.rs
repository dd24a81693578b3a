//! Anthropic's Messages API.

use super::Case;
use crate::prose::{CODE, ENGLISH, Prose, list};
use crate::typed;

const MESSAGES: &str = "https://api.anthropic.com/v1/messages";

const USAGE: &str = r#"{"input_tokens":119,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"cache_creation":{"ephemeral_5m_input_tokens":0,"ephemeral_1h_input_tokens":0},"output_tokens":40,"service_tier":"standard"}"#;

pub(super) fn cases(deltas: usize) -> Vec<Case> {
    let prose = &mut Prose::new();
    let reply =
        message(&format!(r#"{{"type":"text","text":{}}}"#, prose.quoted(ENGLISH, 200)), r#""end_turn""#);
    let small = request(prose, ENGLISH, 2, 200);
    let whole =
        |name: &str, request: String| Case::new(name, MESSAGES, request, &reply, typed::anthropic::message);
    let mut cases = vec![
        whole("messages: small call", small.clone()),
        whole("messages: 200 KB request", request(prose, CODE, 90, 2000)),
    ];
    cases.extend(Case::streams(
        "messages: 500-event stream",
        MESSAGES,
        &small,
        &events(prose, deltas),
        (typed::anthropic::stream, typed::anthropic::gather),
    ));
    cases
}

pub(super) fn request(prose: &mut Prose, vocabulary: &str, messages: usize, bytes: usize) -> String {
    let messages = list(messages, |n| {
        let (role, text) = (["user", "assistant"][n % 2], prose.quoted(vocabulary, bytes));
        format!(r#"{{"role":"{role}","content":[{{"type":"text","text":{text}}}]}}"#)
    });
    format!(r#"{{"max_tokens":1024,"messages":[{messages}],"model":"claude-sonnet-4-5"}}"#)
}

fn message(content: &str, stop_reason: &str) -> String {
    format!(
        r#"{{"model":"claude-sonnet-4-5-20250929","id":"msg_01XFDUDYJgAACzvnptvVoYEL","type":"message","role":"assistant","content":[{content}],"stop_reason":{stop_reason},"stop_sequence":null,"usage":{USAGE}}}"#
    )
}

pub(super) fn events(prose: &mut Prose, deltas: usize) -> Vec<String> {
    let event =
        |name: &str, rest: &str| format!("event: {name}\ndata: {{\"type\":\"{name}\"{rest}      }}\n\n");
    let mut events = vec![
        event("message_start", &format!(r#","message":{}"#, message("", "null"))),
        event("content_block_start", r#","index":0,"content_block":{"type":"text","text":""}"#),
        event("ping", ""),
    ];
    let delta =
        |_| format!(r#","index":0,"delta":{{"type":"text_delta","text":{}}}"#, prose.quoted(ENGLISH, 12));
    events.extend((0..deltas).map(delta).map(|rest| event("content_block_delta", &rest)));
    events.extend([
        event("content_block_stop", r#","index":0"#),
        event(
            "message_delta",
            r#","delta":{"stop_reason":"end_turn","stop_sequence":null},"usage":{"output_tokens":1500}"#,
        ),
        event("message_stop", ""),
    ]);
    events
}
