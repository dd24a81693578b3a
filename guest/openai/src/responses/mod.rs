//! The Responses API.

mod event;
mod item;
mod request;
mod response;

use spantap_formats::error;
use spantap_guest::{Api, Call, Document, Result};

use response::Response;

pub(crate) const CREATE: &str = "responses";
pub(crate) const FETCH: &str = "fetch-response";

pub(crate) fn create_api() -> Api {
    api(CREATE, "chat")
        .post("/responses")
        .post("/responses/compact")
        .attribute("openai.api.type", "responses")
        .request(request::paths())
}

/// A stored response repeats its usage each time that it is read, but is billed only once.
pub(crate) fn fetch_api() -> Api {
    api(FETCH, "fetch_response").route("GET", "/responses/{id}").without_usage().free()
}

fn api(name: &'static str, operation: &'static str) -> Api {
    Api::new(name, operation)
        .response(response::paths().and(error::body_paths()))
        .event(event::paths())
        .quiet_event(event::output_paths())
        .wake_on_keys(event::WAKE_KEYS)
        .skip_events(event::SKIP_EVENTS)
}

pub(crate) fn read(call: &mut Call<'_>, document: Document<'_>) -> Result {
    match document {
        Document::PathParameter { name: "id", value } => call.response_id(value),
        Document::Request(body) => request::read(call, body)?,
        Document::Response(body) if call.failed() => error::read_body(call, body)?,
        Document::Response(body) => body.read::<Response<'_>>()?.report(call, true),
        Document::Event { data, .. } => event::read(call, data)?,
        _ => {}
    }
    Ok(())
}
