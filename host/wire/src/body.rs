//! One body's way from chunks to documents: decode, choose the framing, frame.

use crate::decode::Decoder;
use crate::event::{EventReader, Events};
use crate::frame::Sse;
use crate::json::{Projector, is_whitespace};
use crate::{Document, Plan, Problem, Receiver};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The headers that say how a body is to be read. A missing one is empty.
#[derive(Debug, Clone, Copy, Default)]
pub struct BodyHead<'a> {
    /// The `Content-Encoding` header.
    pub content_encoding: &'a [u8],
}

/// Reads one request or response body.
///
/// Give it the same [`Plan`] in every call.
pub struct BodyReader {
    decoder: Option<Box<Decoder>>,
    framing: Framing,
    is_abandoned: bool,
}

enum Framing {
    /// Nothing but white space or a byte order mark has come. Content types are often wrong or
    /// missing, so the first other byte decides.
    Undecided,
    Json(Box<Projector>),
    Events(Box<Stream>),
    /// Not readable, for a reason that has not been reported yet.
    Refused(Problem),
    /// Nothing more will be read.
    Stopped,
    /// A JSON document has been read to its end.
    Complete,
}

#[derive(Default)]
struct Stream {
    framer: Sse,
    reader: EventReader,
}

impl BodyReader {
    /// Starts to read a body.
    pub fn new(head: BodyHead<'_>) -> Self {
        let (decoder, framing) = match Decoder::for_coding(head.content_encoding) {
            Ok(decoder) => (decoder, Framing::Undecided),
            Err(problem) => (None, Framing::Refused(problem)),
        };
        Self { decoder, framing, is_abandoned: false }
    }

    /// Reads the next chunk.
    pub fn feed(&mut self, plan: &Plan, chunk: &[u8], receiver: &mut impl Receiver) {
        let Self { decoder, framing, is_abandoned } = self;
        match decoder {
            _ if *is_abandoned || matches!(framing, Framing::Stopped) => {}
            None => framing.feed(plan, chunk, receiver),
            Some(active) => {
                if let Err(problem) = active.feed(chunk, |plain| framing.feed(plan, plain, receiver)) {
                    self.abandon(plan, problem, receiver);
                }
            }
        }
    }

    /// Reads no more, because of `problem`, and gives out what has been read.
    pub fn abandon(&mut self, plan: &Plan, problem: Problem, receiver: &mut impl Receiver) {
        if !matches!(self.framing, Framing::Complete | Framing::Stopped) {
            receiver.problem(problem);
            self.finish(plan, &mut DocumentsOnly(receiver));
        }
        self.is_abandoned = true;
        self.decoder = None;
    }

    /// Reads what is left when the body has ended, however it ended.
    pub fn finish(&mut self, plan: &Plan, receiver: &mut impl Receiver) {
        match (&mut self.framing, &plan.events) {
            (Framing::Json(projector), _) => {
                deliver(projector, receiver);
                self.framing = Framing::Stopped;
            }
            (Framing::Events(stream), Some(plan)) => {
                stream.framer.finish(&mut Events { reader: &mut stream.reader, plan, receiver });
            }
            _ => {}
        }
    }

    /// Whether the body is a JSON document that has been read to its end.
    pub fn is_complete(&self) -> bool {
        matches!(self.framing, Framing::Complete)
    }

    /// How many events the body has had, with those that woke no one; `None` if it is no stream.
    pub fn events(&self) -> Option<u64> {
        match &self.framing {
            Framing::Events(stream) => Some(stream.reader.count),
            _ => None,
        }
    }
}

impl Framing {
    fn feed(&mut self, plan: &Plan, mut bytes: &[u8], receiver: &mut impl Receiver) {
        if matches!(self, Self::Undecided) {
            let is_lead_in = |byte: &u8| is_whitespace(*byte) || BYTE_ORDER_MARK.contains(byte);
            let Some(start) = bytes.iter().position(|byte| !is_lead_in(byte)) else { return };
            bytes = &bytes[start..];
            *self = Self::starting_with(bytes[0], plan);
        }
        match (&mut *self, &plan.events) {
            (Self::Json(projector), _) => {
                projector.feed(&plan.body, bytes);
                if projector.has_ended() {
                    *self = if deliver(projector, receiver) { Self::Complete } else { Self::Stopped };
                }
            }
            (Self::Events(stream), Some(plan)) => {
                stream.framer.feed(bytes, &mut Events { reader: &mut stream.reader, plan, receiver });
            }
            (Self::Complete, _) if !bytes.iter().copied().all(is_whitespace) => {
                receiver.problem(Problem::Malformed);
                *self = Self::Stopped;
            }
            (Self::Refused(problem), _) => {
                receiver.problem(*problem);
                *self = Self::Stopped;
            }
            _ => {}
        }
    }

    fn starting_with(byte: u8, plan: &Plan) -> Self {
        match byte {
            b'{' | b'[' => Self::Json(Box::default()),
            // `data`, `event`, `id`, `retry`, or a comment.
            b'd' | b'e' | b'i' | b'r' | b':' if plan.events.is_some() => Self::Events(Box::default()),
            _ => Self::Refused(Problem::Malformed),
        }
    }
}

/// Gives out a body's document, and says whether it was whole.
fn deliver(projector: &mut Projector, receiver: &mut impl Receiver) -> bool {
    let projected = projector.finish();
    if !projected.json.is_empty() {
        receiver.document(Document::Body(&projected.json));
    }
    [projected.loss, projected.flaw].into_iter().flatten().for_each(|problem| receiver.problem(problem));
    projected.flaw.is_none()
}

/// Drops problems that only follow from one that has been reported.
struct DocumentsOnly<'a, R>(&'a mut R);

impl<R: Receiver> Receiver for DocumentsOnly<'_, R> {
    fn wants_every_event(&self) -> bool {
        self.0.wants_every_event()
    }

    fn document(&mut self, document: Document<'_>) {
        self.0.document(document);
    }

    fn problem(&mut self, _: Problem) {}
}
