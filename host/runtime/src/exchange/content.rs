//! Building a call's content from a plugin's parts, within its limits.

use std::collections::VecDeque;

use spantap_model::content::{MediaSource, Message, Part, PartKind, Style};
use spantap_model::{Content, Failure, Gap, Observation, Outcome, Text};

use super::merge::{MAX_CHOICES, MAX_LABEL_BYTES, clip};
use crate::plugin::wit::{self, Edit, Owner};
use crate::redact::{MASK, Redactor};

/// The instructions, the tools, the input and the output may each take this many times the limit on a text.
const TEXTS_PER_SECTION: usize = 4;
/// Even with tiny texts, there is room for some parts.
const MIN_SECTION_BYTES: usize = 16 << 10;
/// Room for the note that the projector puts after a text that it clipped.
const NOTE_BYTES: usize = 32;
const MAX_PARTS_PER_MESSAGE: usize = 512;
const MAX_URI_BYTES: usize = 2 << 10;
/// A shorter key is a stand-in such as `ollama`, which may be a word of the text too.
const MIN_KEY_BYTES: usize = 12;

/// How a tap captures content.
pub(crate) struct Capturing {
    pub(crate) style: Style,
    pub(crate) text_bytes: usize,
    pub(crate) redactor: Redactor,
}

/// A message whose parts may still grow.
#[derive(Default)]
struct Draft {
    message: Message,
    /// For each part: its key, and whether its text is full.
    states: Vec<(u32, bool)>,
    bytes: usize,
}

#[derive(Default)]
pub(crate) struct ContentBuilder {
    /// The caller's own key is masked whatever it looks like, since errors quote it.
    caller_key: Option<String>,
    instructions: Draft,
    tools: Draft,
    input: VecDeque<Draft>,
    input_bytes: usize,
    output: Vec<(u32, Draft)>,
    is_clipped: bool,
}

impl ContentBuilder {
    pub(crate) fn set_caller_key(&mut self, key: &str) {
        self.caller_key = (key.len() >= MIN_KEY_BYTES).then(|| key.to_owned());
    }

    pub(super) fn add(&mut self, content: &wit::Content, text_bytes: usize) {
        let section_bytes = (TEXTS_PER_SECTION * text_bytes).max(MIN_SECTION_BYTES);
        match content {
            wit::Content::Message(message) => self.begin_message(&message.role, message.name.as_deref()),
            wit::Content::Part(part) => {
                self.is_clipped |= self.add_part(part, text_bytes, section_bytes).is_none()
            }
        }
        // The newest turns are the ones that are kept.
        while self.input_bytes > section_bytes && self.input.len() > 1 {
            self.input_bytes -= self.input.pop_front().map_or(0, |oldest| oldest.bytes);
            self.is_clipped = true;
        }
    }

    fn begin_message(&mut self, role: &str, name: Option<&str>) {
        let message = Message { role: label(role), name: name.map(label), parts: Vec::new() };
        self.input_bytes += message.bytes();
        self.input.push_back(Draft { bytes: message.bytes(), message, states: Vec::new() });
    }

    /// `None` if any of the part was lost.
    fn add_part(&mut self, part: &wit::Part, text_bytes: usize, section_bytes: usize) -> Option<()> {
        let mut used_by_others = 0;
        let draft = match part.owner {
            Owner::Instructions => &mut self.instructions,
            Owner::Tools => &mut self.tools,
            Owner::Input if self.input.is_empty() => {
                self.begin_message("user", None);
                self.input.back_mut()?
            }
            Owner::Input => self.input.back_mut()?,
            Owner::Output(choice) => {
                used_by_others = self
                    .output
                    .iter()
                    .filter(|(index, _)| *index != choice)
                    .map(|(_, draft)| draft.bytes)
                    .sum();
                self.choice(choice)?
            }
        };
        let before = draft.bytes;
        let result = draft.edit(part, text_bytes + NOTE_BYTES, section_bytes.saturating_sub(used_by_others));
        if matches!(part.owner, Owner::Input) {
            let after = draft.bytes;
            self.input_bytes = self.input_bytes + after - before;
        }
        result
    }

    fn choice(&mut self, index: u32) -> Option<&mut Draft> {
        let position = self.output.partition_point(|(known, _)| *known < index);
        if self.output.get(position).is_none_or(|(known, _)| *known != index) {
            let message = Message { role: "assistant".into(), ..Message::default() };
            (index < MAX_CHOICES)
                .then(|| self.output.insert(position, (index, Draft { message, ..Draft::default() })))?;
        }
        Some(&mut self.output[position].1)
    }

    /// Masks credentials only now, since a stream may send one in pieces.
    pub(super) fn finish(mut self, observation: &mut Observation, capturing: &Capturing) {
        for choice in observation.choices.iter().filter(|choice| choice.raw_finish_reason.is_some()) {
            self.choice(choice.index);
        }
        let mut content = Content::default();
        content.style = capturing.style;
        content.instructions = self.instructions.message.parts;
        content.tools = self.tools.message.parts;
        content.input = self.input.into_iter().map(|draft| draft.message).collect();
        content.output = self.output.into_iter().map(|(index, draft)| (index, draft.message)).collect();
        let mask = |text: &str| match self.caller_key.as_deref().filter(|key| text.contains(key)) {
            Some(key) => Some(capturing.redactor.mask(&text.replace(key, MASK)).into_owned()),
            None => capturing.redactor.masked(text),
        };
        for part in content.parts_mut() {
            if let Some(masked) = mask(&part.body) {
                part.body = masked;
            }
            if let PartKind::Media { source: MediaSource::Uri(uri), .. } = &mut part.kind
                && let Some(masked) = mask(uri)
            {
                *uri = masked.into();
            }
        }
        if let Outcome::Failed(Failure { message: Some(message), .. }) = &mut observation.outcome
            && let Some(masked) = mask(message)
        {
            *message = masked.into();
        }
        observation.content = Some(Box::new(content));
        if self.is_clipped {
            observation.mark(Gap::ContentClipped);
        }
    }
}

impl Draft {
    /// `None` if any of the edit was lost.
    fn edit(&mut self, edit: &wit::Part, text_bytes: usize, most_bytes: usize) -> Option<()> {
        let position = self.find_or_open(edit, most_bytes)?;
        let (part, (_, is_full)) = (&mut self.message.parts[position], &mut self.states[position]);
        part.id = part.id.take().or_else(|| edit.id.as_deref().map(label));
        part.name = part.name.take().or_else(|| edit.name.as_deref().map(label));
        if edit.edit == Edit::Replace {
            self.bytes -= std::mem::take(&mut part.body).len();
            *is_full = false;
        }
        // Once anything is lost, a shorter piece must not be added after the gap.
        let room = if *is_full {
            0
        } else {
            (text_bytes - part.body.len()).min(most_bytes.saturating_sub(self.bytes))
        };
        let kept = &edit.body[..edit.body.floor_char_boundary(room)];
        part.body.push_str(kept);
        self.bytes += kept.len();
        *is_full |= kept.len() < edit.body.len();
        (!*is_full).then_some(())
    }

    fn find_or_open(&mut self, edit: &wit::Part, most_bytes: usize) -> Option<usize> {
        let (kind, parts) = (kind(&edit.kind), &mut self.message.parts);
        let is_same =
            |position: &usize| self.states[*position].0 == edit.key && parts[*position].kind == kind;
        let latest = (0..parts.len()).rev().take_while(|_| edit.edit != Edit::Open).find(is_same);
        let has_other_id = |position: &usize| {
            parts[*position].id.as_ref().zip(edit.id.as_deref()).is_some_and(|(old, new)| *old != label(new))
        };
        if let Some(position) = latest.filter(|position| !has_other_id(position)) {
            return Some(position);
        }
        if parts.len() == MAX_PARTS_PER_MESSAGE || self.bytes >= most_bytes {
            return None;
        }
        let part = Part { kind, id: None, name: None, body: String::new() };
        self.bytes += part.bytes();
        parts.push(part);
        self.states.push((edit.key, false));
        Some(parts.len() - 1)
    }
}

fn label(text: &str) -> Text {
    clip(text, MAX_LABEL_BYTES)
}

fn kind(kind: &wit::PartKind) -> PartKind {
    match kind {
        wit::PartKind::Text => PartKind::Text,
        wit::PartKind::Reasoning => PartKind::Reasoning,
        wit::PartKind::ToolCall => PartKind::ToolCall,
        wit::PartKind::ToolResult => PartKind::ToolResult,
        wit::PartKind::ServerToolCall => PartKind::ServerToolCall,
        wit::PartKind::ServerToolResult => PartKind::ServerToolResult,
        wit::PartKind::ToolDefinition(kind) => PartKind::ToolDefinition(label(kind)),
        wit::PartKind::Other(kind) => PartKind::Other(label(kind)),
        wit::PartKind::Media(media) => PartKind::Media {
            modality: label(&media.modality),
            mime_type: media.mime_type.as_deref().map(label),
            source: match &media.source {
                wit::MediaSource::Inline(bytes) => MediaSource::Inline(*bytes),
                wit::MediaSource::Uri(uri) => MediaSource::Uri(clip(&without_secrets(uri), MAX_URI_BYTES)),
                wit::MediaSource::File(id) => MediaSource::File(label(id)),
            },
        },
    }
}

/// A signed URL's query is a credential, as is a user and password.
fn without_secrets(uri: &str) -> String {
    let uri = uri.split(['?', '#']).next().unwrap_or_default();
    let Some((scheme, rest)) = uri.split_once("://") else { return uri.to_owned() };
    let authority = &rest[..rest.find('/').unwrap_or(rest.len())];
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}
