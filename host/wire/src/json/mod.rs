//! Incremental JSON projection: keeping the declared paths of a document as its bytes pass.

mod output;
mod projection;
mod projector;
mod skip;
mod text;

pub use projection::{PathError, Paths, Projection};
pub(crate) use projector::Projector;

pub(crate) fn is_whitespace(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t')
}
