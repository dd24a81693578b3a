//! Measuring how much of a body is text, as opposed to media in base64, for estimates of tokens.

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

/// The first [`PROBE`] bytes of each stretch this long speak for all of it.
const STRETCH: u64 = 512;
const PROBE: u64 = 64;
/// A probe with this many of both `\` and `u` is mostly `\uXXXX`, at twice the size of its UTF-8.
const DENSE_ESCAPES: u32 = 7;

#[derive(Debug, Default)]
pub(crate) struct TextGauge {
    bytes: u64,
    discounted_bytes: u64,
    probe: Probe,
}

#[derive(Debug, Default)]
struct Probe {
    /// Whether it has bytes that base64 does not use.
    has_others: bool,
    backslashes: u32,
    us: u32,
}

impl TextGauge {
    pub(crate) fn feed(&mut self, bytes: &[u8]) {
        dispatch!(Level::new(), simd => self.read(simd, bytes));
    }

    #[inline(always)]
    fn read(&mut self, simd: impl Simd, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let offset = self.bytes % STRETCH;
            let (piece, rest) = bytes.split_at(bytes.len().min((STRETCH - offset) as usize));
            self.probe.read(simd, &piece[..piece.len().min(PROBE.saturating_sub(offset) as usize)]);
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
    #[inline(always)]
    fn read(&mut self, simd: impl Simd, bytes: &[u8]) {
        let block = match bytes.first_chunk() {
            Some(whole) => u8x64::load_array_ref(simd, whole),
            None if bytes.is_empty() => return,
            None => {
                // The padding counts as nothing.
                let mut padded = [b'A'; PROBE as usize];
                padded[..bytes.len()].copy_from_slice(bytes);
                u8x64::load_array(simd, padded)
            }
        };
        // Spaces and quotes are below base64's lowest digit.
        self.has_others |= (block.simd_lt(b'+') | block.simd_ge(0x80)).any_true();
        self.backslashes += block.simd_eq(b'\\').to_bitmask().count_ones();
        self.us += block.simd_eq(b'u').to_bitmask().count_ones();
    }

    /// How many bytes of the stretch do not count.
    fn discount(&self) -> u64 {
        match self.has_others {
            _ if self.backslashes.min(self.us) >= DENSE_ESCAPES => STRETCH / 2,
            false => STRETCH,
            true => 0,
        }
    }
}
