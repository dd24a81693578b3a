//! Reading a request's path, query and body, with errors that name what is wrong.

use std::io::Read;
use std::ops::Range;
use std::time::Duration;

use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::header::CONTENT_ENCODING;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use http_body_util::BodyExt;
use serde::de::DeserializeOwned;

use super::ApiError;
use crate::record::to_name;

/// For a body that holds no spans or scores.
const MAX_FORM_BYTES: usize = 64 << 10;
const BODY_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_PAGE: u32 = 10_000;
const MAX_OFFSET: u32 = 1_000_000;

/// The parameters in a route's path.
pub(super) struct InPath<T>(pub(super) T);

/// A `GET`'s query, or any other method's small JSON body.
pub(super) struct Input<T>(pub(super) T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for InPath<T> {
    type Rejection = ApiError;

    async fn from_request_parts(head: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let Path(parameters) = Path::from_request_parts(head, state).await.map_err(ApiError::invalid)?;
        Ok(Self(parameters))
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Input<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let query = request.uri().query().unwrap_or_default().to_owned();
        if !matches!(*request.method(), Method::GET | Method::HEAD) {
            let body = Sent::receive(request, MAX_FORM_BYTES, |_| Ok(())).await?.plain()?;
            if !body.trim_ascii().is_empty() {
                // One of the two would be ignored.
                return if query.is_empty() {
                    json(&body).map(Self)
                } else {
                    Err(ApiError::invalid("send a query or a body, not both"))
                };
            }
        }
        let pairs = url::form_urlencoded::parse(query.as_bytes());
        serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs))
            .map(Self)
            .map_err(ApiError::invalid)
    }
}

/// A body as it came.
pub(super) struct Sent {
    bytes: Vec<u8>,
    is_gzip: bool,
    most: usize,
}

impl Sent {
    /// `make_room` is given the length of each piece before it is kept.
    pub(super) async fn receive(
        request: Request,
        most: usize,
        mut make_room: impl FnMut(usize) -> Result<(), ApiError>,
    ) -> Result<Self, ApiError> {
        let coding =
            request.headers().get(CONTENT_ENCODING).map(|coding| coding.as_bytes().to_ascii_lowercase());
        let is_gzip = match coding.as_deref() {
            None | Some(b"identity") => false,
            Some(b"gzip") => true,
            Some(_) => {
                return Err(ApiError::new(
                    StatusCode::UNSUPPORTED_MEDIA_TYPE,
                    "the only coding that is read is gzip",
                ));
            }
        };
        let (mut body, mut bytes) = (request.into_body(), Vec::new());
        let receive = async {
            while let Some(frame) = body.frame().await {
                let piece = frame.map_err(ApiError::malformed)?.into_data().unwrap_or_default();
                within(bytes.len() + piece.len(), most).and_then(|()| make_room(piece.len()))?;
                bytes.extend_from_slice(&piece);
            }
            Ok(Self { bytes, is_gzip, most })
        };
        let late = |_| Err(ApiError::new(StatusCode::REQUEST_TIMEOUT, "the body took too long to come"));
        tokio::time::timeout(BODY_TIMEOUT, receive).await.unwrap_or_else(late)
    }

    pub(super) fn plain(self) -> Result<Bytes, ApiError> {
        if !self.is_gzip {
            return Ok(self.bytes.into());
        }
        let mut plain = Vec::new();
        let read = MultiGzDecoder::new(&*self.bytes).take(self.most as u64 + 1).read_to_end(&mut plain);
        read.map_err(|error| ApiError::malformed(format!("the body is not gzip: {error}")))?;
        within(plain.len(), self.most).map(|()| plain.into())
    }
}

fn within(length: usize, most: usize) -> Result<(), ApiError> {
    let too_large = || ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {most} bytes"));
    (length <= most).then_some(()).ok_or_else(too_large)
}

pub(super) fn without_bom(body: &[u8]) -> &[u8] {
    body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body)
}

pub(super) fn json<T: DeserializeOwned>(body: &[u8]) -> Result<T, ApiError> {
    let mut reader = serde_json::Deserializer::from_slice(without_bom(body));
    let read = serde_path_to_error::deserialize(&mut reader).map_err(ApiError::invalid)?;
    reader.end().map(|()| read).map_err(ApiError::invalid)
}

pub(super) fn page(limit: u32, offset: u32) -> Result<Range<usize>, ApiError> {
    if !(1..=MAX_PAGE).contains(&limit) || offset > MAX_OFFSET {
        return Err(ApiError::invalid(format!(
            "`limit` is from 1 to {MAX_PAGE}, and `offset` at most {MAX_OFFSET}"
        )));
    }
    Ok(offset as usize..(offset + limit) as usize)
}

/// A name to look for. An empty one is none, and a long one is cut as those in spans are.
pub(super) fn sought(name: Option<&String>) -> Option<String> {
    name.map(|name| to_name(name).into_string()).filter(|name| !name.is_empty())
}
