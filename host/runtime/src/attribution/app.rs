//! The fingerprint of a caller's API key, which stands for its app.

use sha2::{Digest, Sha256};
use spantap_model::Text;

/// The key in a header's value or, for AWS's signatures, the id of the access key.
pub(super) fn key_in_header(value: &str) -> Option<&str> {
    let Some(space) = memchr::memchr(b' ', value.as_bytes()) else { return Some(value) };
    match value.split_at(space) {
        (scheme, key) if scheme.eq_ignore_ascii_case("bearer") => Some(key.trim_ascii()),
        (scheme, rest) if scheme.starts_with("AWS4-") => rest.split_once("Credential=")?.1.split('/').next(),
        // A password is too easy to guess from its hash.
        _ => None,
    }
}

pub(super) fn key_in_query(query: &str) -> Option<&str> {
    Some(query)
        .filter(|query| !query.is_empty())?
        .split('&')
        .find_map(|pair| pair.strip_prefix("key=").or(pair.strip_prefix("api-key=")))
        .filter(|key| !key.is_empty())
}

pub(super) fn fingerprint(key: &str) -> Text {
    let (digest, mut text) = (Sha256::digest(key), *b"key-0000000000000000");
    for (digits, byte) in text["key-".len()..].as_chunks_mut().0.iter_mut().zip(digest) {
        *digits = [byte >> 4, byte & 0xF].map(|digit| b"0123456789abcdef"[usize::from(digit)]);
    }
    str::from_utf8(&text).unwrap_or_default().into()
}
