//! Embeddings.

use spantap_formats::error::{self, ErrorValue};
use spantap_formats::openai::usage::{self, Usage};
use spantap_guest::loose::{Number, Text, Texts};
use spantap_guest::{Api, Call, Document, Paths, Result, attribute, payload};

pub(crate) const NAME: &str = "embeddings";

payload! {
    struct Request<'a> {
        model: Text<'a>,
        dimensions: Number,
        output_dimension: Number,
        encoding_format: Texts,
        user: Text<'a>,
    }

    struct Response<'a> {
        id: Text<'a>,
        model: Text<'a>,
        usage: Usage,
        error: ErrorValue<'a>,
    }
}

pub(crate) fn api() -> Api {
    Api::new(NAME, "embeddings")
        .post("/deployments/{model}/embeddings")
        .post("/embeddings")
        .request(Paths::new().fields(["model", "dimensions", "output_dimension", "encoding_format", "user"]))
        .response(error::body_paths().fields(["id", "model"]).under("usage", usage::paths()))
}

pub(crate) fn read(call: &mut Call<'_>, document: Document<'_>) -> Result {
    match document {
        Document::Request(body) => {
            let request: Request<'_> = body.read()?;
            call.request_model(request.model.get());
            call.attribute(
                attribute::DIMENSION_COUNT,
                request.dimensions.or(request.output_dimension).integer(),
            );
            call.attribute(attribute::ENCODING_FORMATS, Some(request.encoding_format.0));
            call.attribute(attribute::USER_ID, request.user.get());
        }
        Document::Response(body) if call.failed() => error::read_body(call, body)?,
        Document::Response(body) => {
            let response: Response<'_> = body.read()?;
            call.response_id(response.id.get());
            call.response_model(response.model.get());
            response.usage.report_embeddings(call);
            error::report(call, &response.error);
        }
        _ => {}
    }
    Ok(())
}
