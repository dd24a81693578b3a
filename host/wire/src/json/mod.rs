//! Incremental JSON projection: keeping the declared paths of a document as its bytes pass.

mod input;
mod output;
mod projection;
mod projector;
mod skip;
mod text;

pub use projection::{PathError, Paths, Projection};
pub(crate) use projector::Projector;
pub(crate) use skip::InContainer;

/// Control characters have no other meaning between tokens, so one comparison will do.
pub(crate) fn is_whitespace(byte: u8) -> bool {
    byte <= b' '
}
