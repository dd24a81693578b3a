//! Cohere's chat, version 2.

use super::Case;
use crate::prose::{CODE, ENGLISH, Prose};
use crate::typed;

pub(super) fn cases() -> Vec<Case> {
    let prose = &mut Prose::new();
    let text = prose.quoted(ENGLISH, 200);
    let reply = format!(
        r#"{{"id":"5f1c7a52-0b0e-4a57-9d6e-3f2f6f0c1b7d","message":{{"role":"assistant","content":[{{"type":"text","text":{text}}}]}},"finish_reason":"COMPLETE","usage":{{"billed_units":{{"input_tokens":119,"output_tokens":40}},"tokens":{{"input_tokens":119,"output_tokens":40}}}}}}"#
    );
    [("cohere: small call", ENGLISH, 2, 200), ("cohere: 200 KB request", CODE, 90, 2000)]
        .map(|(name, vocabulary, count, bytes)| {
            let messages = prose.messages(vocabulary, count, bytes);
            let request =
                format!(r#"{{"model":"command-a-03-2025","messages":[{messages}],"stream":false}}"#);
            Case::new(name, "https://api.cohere.com/v2/chat", request, &reply, typed::cohere::chat)
        })
        .into()
}
