//! A tool call over MCP.

use super::Case;
use crate::prose::{CODE, Prose};
use crate::typed;

const REQUEST: &str = r#"{"method":"tools/call","params":{"name":"read_file","arguments":{"path":"src/main.rs"}},"jsonrpc":"2.0","id":7}"#;

pub(super) fn cases() -> Vec<Case> {
    let prose = &mut Prose::new();
    [("mcp: small call", 200), ("mcp: 200 KB result", 180_000)]
        .map(|(name, bytes)| {
            let text = prose.quoted(CODE, bytes);
            let reply = format!(
                r#"{{"jsonrpc":"2.0","id":7,"result":{{"content":[{{"type":"text","text":{text}}}],"isError":false}}}}"#
            );
            Case::new(name, "http://localhost:8000/mcp", REQUEST.into(), reply, typed::mcp::call)
        })
        .into()
}
