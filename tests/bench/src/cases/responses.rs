//! OpenAI's Responses API.

use super::Case;
use crate::prose::{ENGLISH, Prose};
use crate::typed;

const RESPONSES: &str = "https://api.openai.com/v1/responses";
const ITEM: &str = "msg_67c9fdcf37fc8190ba82116e33fb28c507b8b0ad4e5eb654";
const USAGE: &str = r#"{"input_tokens":119,"input_tokens_details":{"cached_tokens":0},"output_tokens":500,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":619}"#;

pub(super) fn cases(deltas: usize) -> Vec<Case> {
    let prose = &mut Prose::new();
    let request =
        format!(r#"{{"input":[{}],"model":"gpt-4.1-mini","stream":true}}"#, prose.messages(ENGLISH, 2, 200));
    let typed = (typed::responses::stream as _, typed::responses::gather as _);
    Case::streams("responses: 500-event stream", RESPONSES, &request, &events(prose, deltas), typed).into()
}

fn events(prose: &mut Prose, deltas: usize) -> Vec<String> {
    let words: Vec<_> = (0..deltas).map(|_| prose.quoted(ENGLISH, 1)).collect();
    let text: String = words.iter().map(|word| &word[1..word.len() - 1]).collect();
    let part =
        |text: &str| format!(r#"{{"type":"output_text","annotations":[],"logprobs":[],"text":"{text}"}}"#);
    let item = |status: &str, content: &str| {
        format!(
            r#"{{"id":"{ITEM}","type":"message","status":"{status}","content":[{content}],"role":"assistant"}}"#
        )
    };
    let response = |status: &str, output: &str, usage: &str| {
        format!(
            r#""response":{{"id":"resp_67c9fdcecf488190bdd9a0409de3a1ec07b8b0ad4e5eb654","object":"response","created_at":1741290958,"status":"{status}","error":null,"incomplete_details":null,"instructions":null,"max_output_tokens":null,"model":"gpt-4.1-mini-2025-04-14","output":[{output}],"parallel_tool_calls":true,"previous_response_id":null,"reasoning":{{"effort":null,"summary":null}},"service_tier":"default","store":true,"temperature":1.0,"text":{{"format":{{"type":"text"}}}},"tool_choice":"auto","tools":[],"top_p":1.0,"truncation":"disabled","usage":{usage},"user":null,"metadata":{{}}}}"#
        )
    };
    let (place, whole) = (
        format!(r#""item_id":"{ITEM}","output_index":0,"content_index":0"#),
        item("completed", &part(&text)),
    );

    let start = [
        ("created", response("in_progress", "", "null")),
        ("in_progress", response("in_progress", "", "null")),
        ("output_item.added", format!(r#""output_index":0,"item":{}"#, item("in_progress", ""))),
        ("content_part.added", format!(r#"{place},"part":{}"#, part(""))),
    ];
    let deltas = words.iter().map(|word| {
        ("output_text.delta", format!(r#"{place},"delta":{word},"logprobs":[],"obfuscation":"Xq3mZ""#))
    });
    let end = [
        ("output_text.done", format!(r#"{place},"text":"{text}","logprobs":[]"#)),
        ("content_part.done", format!(r#"{place},"part":{}"#, part(&text))),
        ("output_item.done", format!(r#""output_index":0,"item":{whole}"#)),
        ("completed", response("completed", &whole, USAGE)),
    ];
    let event = |(number, (name, rest))| {
        format!(
            "event: response.{name}\ndata: {{\"type\":\"response.{name}\",\"sequence_number\":{number},{rest}}}\n\n"
        )
    };
    start.into_iter().chain(deltas).chain(end).enumerate().map(event).collect()
}
