//! A `multipart/form-data` body, rewritten as a JSON object of its text fields. Files are skipped.

use memchr::memmem::{self, Finder};

const MAX_HEADER_BYTES: usize = 8 << 10;
const END_OF_HEADERS: &[u8] = b"\r\n\r\n";

#[derive(Debug)]
pub(crate) struct Form {
    /// A line end, two hyphens and the boundary.
    delimiter: Finder<'static>,
    /// How much of the delimiter the last chunk ended in.
    matched: usize,
    place: Place,
    headers: Vec<u8>,
    has_fields: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Place {
    Skipping,
    Headers,
    Field,
    Done,
}

impl Form {
    /// `None` if the content type has no boundary.
    pub(crate) fn new(content_type: &[u8]) -> Option<Self> {
        let boundary = parameter(content_type, b"boundary").filter(|text| (1..=256).contains(&text.len()))?;
        Some(Self {
            delimiter: Finder::new(&[b"\r\n--", boundary].concat()).into_owned(),
            // The first delimiter has no line end before it.
            matched: 2,
            place: Place::Skipping,
            headers: Vec::new(),
            has_fields: false,
        })
    }

    /// Gives `json` the next pieces of the object.
    pub(crate) fn feed(&mut self, mut bytes: &[u8], json: &mut impl FnMut(&[u8])) {
        while !bytes.is_empty() {
            bytes = match self.place {
                Place::Headers => self.read_headers(bytes, json),
                Place::Skipping | Place::Field => self.read_part(bytes, json),
                Place::Done => return,
            };
        }
    }

    fn read_part<'a>(&mut self, bytes: &'a [u8], json: &mut impl FnMut(&[u8])) -> &'a [u8] {
        let (delimiter, is_field) = (self.delimiter.needle(), self.place == Place::Field);
        let mut text = |text: &[u8]| {
            if is_field {
                write_escaped(text, json)
            }
        };

        let expected = &delimiter[self.matched..];
        let end = if self.matched > 0 && bytes.starts_with(expected) {
            expected.len()
        } else if self.matched > 0 && expected.starts_with(bytes) {
            self.matched += bytes.len();
            return &[];
        } else {
            // The delimiter's only carriage return is its first byte, so a failed match hides no other.
            text(&delimiter[..self.matched]);
            let Some(start) = self.delimiter.find(bytes) else {
                let tail = bytes.len().saturating_sub(delimiter.len());
                let start = (tail..bytes.len())
                    .find(|at| delimiter.starts_with(&bytes[*at..]))
                    .unwrap_or(bytes.len());
                text(&bytes[..start]);
                self.matched = bytes.len() - start;
                return &[];
            };
            text(&bytes[..start]);
            start + delimiter.len()
        };
        if is_field {
            json(b"\"");
        }
        (self.matched, self.place) = (0, Place::Headers);
        self.headers.clear();
        &bytes[end..]
    }

    fn read_headers<'a>(&mut self, bytes: &'a [u8], json: &mut impl FnMut(&[u8])) -> &'a [u8] {
        for (position, byte) in bytes.iter().enumerate() {
            self.headers.push(*byte);
            if self.headers == b"--" {
                json(if self.has_fields { b"}" } else { b"{}" });
                self.place = Place::Done;
            } else if self.headers.len() > MAX_HEADER_BYTES {
                self.place = Place::Skipping;
            } else if self.headers.ends_with(END_OF_HEADERS) {
                self.begin_part(json);
            } else {
                continue;
            }
            return &bytes[position + 1..];
        }
        &[]
    }

    fn begin_part(&mut self, json: &mut impl FnMut(&[u8])) {
        let is_file = memmem::find(&self.headers.to_ascii_lowercase(), b"filename").is_some();
        let name = self.headers.split(|byte| *byte == b'\n').find_map(|line| parameter(line, b"name"));
        self.place = Place::Skipping;
        if let Some(name) = name.filter(|_| !is_file) {
            json(if std::mem::replace(&mut self.has_fields, true) { b",\"" } else { b"{\"" });
            write_escaped(name, json);
            json(b"\":\"");
            self.place = Place::Field;
        }
    }
}

/// The value of a header's `; name=value`, without its quotes.
fn parameter<'a>(header: &'a [u8], name: &[u8]) -> Option<&'a [u8]> {
    header.split(|byte| *byte == b';').find_map(|parameter| {
        let (found, value) = parameter.trim_ascii().split_at_checked(name.len())?;
        let value = value.strip_prefix(b"=").filter(|_| found.eq_ignore_ascii_case(name))?;
        Some(value.strip_prefix(b"\"").and_then(|value| value.strip_suffix(b"\"")).unwrap_or(value))
    })
}

/// Escapes by the byte, since a chunk may end inside a character.
fn write_escaped(text: &[u8], json: &mut impl FnMut(&[u8])) {
    let needs_escape = |byte: &u8| matches!(byte, b'"' | b'\\' | ..b' ');
    for piece in text.split_inclusive(needs_escape) {
        match piece {
            [plain @ .., last] if needs_escape(last) => {
                json(plain);
                json(format!("\\u{last:04x}").as_bytes());
            }
            plain => json(plain),
        }
    }
}
