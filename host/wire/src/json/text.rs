//! Repairs to the text of JSON strings, made without unescaping them.

/// The length of the longest prefix of `raw`, at most `most` bytes, that splits no character or escape.
pub(super) fn clean_prefix(raw: &[u8], most: usize) -> usize {
    let mut end = most.min(raw.len());
    let is_continuation = |byte: &u8| byte & 0xC0 == 0x80;
    while end > 0 && raw.get(end).is_some_and(is_continuation) {
        end -= 1;
    }
    let mut at = 0;
    while let Some(offset) = raw.get(at..end).and_then(|rest| memchr::memchr(b'\\', rest)) {
        let escape = at + offset;
        at = escape + if raw.get(escape + 1) == Some(&b'u') { UNICODE_ESCAPE } else { 2 };
        if at > end {
            return escape;
        }
    }
    end
}

const UNICODE_ESCAPE: usize = r"\u0000".len();

/// Replaces each escaped surrogate that lacks its other half. JavaScript writes them when it cuts a
/// string, and strict parsers then refuse the whole document.
pub(super) fn mend_surrogates(json: &mut [u8]) {
    let mut at = 0;
    while let Some(offset) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += offset;
        at += match (code_unit(&json[at..]), json.get(at + UNICODE_ESCAPE..).and_then(code_unit)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => 2 * UNICODE_ESCAPE,
            (Some(0xD800..0xE000), _) => {
                json[at..at + UNICODE_ESCAPE].copy_from_slice(br"\ufffd");
                UNICODE_ESCAPE
            }
            _ => 2,
        };
    }
}

fn code_unit(escape: &[u8]) -> Option<u16> {
    let digits = escape.strip_prefix(br"\u")?.get(..4)?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}
