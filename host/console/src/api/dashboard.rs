//! The dashboard's files, which are built into the binary. They hold no data, so they need no key.

use axum::http::header::CONTENT_TYPE;
use axum::http::{Method, Uri};
use axum::response::IntoResponse;
use include_dir::{Dir, include_dir};

use super::ApiError;

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/dashboard");

pub(super) async fn file(method: Method, uri: Uri) -> Result<impl IntoResponse, ApiError> {
    let path =
        Some(uri.path().trim_start_matches('/')).filter(|path| !path.is_empty()).unwrap_or("index.html");
    let file = FILES.get_file(path).filter(|_| method.is_safe()).ok_or_else(|| ApiError::unknown("route"))?;
    let content_type = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    };
    Ok(([(CONTENT_TYPE, content_type)], file.contents()))
}
