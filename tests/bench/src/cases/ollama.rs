//! Ollama's chat.

use super::Case;
use crate::prose::{CODE, ENGLISH, Prose};
use crate::typed;

const CHAT: &str = "http://localhost:11434/api/chat";

const DONE: &str = r#"true,"done_reason":"stop","total_duration":912345678,"load_duration":1234567,"prompt_eval_count":119,"prompt_eval_duration":81234567,"eval_count":40,"eval_duration":801234567"#;

pub(super) fn cases(deltas: usize) -> Vec<Case> {
    let prose = &mut Prose::new();
    let reply = line(prose, 200, DONE);
    let stream = (0..deltas).map(|_| line(prose, 1, "false")).collect::<String>() + &line(prose, 0, DONE);
    let mut request = |vocabulary, count, bytes, stream: bool| {
        let messages = prose.messages(vocabulary, count, bytes);
        format!(r#"{{"model":"llama3.2","messages":[{messages}],"stream":{stream}}}"#)
    };
    let typed = typed::ollama::chat;
    vec![
        Case::new("ollama: small call", CHAT, request(ENGLISH, 2, 200, false), &reply, typed),
        Case::new("ollama: 200 KB request", CHAT, request(CODE, 90, 2000, false), &reply, typed),
        Case::new("ollama: 500-event stream", CHAT, request(ENGLISH, 2, 200, true), stream, typed)
            .sent_as("application/x-ndjson"),
    ]
}

fn line(prose: &mut Prose, bytes: usize, done: &str) -> String {
    let text = prose.quoted(ENGLISH, bytes);
    format!(
        r#"{{"model":"llama3.2","created_at":"2026-03-04T08:52:19.385406455Z","message":{{"role":"assistant","content":{text}}},"done":{done}}}"#
    ) + "\n"
}
