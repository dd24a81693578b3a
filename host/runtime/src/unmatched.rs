//! Telling the operator of POSTs that no plugin knows, since their spend goes unseen.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

const MAX_PATHS: usize = 100;
const MAX_PATH_BYTES: usize = 200;
/// A longer segment is an id or a token, and not the name of an endpoint.
const MAX_SEGMENT_BYTES: usize = 24;

#[derive(Default)]
pub(crate) struct UnmatchedPaths(Mutex<HashSet<String>>);

impl UnmatchedPaths {
    pub(crate) fn log_once(&self, path: &str) {
        let mut seen = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if seen.len() == MAX_PATHS {
            return;
        }
        let pieces = path.split_inclusive(['/', ':']).take(MAX_PATH_BYTES);
        let path: String =
            pieces.map(|piece| if piece.len() > MAX_SEGMENT_BYTES { elided(piece) } else { piece }).collect();
        let path = &path[..path.floor_char_boundary(MAX_PATH_BYTES)];
        if seen.insert(path.to_owned()) {
            let last = if seen.len() == MAX_PATHS { "; no more such paths are logged" } else { "" };
            tracing::info!("no plugin maps POST {}, so it passes unobserved{last}", path.escape_debug());
        }
    }
}

fn elided(piece: &str) -> &'static str {
    match piece.as_bytes().last() {
        Some(b'/') => "*/",
        Some(b':') => "*:",
        _ => "*",
    }
}
