//! Cohere's chat, version 2.

use super::{Case, SSE};
use crate::prose::{CODE, ENGLISH, Prose};
use crate::typed;

const CHAT: &str = "https://api.cohere.com/v2/chat";

const ID: &str = r#""id":"5f1c7a52-0b0e-4a57-9d6e-3f2f6f0c1b7d""#;
const END: &str = r#""finish_reason":"COMPLETE","usage":{"billed_units":{"input_tokens":119,"output_tokens":40},"tokens":{"input_tokens":119,"output_tokens":40}}"#;

pub(super) fn cases(deltas: usize) -> Vec<Case> {
    let prose = &mut Prose::new();
    let text = prose.quoted(ENGLISH, 200);
    let reply = format!(
        r#"{{{ID},"message":{{"role":"assistant","content":[{{"type":"text","text":{text}}}]}},{END}}}"#
    );
    let mut request = |vocabulary, count, bytes, stream: bool| {
        let messages = prose.messages(vocabulary, count, bytes);
        format!(r#"{{"model":"command-a-03-2025","messages":[{messages}],"stream":{stream}}}"#)
    };
    let whole = |name, request: String| Case::new(name, CHAT, request, &reply, typed::cohere::chat);
    vec![
        whole("cohere: small call", request(ENGLISH, 2, 200, false)),
        whole("cohere: 200 KB request", request(CODE, 90, 2000, false)),
        Case::new(
            "cohere: 500-event stream",
            CHAT,
            request(ENGLISH, 2, 200, true),
            stream(prose, deltas),
            typed::cohere::stream,
        )
        .sent_as(SSE),
    ]
}

fn stream(prose: &mut Prose, deltas: usize) -> String {
    let event = |name: &str, rest: &str| format!("event: {name}\ndata: {{\"type\":\"{name}\",{rest}}}\n\n");
    let mut delta = |_| {
        let word = prose.quoted(ENGLISH, 1);
        event("content-delta", &format!(r#""index":0,"delta":{{"message":{{"content":{{"text":{word}}}}}}}"#))
    };
    [
        event("message-start", &format!(r#"{ID},"delta":{{"message":{{"role":"assistant"}}}}"#)),
        (0..deltas).map(&mut delta).collect(),
        event("content-end", r#""index":0"#),
        event("message-end", &format!(r#""delta":{{{END}}}"#)),
    ]
    .concat()
}
