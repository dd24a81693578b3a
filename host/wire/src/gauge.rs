//! Measuring how much of a body is text, as opposed to media in base64, for estimates of tokens.

/// The first [`PROBE`] bytes of each stretch this long speak for all of it.
const STRETCH: u64 = 512;
const PROBE: u64 = 64;
/// A probe with this many of both `\` and `u` is mostly `\uXXXX`, at twice the size of its UTF-8.
const DENSE_ESCAPES: u8 = 7;

#[derive(Debug, Default)]
pub(crate) struct TextGauge {
    bytes: u64,
    discounted_bytes: u64,
    probe: Probe,
}

#[derive(Debug, Default)]
struct Probe {
    /// Of the bytes that base64 does not use.
    others: u8,
    backslashes: u8,
    us: u8,
}

impl TextGauge {
    pub(crate) fn feed(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let offset = self.bytes % STRETCH;
            let (piece, rest) = bytes.split_at(bytes.len().min((STRETCH - offset) as usize));
            self.probe.read(&piece[..piece.len().min(PROBE.saturating_sub(offset) as usize)]);
            self.bytes += piece.len() as u64;
            if self.bytes.is_multiple_of(STRETCH) {
                self.discounted_bytes += std::mem::take(&mut self.probe).discount();
            }
            bytes = rest;
        }
    }

    pub(crate) fn text_bytes(&self) -> u64 {
        self.bytes - self.discounted_bytes
    }
}

impl Probe {
    fn read(&mut self, bytes: &[u8]) {
        // A whole probe is counted apart, since a known length makes a loop of a few vector steps.
        match bytes.first_chunk::<{ PROBE as usize }>() {
            Some(whole) => self.count(whole),
            None => self.count(bytes),
        }
    }

    #[inline(always)]
    fn count(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            // As signed bytes, spaces, quotes and all that is not ASCII are below base64's lowest digit.
            self.others += u8::from(byte.cast_signed() < b'+'.cast_signed());
            self.backslashes += u8::from(byte == b'\\');
            self.us += u8::from(byte == b'u');
        }
    }

    /// How many bytes of the stretch do not count.
    fn discount(&self) -> u64 {
        match self.others {
            _ if self.backslashes.min(self.us) >= DENSE_ESCAPES => STRETCH / 2,
            0 => STRETCH,
            _ => 0,
        }
    }
}
