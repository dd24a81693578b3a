//! What was said in a call, and its JSON form in OpenTelemetry's conventions.

use serde_json::{Map, Value as Json, json};

use crate::{Observation, Text};

/// The captured content of a call, with credentials masked and sizes capped.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Content {
    /// Instructions that the API carries apart from the messages.
    pub instructions: Vec<Part>,
    /// The tools that the request offers.
    pub tools: Vec<Part>,
    /// The request's newest messages.
    pub input: Vec<Message>,
    /// One message for each choice, with its index.
    pub output: Vec<(u32, Message)>,
    /// Where and how it is to be exported.
    pub style: Style,
}

/// Where and how content is exported.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Style {
    /// Whether spans have it.
    pub on_spans: bool,
    /// Whether log records have it.
    pub on_events: bool,
    /// Whether spans have it as structured values, and not as JSON strings.
    pub is_structured: bool,
    /// Whether a tool's definition has its description and parameters.
    pub has_tool_schemas: bool,
}

/// A turn of a conversation.
#[derive(Debug, Clone, Default, PartialEq)]
#[allow(missing_docs)]
pub struct Message {
    pub role: Text,
    pub name: Option<Text>,
    pub parts: Vec<Part>,
}

/// A piece of content.
#[derive(Debug, Clone, PartialEq)]
pub struct Part {
    /// What it is.
    pub kind: PartKind,
    /// The id of a tool call, or of the call that a result answers.
    pub id: Option<Text>,
    /// The name of a tool.
    pub name: Option<Text>,
    /// The text, a call's arguments, a result, or a definition's details.
    pub body: String,
}

/// The kinds of [`Part`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum PartKind {
    Text,
    Reasoning,
    ToolCall,
    ToolResult,
    ServerToolCall,
    ServerToolResult,
    Media {
        modality: Text,
        mime_type: Option<Text>,
        source: MediaSource,
    },
    /// A tool's definition, of this type.
    ToolDefinition(Text),
    Other(Text),
}

/// Where a piece of media is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MediaSource {
    /// In the payload; this is its size in bytes.
    Inline(u64),
    /// At a URI, which is given without its user and query.
    Uri(Text),
    /// In the provider's file with this id.
    File(Text),
}

impl Content {
    /// Each part, wherever it is.
    pub fn parts_mut(&mut self) -> impl Iterator<Item = &mut Part> {
        let messages = self.input.iter_mut().chain(self.output.iter_mut().map(|(_, message)| message));
        self.instructions
            .iter_mut()
            .chain(&mut self.tools)
            .chain(messages.flat_map(|message| &mut message.parts))
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        let messages = self.input.iter().chain(self.output.iter().map(|(_, message)| message));
        self.instructions.iter().chain(&self.tools).map(Part::bytes).chain(messages.map(Message::bytes)).sum()
    }

    pub(crate) fn parts_json(&self, parts: &[Part]) -> Json {
        parts.iter().map(|part| part.to_json(self.style)).collect()
    }

    pub(crate) fn input_json(&self) -> Json {
        self.input.iter().map(|message| self.message_json(message, None)).collect()
    }

    /// Phoenix drops the whole list if a message lacks `finish_reason`, although that is deprecated.
    pub(crate) fn output_json(&self, call: &Observation) -> Json {
        let reason = |index| {
            call.choices
                .iter()
                .find(|choice| choice.index == index)
                .map_or("unknown", |choice| choice.finish_word())
        };
        self.output.iter().map(|(index, message)| self.message_json(message, Some(reason(*index)))).collect()
    }

    fn message_json(&self, message: &Message, finish_reason: Option<&str>) -> Json {
        let parts = self.parts_json(&message.parts);
        object([
            ("role", json!(message.role)),
            ("name", json!(message.name)),
            ("parts", parts),
            ("finish_reason", json!(finish_reason)),
        ])
    }
}

impl Message {
    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.parts.iter().map(Part::bytes).sum::<usize>()
    }

    /// Its visible text and tool results, joined.
    pub fn text(&self) -> String {
        let visible =
            self.parts.iter().filter(|part| matches!(part.kind, PartKind::Text | PartKind::ToolResult));
        visible.map(|part| part.body.as_str()).collect()
    }

    pub(crate) fn tool_calls(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.kind == PartKind::ToolCall)
    }
}

impl Part {
    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.body.len()
    }

    /// The body as the object or array that it spells, or else as text.
    pub(crate) fn body_json(&self) -> Json {
        let structured =
            self.body.trim_start().starts_with(['{', '[']).then(|| serde_json::from_str(&self.body).ok());
        structured.flatten().unwrap_or_else(|| self.body.as_str().into())
    }

    fn to_json(&self, style: Style) -> Json {
        let typed = |kind: &str, more: Vec<(&str, Json)>| {
            object([("type", kind.into()), ("id", json!(self.id))].into_iter().chain(more))
        };
        let name = || ("name", json!(self.name.as_deref().unwrap_or_default()));
        let body = || if self.body.is_empty() { Json::Null } else { self.body_json() };
        let of_server =
            |key| object([("type", json!(self.name.as_deref().unwrap_or("tool"))), (key, body())]);
        match &self.kind {
            PartKind::Text => typed("text", vec![("content", json!(self.body))]),
            PartKind::Reasoning => typed("reasoning", vec![("content", json!(self.body))]),
            PartKind::ToolCall => typed("tool_call", vec![name(), ("arguments", body())]),
            PartKind::ToolResult => typed("tool_call_response", vec![("response", self.body_json())]),
            PartKind::ServerToolCall => {
                typed("server_tool_call", vec![name(), ("server_tool_call", of_server("arguments"))])
            }
            PartKind::ServerToolResult => {
                typed("server_tool_call_response", vec![("server_tool_call_response", of_server("result"))])
            }
            PartKind::Media { modality, mime_type, source } => {
                let mut fields = vec![("modality", json!(modality)), ("mime_type", json!(mime_type))];
                let (kind, place) = match source {
                    // Readers of the older conventions refuse a blob with no `content`.
                    MediaSource::Inline(bytes) => {
                        fields.push(("content", json!("")));
                        ("blob", ("size", json!(bytes)))
                    }
                    MediaSource::Uri(uri) => ("uri", ("uri", json!(uri))),
                    MediaSource::File(id) => ("file", ("file_id", json!(id))),
                };
                fields.push(place);
                typed(kind, fields)
            }
            PartKind::ToolDefinition(kind) => {
                let details = if style.has_tool_schemas { self.body_json() } else { Json::Null };
                let detail = |key| (key, details.get(key).cloned().unwrap_or_default());
                typed(kind, vec![name(), detail("description"), detail("parameters")])
            }
            PartKind::Other(kind) => {
                typed(kind, vec![("content", json!(Some(&self.body).filter(|body| !body.is_empty())))])
            }
        }
    }
}

/// An object of the members that are not null.
fn object<'a>(members: impl IntoIterator<Item = (&'a str, Json)>) -> Json {
    let present = members.into_iter().filter(|(_, value)| !value.is_null());
    present.map(|(key, value)| (key.to_owned(), value)).collect::<Map<_, _>>().into()
}
