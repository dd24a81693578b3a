//! Embeddings.

use spantap_formats::error::{self, ErrorValue};
use spantap_guest::loose::{List, Number};
use spantap_guest::{Api, Call, Document, Paths, Result, attribute, bucket, payload};

use crate::usage::Usage;

pub(crate) const NAME: &str = "embed";

payload! {
    struct Request {
        dimensions as "outputDimensionality": Number,
        /// A batch's requests, or the options of a prediction.
        nested as "requests" | "parameters": List<Request>,
    }

    struct Response<'a> {
        usage as "usageMetadata": Usage<'a>,
        predictions: List<Prediction>,
        error: ErrorValue<'a>,
    }

    struct Prediction {
        embeddings: Embeddings,
    }

    struct Embeddings {
        statistics: Statistics,
    }

    struct Statistics {
        token_count: Number,
    }
}

pub(crate) fn api() -> Api {
    Api::new(NAME, "embeddings")
        .post("/{model}:embedContent")
        .post("/{model}:batchEmbedContents")
        .post("/publishers/google/models/{model}:predict")
        .request(Paths::new().fields([
            "outputDimensionality",
            "requests[].outputDimensionality",
            "parameters.outputDimensionality",
        ]))
        .response(
            error::member_paths()
                .fields(["usageMetadata", "predictions[].embeddings.statistics.token_count"]),
        )
}

pub(crate) fn read(call: &mut Call<'_>, document: Document<'_>) -> Result {
    match document {
        // `predict` also serves Imagen.
        Document::PathParameter { value: model, .. } if model.starts_with("imagen") => {
            call.operation("image_generation");
        }
        Document::Request(body) => {
            let request: Request = body.read()?;
            call.attribute(
                attribute::DIMENSION_COUNT,
                request.nested.first().unwrap_or(&request).dimensions.integer(),
            );
        }
        Document::Response(body) => {
            let response: Response<'_> = body.read()?;
            response.usage.report_input(call);
            let counts = response
                .predictions
                .iter()
                .filter_map(|prediction| prediction.embeddings.statistics.token_count.get());
            call.usage(bucket::INPUT_TOKENS, counts.reduce(|sum, count| sum + count));
            error::report(call, &response.error);
        }
        _ => {}
    }
    Ok(())
}
