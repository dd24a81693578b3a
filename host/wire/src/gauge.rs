//! Measuring how much of a body is text, as opposed to media in base64, for estimates of tokens.

/// The first [`PROBE`] bytes of each stretch this long speak for all of it.
const STRETCH: u64 = 256;
const PROBE: u64 = 64;

#[derive(Debug, Default)]
pub(crate) struct TextGauge {
    bytes: u64,
    media_bytes: u64,
    /// The current probe has had a byte that base64 does not use.
    is_text: bool,
}

impl TextGauge {
    pub(crate) fn feed(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let offset = self.bytes % STRETCH;
            let (piece, rest) = bytes.split_at(bytes.len().min((STRETCH - offset) as usize));
            let probed = &piece[..piece.len().min(PROBE.saturating_sub(offset) as usize)];
            // As signed bytes, spaces, quotes and all that is not ASCII are below base64's lowest digit.
            self.is_text |= probed
                .iter()
                .fold(false, |is_text, byte| is_text | (byte.cast_signed() < b'+'.cast_signed()));
            self.bytes += piece.len() as u64;
            if self.bytes.is_multiple_of(STRETCH) && !std::mem::take(&mut self.is_text) {
                self.media_bytes += STRETCH;
            }
            bytes = rest;
        }
    }

    pub(crate) fn text_bytes(&self) -> u64 {
        self.bytes - self.media_bytes
    }
}
