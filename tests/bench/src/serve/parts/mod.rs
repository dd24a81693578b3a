//! Each prints a table, and fails if a count is wrong.

pub(crate) mod console;
pub(crate) mod envoy;
pub(crate) mod faults;
pub(crate) mod footprint;
pub(crate) mod hostile;
pub(crate) mod peers;
pub(crate) mod soak;
pub(crate) mod streams;
pub(crate) mod wide;
