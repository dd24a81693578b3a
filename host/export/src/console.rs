//! The console that a tap feeds.

use std::time::Duration;

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue};
use spantap_model::Secret;

use crate::ExportError;
use crate::protocol::Protocol;
use crate::settings::{Batching, Endpoint, SpanLimits, url};
use crate::tls::Tls;

/// The feed's `signal` in the metrics of export.
pub(crate) const SIGNAL: &str = "console";
/// No variable bears on the feed, since what suits another backend could lose spend here.
pub(crate) const BATCHING: Batching =
    Batching { delay: Duration::from_secs(1), queue_size: 16_384, batch_size: 512 };
pub(crate) const NO_LIMITS: SpanLimits = SpanLimits { attributes: usize::MAX, value_chars: usize::MAX };
const TIMEOUT: Duration = Duration::from_secs(10);

/// Where a console is, and the key to it. `Debug` hides the key.
#[derive(Debug, Clone)]
pub struct Console {
    base: String,
    authorization: HeaderValue,
}

impl Console {
    /// The console at this base URL. A key in an environment variable is read now.
    pub fn new(base: &str, key: &Secret) -> Result<Self, ExportError> {
        let bad_key = |problem: String| ExportError::Feed { key: "key", problem };
        let bearer = format!("Bearer {}", key.reveal().map_err(|unset| bad_key(unset.to_string()))?);
        let mut authorization = HeaderValue::try_from(bearer)
            .map_err(|_| bad_key("expected only characters that a header can hold".into()))?;
        authorization.set_sensitive(true);
        Ok(Self { base: base.trim_end_matches('/').to_owned(), authorization })
    }

    pub(crate) fn endpoint(&self, path: &str) -> Result<Endpoint, ExportError> {
        let uri = url(&format!("{}{path}", self.base))
            .map_err(|problem| ExportError::Feed { key: "url", problem: problem.into() })?;
        let headers = HeaderMap::from_iter([(AUTHORIZATION, self.authorization.clone())]);
        let (protocol, tls) = (Protocol::Protobuf, Tls::default());
        Ok(Endpoint { protocol, uri, headers, gzip: false, timeout: TIMEOUT, tls })
    }
}
