//! A tool call over MCP.

use super::{Case, SSE};
use crate::prose::{CODE, Prose};
use crate::typed;

const URL: &str = "http://localhost:8000/mcp";

const REQUEST: &str = r#"{"method":"tools/call","params":{"name":"read_file","arguments":{"path":"src/main.rs"}},"jsonrpc":"2.0","id":7}"#;

pub(super) fn cases(deltas: usize) -> Vec<Case> {
    let prose = &mut Prose::new();
    let mut result = |bytes| {
        let text = prose.quoted(CODE, bytes);
        format!(
            r#"{{"jsonrpc":"2.0","id":7,"result":{{"content":[{{"type":"text","text":{text}}}],"isError":false}}}}"#
        )
    };
    let progress = |done| {
        format!(
            r#"{{"jsonrpc":"2.0","method":"notifications/progress","params":{{"progressToken":7,"progress":{done},"total":{deltas}}}}}"#
        )
    };
    let (small, large) = (result(200), result(180_000));
    let messages = (0..deltas).map(progress).chain([small.clone()]);
    let stream = String::from_iter(messages.map(|json| format!("event: message\ndata: {json}\n\n")));
    vec![
        Case::new("mcp: small call", URL, REQUEST, small, typed::mcp::call),
        Case::new("mcp: 200 KB result", URL, REQUEST, large, typed::mcp::call),
        Case::new("mcp: 500-event stream", URL, REQUEST, stream, typed::mcp::stream).sent_as(SSE),
    ]
}
