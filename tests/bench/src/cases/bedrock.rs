//! Bedrock's Converse, and InvokeModel around Anthropic's events.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Case, anthropic};
use crate::prose::{CODE, ENGLISH, Prose, list};
use crate::typed;

const WHOLE: &str = "https://bedrock-runtime.us-east-1.amazonaws.com/model/amazon.nova-pro-v1:0/converse";
const STREAM: &str =
    "https://bedrock-runtime.us-east-1.amazonaws.com/model/amazon.nova-pro-v1:0/converse-stream";
const INVOKE: &str = "https://bedrock-runtime.us-east-1.amazonaws.com/model/anthropic.claude-sonnet-4-5-20250929-v1:0/invoke-with-response-stream";
const EVENTS: &str = "application/vnd.amazon.eventstream";

const TOTALS: &str =
    r#""metrics":{"latencyMs":812},"usage":{"inputTokens":119,"outputTokens":40,"totalTokens":159}"#;

pub(super) fn cases(deltas: usize) -> Vec<Case> {
    let prose = &mut Prose::new();
    let message = message("assistant", &prose.quoted(ENGLISH, 200));
    let reply = format!(r#"{{"output":{{"message":{message}}},"stopReason":"end_turn",{TOTALS}}}"#);
    let small = request(prose, ENGLISH, 2, 200);
    let whole = |name, request: String| Case::new(name, WHOLE, request, &reply, typed::bedrock::whole);
    vec![
        whole("bedrock: small call", small.clone()),
        whole("bedrock: 200 KB request", request(prose, CODE, 90, 2000)),
        Case::new("bedrock: 500-event stream", STREAM, small, stream(prose, deltas), typed::bedrock::stream)
            .sent_as(EVENTS),
        invoked(prose, deltas),
    ]
}

fn invoked(prose: &mut Prose, deltas: usize) -> Case {
    let request = anthropic::request(prose, ENGLISH, 2, 200);
    let wrap = |sse: &String| {
        let json = sse.split_once("data: ").unwrap_or_default().1.trim_end();
        event("chunk", &format!(r#""bytes":"{}""#, BASE64_STANDARD.encode(json)))
    };
    let stream = Vec::from_iter(anthropic::events(prose, deltas).iter().flat_map(wrap));
    Case::new("bedrock: 500-event stream in base64", INVOKE, request, stream, typed::bedrock::invoked)
        .sent_as(EVENTS)
}

fn message(role: &str, text: &str) -> String {
    format!(r#"{{"content":[{{"text":{text}}}],"role":"{role}"}}"#)
}

fn request(prose: &mut Prose, vocabulary: &str, messages: usize, bytes: usize) -> String {
    let messages =
        list(messages, |n| message(["user", "assistant"][n % 2], &prose.quoted(vocabulary, bytes)));
    format!(r#"{{"messages":[{messages}],"inferenceConfig":{{"maxTokens":1024}}}}"#)
}

fn stream(prose: &mut Prose, deltas: usize) -> Vec<u8> {
    let mut events = vec![event("messageStart", r#""role":"assistant""#)];
    let delta = |_| format!(r#""contentBlockIndex":0,"delta":{{"text":{}}}"#, prose.quoted(ENGLISH, 8));
    events.extend((0..deltas).map(delta).map(|members| event("contentBlockDelta", &members)));
    events.extend([
        event("contentBlockStop", r#""contentBlockIndex":0"#),
        event("messageStop", r#""stopReason":"end_turn""#),
        event("metadata", TOTALS),
    ]);
    events.concat()
}

/// One binary message. Its checksums are zero, as neither side reads them.
fn event(name: &str, members: &str) -> Vec<u8> {
    let headers = [(":event-type", name), (":content-type", "application/json"), (":message-type", "event")]
        .map(|(key, value)| {
            [&[key.len() as u8], key.as_bytes(), &[7, 0, value.len() as u8], value.as_bytes()].concat()
        })
        .concat();
    let payload = format!(r#"{{{members},"p":"abcdefghijklmnopqrstuvwxyzABCD"}}"#);
    let prelude =
        [16 + headers.len() + payload.len(), headers.len(), 0].map(|size| (size as u32).to_be_bytes());
    [prelude.as_flattened(), &headers, payload.as_bytes(), &[0; 4]].concat()
}
