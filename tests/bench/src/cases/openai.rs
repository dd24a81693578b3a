//! OpenAI's APIs.

use super::Case;
use crate::prose::{CODE, ENGLISH, JAPANESE, Prose, list};
use crate::typed;

const CHAT: &str = "https://api.openai.com/v1/chat/completions";

const USAGE: &str = r#"{"prompt_tokens":1117,"completion_tokens":500,"total_tokens":1617,"prompt_tokens_details":{"cached_tokens":1024,"audio_tokens":0},"completion_tokens_details":{"reasoning_tokens":0,"audio_tokens":0,"accepted_prediction_tokens":0,"rejected_prediction_tokens":0}}"#;

pub(super) fn cases(deltas: usize) -> Vec<Case> {
    let prose = &mut Prose::new();
    let reply = completion(prose);
    let chat = |name: &str, request: String| Case::new(name, CHAT, request, &reply, typed::openai::chat);
    let mut cases = vec![
        chat("chat: small call", request(prose, ENGLISH, 2, 200)),
        chat("chat: 200 KB agent request", agent_request(prose, 62)),
        chat("chat: 5 MB agent request", agent_request(prose, 1730)),
        chat("chat: 4,000 short messages", request(prose, ENGLISH, 4000, 16)),
        chat("chat: 200 KB of Japanese", request(prose, JAPANESE, 100, 2000)),
        embeddings(prose),
    ];
    let small = request(prose, ENGLISH, 2, 200);
    let pretty =
        serde_json::from_str(&agent_request(prose, 62)).map(|json: serde_json::Value| format!("{json:#}"));
    cases.extend(pretty.map(|request| chat("chat: 200 KB agent request, pretty-printed", request)));
    let bytes = reply.bytes().map(|byte| vec![byte]).collect();
    cases.push(Case { response: bytes, ..chat("chat: small reply, a byte a chunk", small.clone()) });

    let mut stream = |name, deltas, delta: fn(String) -> String| {
        Case::streams(
            name,
            CHAT,
            &small,
            &chunks(prose, deltas, delta),
            (typed::openai::chat_stream, typed::openai::gather),
        )
    };
    let text = |word| format!(r#""content":{word}"#);
    let [at_once, paced] = stream("chat: 500-event stream", deltas, text);
    let compressed = ["gzip", "deflate", "br", "zstd"].map(|coding| at_once.compressed(coding));
    let [long, _] = stream("chat: 5,000-event stream", 10 * deltas, text);
    let [of_tool, _] = stream("chat: 500-event tool call", deltas, |word| {
        format!(r#""tool_calls":[{{"index":0,"function":{{"arguments":{word}}}}}]"#)
    });
    cases.extend([at_once, paced, long, of_tool].into_iter().chain(compressed.into_iter().flatten()));
    cases
}

fn request(prose: &mut Prose, vocabulary: &str, messages: usize, bytes: usize) -> String {
    let messages = prose.messages(vocabulary, messages, bytes);
    format!(
        r#"{{"messages":[{messages}],"model":"gpt-4.1-mini","max_completion_tokens":1024,"temperature":0.7}}"#
    )
}

/// Twenty tools, turns of a call and its result, and `model` last.
fn agent_request(prose: &mut Prose, turns: usize) -> String {
    let tools = list(20, |n| {
        let properties =
            list(4, |n| format!(r#""p{n}":{{"type":"string","description":{}}}"#, prose.quoted(ENGLISH, 60)));
        let parameters = format!(r#"{{"type":"object","properties":{{{properties}}},"required":["p0"]}}"#);
        let description = prose.quoted(ENGLISH, 300);
        format!(
            r#"{{"type":"function","function":{{"name":"tool_{n}","description":{description},"parameters":{parameters}}}}}"#
        )
    });
    let turns = list(turns, |n| {
        let (thought, arguments, result) =
            (prose.quoted(ENGLISH, 200), prose.quoted(CODE, 100), prose.quoted(CODE, 2000));
        let call = format!(
            r#"{{"id":"call_{n}","type":"function","function":{{"name":"tool_1","arguments":{arguments}}}}}"#
        );
        format!(
            r#"{{"role":"assistant","content":{thought},"tool_calls":[{call}]}},{{"role":"tool","tool_call_id":"call_{n}","content":{result}}}"#
        )
    });
    let system = prose.quoted(ENGLISH, 6000);
    format!(
        r#"{{"messages":[{{"role":"system","content":{system}}},{turns}],"tools":[{tools}],"model":"gpt-4.1-mini"}}"#
    )
}

/// OpenAI indents its whole responses.
fn completion(prose: &mut Prose) -> String {
    let content = prose.quoted(ENGLISH, 200);
    format!(
        r#"{{
  "id": "chatcmpl-B9MBs8CjcvOU2jLn4n570S5qMJKcT",
  "object": "chat.completion",
  "created": 1741569952,
  "model": "gpt-4.1-mini-2025-04-14",
  "choices": [
    {{
      "index": 0,
      "message": {{
        "role": "assistant",
        "content": {content},
        "refusal": null,
        "annotations": []
      }},
      "logprobs": null,
      "finish_reason": "stop"
    }}
  ],
  "usage": {{
    "prompt_tokens": 119,
    "completion_tokens": 40,
    "total_tokens": 159,
    "prompt_tokens_details": {{
      "cached_tokens": 0,
      "audio_tokens": 0
    }},
    "completion_tokens_details": {{
      "reasoning_tokens": 0,
      "audio_tokens": 0,
      "accepted_prediction_tokens": 0,
      "rejected_prediction_tokens": 0
    }}
  }},
  "service_tier": "default",
  "system_fingerprint": "fp_6f2eabb9a5"
}}
"#
    )
}

/// `delta_of` makes the members of a delta from a quoted word.
fn chunks(prose: &mut Prose, deltas: usize, delta_of: fn(String) -> String) -> Vec<String> {
    let chunk = |choices: &str, usage: &str| {
        format!(
            r#"data: {{"id":"chatcmpl-B9MBs8CjcvOU2jLn4n570S5qMJKcT","object":"chat.completion.chunk","created":1741569952,"model":"gpt-4.1-mini-2025-04-14","service_tier":"default","system_fingerprint":"fp_6f2eabb9a5","choices":[{choices}],"usage":{usage},"obfuscation":"Xq3mZ"}}"#
        ) + "\n\n"
    };
    let delta = |delta: &str, reason: &str| {
        chunk(
            &format!(r#"{{"index":0,"delta":{{{delta}}},"logprobs":null,"finish_reason":{reason}}}"#),
            "null",
        )
    };
    let mut events = vec![delta(r#""role":"assistant","content":"","refusal":null"#, "null")];
    events.extend((0..deltas).map(|_| delta(&delta_of(prose.quoted(ENGLISH, 1)), "null")));
    events.extend([delta("", r#""stop""#), chunk("", USAGE), "data: [DONE]\n\n".into()]);
    events
}

fn embeddings(prose: &mut Prose) -> Case {
    let request = format!(
        r#"{{"input":[{}],"model":"text-embedding-3-small"}}"#,
        list(56, |_| prose.quoted(ENGLISH, 100))
    );
    let data = list(56, |n| {
        format!(
            r#"{{"object":"embedding","index":{n},"embedding":[{}]}}"#,
            list(1536, |_| prose.fraction().to_string())
        )
    });
    let reply = format!(
        r#"{{"object":"list","data":[{data}],"model":"text-embedding-3-small","usage":{{"prompt_tokens":1400,"total_tokens":1400}}}}"#
    );
    Case::new(
        "embeddings: 1 MB reply",
        "https://api.openai.com/v1/embeddings",
        request,
        &reply,
        typed::openai::embeddings,
    )
}
