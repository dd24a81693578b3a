//! Images and audio. Requests may be multipart forms, and responses may be binary.

use spantap_formats::error::{self, ErrorValue};
use spantap_formats::openai::usage::{self, Usage};
use spantap_guest::loose::{Flag, List, Text};
use spantap_guest::{Api, Call, Document, Json, Media, Owner, Part, Paths, Result, attribute, payload};

const OUTPUT: Owner = Owner::Output(0);

payload! {
    struct Request<'a> {
        model: Text<'a>,
        stream: Flag,
        stream_format: Text<'a>,
        user: Text<'a>,
        prompt as "prompt" | "input": Text<'a>,
    }

    /// A whole response, or an event.
    struct Reply<'a> {
        r#type: Text<'a>,
        id: Text<'a>,
        model: Text<'a>,
        usage: Option<Box<Usage>>,
        error: ErrorValue<'a>,
        text: Text<'a>,
        delta: Text<'a>,
        audio: Text<'a>,
        b64_json: Text<'a>,
        data: List<Reply<'a>>,
        url: Text<'a>,
    }
}

pub(crate) fn apis() -> [Api; 5] {
    [
        api("image_generation", "image", "/images/generations"),
        api("image_edit", "image", "/images/edits").post("/images/variations"),
        api("speech", "speech", "/audio/speech"),
        api("transcription", "text", "/audio/transcriptions"),
        api("translation", "text", "/audio/translations"),
    ]
}

/// Only some of the models report usage; the others are billed by the image or the character.
fn api(operation: &'static str, output_type: &'static str, path: &str) -> Api {
    let reply = error::body_paths().fields(["id", "model"]).under("usage", usage::paths());
    Api::new(operation, operation)
        .post(&format!("/deployments/{{model}}{path}"))
        .post(path)
        .attribute("gen_ai.output.type", output_type)
        .request(
            Paths::new().fields(["model", "stream", "stream_format", "user"]).content(["prompt", "input"]),
        )
        .response(reply.clone().content(["text"]).media(["data"]))
        .event(reply.masked(["text", "delta", "audio", "b64_json"]))
        .sentinel("[DONE]")
        .skip_events(["speech.audio.delta"])
        .opaque_responses()
        .without_usage()
}

pub(crate) fn read(call: &mut Call<'_>, document: Document<'_>) -> Result {
    match document {
        Document::Request(body) => read_request(call, body)?,
        Document::Response(body) if call.failed() => error::read_body(call, body)?,
        Document::Response(json) | Document::Event { data: json, .. } => {
            json.read::<Reply<'_>>()?.report(call)
        }
        Document::TextEvent { data: "[DONE]", .. } => call.end(),
        _ => {}
    }
    Ok(())
}

fn read_request(call: &mut Call<'_>, body: Json<'_>) -> Result {
    let request: Request<'_> = body.read()?;
    call.request_model(request.model.get());
    call.stream_requested(request.stream.is_set() || &*request.stream_format == "sse");
    call.attribute(attribute::USER_ID, request.user.get());
    if let Some(prompt) = request.prompt.get() {
        call.message("user", None);
        call.part(Owner::Input, Part::text(prompt));
    }
    Ok(())
}

impl Reply<'_> {
    fn report(&self, call: &mut Call<'_>) {
        call.response_id(self.id.get());
        call.response_model(self.model.get());
        self.usage.iter().for_each(|usage| usage.report(call));
        error::report(call, &self.error);

        let is_last = self.r#type.ends_with(".done") || self.r#type.ends_with(".completed");
        if is_last || self.r#type.is_empty() {
            call.replace(OUTPUT, 0, Part::text(&self.text));
            for image in self.data.iter().chain([self]).filter_map(Self::image) {
                call.part(OUTPUT, Part::media("image", None, image));
            }
        } else if self.audio.get().or(self.b64_json.get()).is_some() {
            call.output();
        } else {
            call.append(OUTPUT, 0, Part::text(self.delta.get().unwrap_or(&self.text)));
        }
        if is_last {
            call.end();
        }
    }

    fn image(&self) -> Option<Media<'_>> {
        self.b64_json.get().map(Media::Base64).or(self.url.get().map(Media::Url))
    }
}
