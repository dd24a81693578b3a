//! OTLP written field by field. Building its messages would take a tenth of the cores from what is timed.

use prost::encoding::{WireType, encode_key, encode_varint, encoded_len_varint};

/// A span's attributes, as fields that can follow its others.
pub(super) struct Attributes(Vec<u8>);

impl Default for Attributes {
    fn default() -> Self {
        Self(Vec::with_capacity(1000))
    }
}

impl Attributes {
    pub(super) fn text(&mut self, key: &str, text: impl AsRef<[u8]>) -> &mut Self {
        let text = text.as_ref();
        nest(self.begin(key, field_length(text.len())), 1, text);
        self
    }

    pub(super) fn count(&mut self, key: &str, count: u64) -> &mut Self {
        prost::encoding::uint64::encode(3, &count, self.begin(key, 1 + encoded_len_varint(count)));
        self
    }

    pub(super) fn double(&mut self, key: &str, number: f64) -> &mut Self {
        prost::encoding::double::encode(4, &number, self.begin(key, 1 + size_of::<f64>()));
        self
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Writes a `KeyValue` up to the inside of its `AnyValue`, which has this length.
    fn begin(&mut self, key: &str, length: usize) -> &mut Vec<u8> {
        head(&mut self.0, 9, field_length(key.len()) + field_length(length));
        nest(&mut self.0, 1, key.as_bytes());
        head(&mut self.0, 2, length);
        &mut self.0
    }
}

/// An `ExportTraceServiceRequest` with one resource and one scope.
pub(super) fn request(spans: Vec<Vec<u8>>) -> Vec<u8> {
    let length = spans.iter().map(|span| field_length(span.len())).sum();
    let mut body = Vec::with_capacity(field_length(field_length(length)));
    head(&mut body, 1, field_length(length));
    head(&mut body, 2, length);
    spans.iter().for_each(|span| nest(&mut body, 2, span));
    body
}

fn head(out: &mut Vec<u8>, tag: u32, length: usize) {
    encode_key(tag, WireType::LengthDelimited, out);
    encode_varint(length as u64, out);
}

fn nest(out: &mut Vec<u8>, tag: u32, content: &[u8]) {
    head(out, tag, content.len());
    out.extend_from_slice(content);
}

fn field_length(content: usize) -> usize {
    1 + encoded_len_varint(content as u64) + content
}
