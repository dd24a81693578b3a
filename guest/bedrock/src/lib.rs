//! Amazon Bedrock: Converse, and InvokeModel with each family's own format.

mod block;
mod converse;
mod invoke;
mod text_models;

use spantap_guest::loose::Text;
use spantap_guest::{Api, Call, Document, Json, Manifest, Plugin, Refusal, Result, payload};

/// The median over recorded streams.
const TOKENS_PER_EVENT: f64 = 2.3;
const ERROR_HEADER: &str = "x-amzn-errortype";
const REFUSAL: &str = r#"{"message":"{message}"}"#;

payload! {
    struct Error<'a> {
        message as "message" | "Message": Text<'a>,
    }
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Bedrock {}

spantap_guest::export!(Bedrock);

impl Plugin for Bedrock {
    fn manifest(&self) -> Manifest {
        let route = |api: Api, action: &str| {
            api.post(&format!("/model/{{model}}/{action}"))
                .response_header(ERROR_HEADER)
                .tokens_per_event(TOKENS_PER_EVENT)
        };
        Manifest::new("bedrock", env!("CARGO_PKG_VERSION"))
            .provider("aws.bedrock")
            .hosts([("*bedrock-runtime*.amazonaws.com", "aws.bedrock")])
            .upstream("bedrock", "https://bedrock-runtime.us-east-1.amazonaws.com")
            .refusal(Refusal::new(400, REFUSAL).header(ERROR_HEADER, "ServiceQuotaExceededException"))
            .ignore("/model/{model}/count-tokens")
            .api(route(converse::api("converse"), "converse"))
            .api(route(converse::api("converse-stream"), "converse-stream"))
            .api(route(invoke::api("invoke"), "invoke"))
            .api(route(invoke::api("invoke-stream"), "invoke-with-response-stream"))
    }

    fn read(&self, call: &mut Call<'_>, document: Document<'_>) -> Result {
        if let Document::Request(_) = document {
            call.stream_requested(call.api().ends_with("-stream"));
        }
        match document {
            Document::ResponseHeader { name: ERROR_HEADER, value } => {
                call.failure(value.split(':').next(), None);
                Ok(())
            }
            Document::Response(body) if call.failed() => fail(call, None, body),
            Document::Event { name: Some(name), data } if !is_event(name) => fail(call, Some(name), data),
            _ if call.api().starts_with("converse") => converse::read(call, document),
            _ => invoke::read(call, document),
        }
    }
}

/// Whether a message of a stream is an event, and not an exception or an error.
fn is_event(name: &str) -> bool {
    !name.ends_with("Exception") && !name.starts_with(char::is_uppercase)
}

fn fail(call: &mut Call<'_>, code: Option<&str>, error: Json<'_>) -> Result {
    call.failure(code, error.read::<Error<'_>>()?.message.get());
    Ok(())
}
