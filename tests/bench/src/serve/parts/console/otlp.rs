//! OTLP written field by field. Building its messages would take a tenth of the cores from what is timed.

#[path = "../../../../../../host/export/src/protobuf.rs"]
#[expect(dead_code, reason = "no span here has flags")]
mod protobuf;

use protobuf::Writer;

/// A span's attributes, as fields that can follow its others.
pub(super) struct Attributes(Writer);

impl Default for Attributes {
    fn default() -> Self {
        Self(Writer(Vec::with_capacity(1000)))
    }
}

impl Attributes {
    pub(super) fn text(&mut self, key: &str, text: impl AsRef<[u8]>) -> &mut Self {
        self.add(key, |value| value.bytes(1, text))
    }

    pub(super) fn count(&mut self, key: &str, count: u64) -> &mut Self {
        self.add(key, |value| value.varint(3, count))
    }

    pub(super) fn double(&mut self, key: &str, number: f64) -> &mut Self {
        self.add(key, |value| value.fixed64(4, number.to_bits()))
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.0.0
    }

    fn add(&mut self, key: &str, value: impl FnOnce(&mut Writer)) -> &mut Self {
        self.0.message(9, |pair| {
            pair.bytes(1, key);
            pair.message(2, value);
        });
        self
    }
}

/// An `ExportTraceServiceRequest` with one resource and one scope.
pub(super) fn request(spans: &[Vec<u8>]) -> Vec<u8> {
    let mut body = Writer(Vec::with_capacity(1000 * spans.len()));
    body.message(1, |resource| {
        resource.message(2, |scope| spans.iter().for_each(|span| scope.bytes(2, span)));
    });
    body.0
}
