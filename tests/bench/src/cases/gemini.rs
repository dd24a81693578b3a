//! Gemini's `generateContent`.

use super::Case;
use crate::prose::{CODE, ENGLISH, Prose, list};
use crate::typed;

const WHOLE: &str =
    "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:generateContent";
const ARRAY: &str =
    "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:streamGenerateContent";
const STREAM: &str =
    "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:streamGenerateContent?alt=sse";

pub(super) fn cases(deltas: usize) -> Vec<Case> {
    let prose = &mut Prose::new();
    let last = response(prose, 200, r#","finishReason":"STOP""#);
    let small = request(prose, ENGLISH, 2, 200);
    let mut events: Vec<_> = (0..deltas).map(|_| response(prose, 60, "")).collect();
    events.push(last.clone());
    let stream: String = events.iter().flat_map(|event| ["data: ", event, "\r\n\r\n"]).collect();
    let array = format!("[{}]", events.join(",\r\n"));
    let whole = |name, request: String| Case::new(name, WHOLE, request, &last, typed::gemini::whole);
    vec![
        whole("gemini: small call", small.clone()),
        whole("gemini: 200 KB request", request(prose, CODE, 90, 2000)),
        Case::new("gemini: 500-event stream", STREAM, small.clone(), stream, typed::gemini::stream)
            .sent_as(super::SSE),
        Case::new("gemini: 500-event JSON array", ARRAY, small, array, typed::gemini::array),
    ]
}

fn request(prose: &mut Prose, vocabulary: &str, messages: usize, bytes: usize) -> String {
    let contents = list(messages, |n| {
        let (role, text) = (["user", "model"][n % 2], prose.quoted(vocabulary, bytes));
        format!(r#"{{"parts":[{{"text":{text}}}],"role":"{role}"}}"#)
    });
    format!(r#"{{"contents":[{contents}],"generationConfig":{{"maxOutputTokens":1024,"temperature":0.7}}}}"#)
}

fn response(prose: &mut Prose, bytes: usize, ending: &str) -> String {
    let text = prose.quoted(ENGLISH, bytes);
    format!(
        r#"{{"candidates":[{{"content":{{"parts":[{{"text":{text}}}],"role":"model"}}{ending},"index":0}}],"usageMetadata":{{"promptTokenCount":119,"candidatesTokenCount":40,"totalTokenCount":159,"promptTokensDetails":[{{"modality":"TEXT","tokenCount":119}}]}},"modelVersion":"gemini-2.5-flash","responseId":"k3BxaPqMJc2bz7IP4u2Q8Ak"}}"#
    )
}
