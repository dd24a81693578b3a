//! A trace as one conversation. Each call repeats the turns before it, and those are given only once.

use foldhash::{HashMap, HashSet};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::Details;
use super::messages::{Message, structured};
use crate::ingest::first;
use crate::record::{Record, kind, known, to_millis};
use crate::time::Time;

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct TimelineEvent {
    #[serde(flatten)]
    what: What,
    ts: Time,
    /// The agent, if there is one.
    lane: Option<String>,
    span_id: String,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum What {
    /// What a model was told, by a user or as its instructions.
    User {
        text: String,
        role: String,
    },
    Assistant {
        text: String,
        agent_name: Option<String>,
        tokens_out: Option<i64>,
        latency_ms: Option<f64>,
    },
    ToolCall {
        tool_call_id: Option<String>,
        name: Option<String>,
        arguments: Value,
    },
    ToolResult {
        tool_call_id: Option<String>,
        output: Value,
        ok: bool,
    },
    /// A call together with its result.
    Tool {
        tool_call_id: Option<String>,
        name: Option<String>,
        arguments: Value,
        output: Value,
        ok: Option<bool>,
    },
}

#[derive(Default)]
struct Timeline {
    events: Vec<TimelineEvent>,
    /// Each event so far, with how many like it came before it in its own conversation.
    told: HashSet<(String, usize)>,
    /// Each event so far, with the one before it. The same answer to another question is no repeat.
    pairs: HashSet<(String, String)>,
}

pub(crate) fn of(spans: &[Record], joins_tools: bool) -> Vec<TimelineEvent> {
    let mut spans = Vec::from_iter(spans);
    // Of two spans that start together, the longer is the parent.
    spans.sort_by_key(|span| (span.start_us, -span.end_us()));
    let mut timeline = Timeline::default();
    // An agent's span only repeats what its calls and tools say, at the wrong times.
    for of_agents in [false, true] {
        for span in
            spans.iter().filter(|span| matches!(&*span.kind, kind::AGENT | kind::WORKFLOW) == of_agents)
        {
            timeline.add(span);
        }
    }
    timeline.events.sort_by_key(|event| event.ts);
    if joins_tools { joined(timeline.events) } else { timeline.events }
}

impl Timeline {
    fn add(&mut self, span: &Record) {
        let (details, start, end) = (Details::of(span), span.start_us, span.end_us());
        let happened = if span.kind == kind::TOOL {
            Vec::from_iter([start, end].into_iter().zip(of_tool(span, &details)))
        } else {
            let conversation = details.conversation();
            let input =
                conversation.input.iter().flat_map(|it| of_message(it, None)).map(|what| (start, what));
            let output =
                conversation.output.iter().flat_map(|it| of_message(it, Some(span))).map(|what| (end, what));
            input.chain(output).collect()
        };
        let mut repeats = HashMap::<String, usize>::default();
        let mut previous = String::new();
        for (at, what) in happened {
            let identity = what.identity().unwrap_or_else(|| format!("{} {at}", span.span_id));
            let before = repeats.entry(identity.clone()).and_modify(|count| *count += 1).or_default();
            let is_new_here =
                self.pairs.insert((std::mem::replace(&mut previous, identity.clone()), identity.clone()));
            let is_answer = span.is_model_call() && at == end && matches!(what, What::Assistant { .. });
            if self.told.insert((identity, *before)) || (is_answer && is_new_here) {
                let (lane, span_id) = (known(&span.agent), span.span_id.to_string());
                self.events.push(TimelineEvent { what, ts: Time(at), lane, span_id });
            }
        }
    }
}

impl What {
    /// What is the same each time that it is repeated. A result with neither id nor output has none.
    fn identity(&self) -> Option<String> {
        match self {
            Self::User { text, role } => Some(format!("{role} {text}")),
            Self::Assistant { text, .. } => Some(format!("assistant {text}")),
            Self::ToolCall { tool_call_id: Some(id), .. } => Some(format!("call {id}")),
            Self::ToolCall { name, arguments, .. } => Some(format!("call {name:?} {arguments}")),
            Self::ToolResult { tool_call_id: Some(id), .. } => Some(format!("result {id}")),
            Self::ToolResult { output, .. } => (!output.is_null()).then(|| format!("result {output}")),
            Self::Tool { .. } => None,
        }
    }
}

/// `call` is the span whose output the message is.
fn of_message(message: &Message, call: Option<&Record>) -> impl Iterator<Item = What> {
    let text = Some(Vec::from_iter(message.texts()).join("\n")).filter(|text| !text.is_empty());
    let said = text.map(|text| match &*message.role {
        "assistant" | "model" => What::Assistant {
            text,
            agent_name: call.and_then(|call| known(&call.agent)),
            tokens_out: call.and_then(|call| call.output_tokens),
            latency_ms: call.and_then(|call| call.duration_us).map(to_millis),
        },
        role => What::User { text, role: role.to_owned() },
    });
    let of_part = |part: &Value| {
        let (tool_call_id, name) = (text_of(part.get("id")), text_of(part.get("name")));
        match part["type"].as_str()? {
            "tool_call" => {
                Some(What::ToolCall { tool_call_id, name, arguments: structured(&part["arguments"]) })
            }
            "tool_call_response" => {
                let output = structured(part.get("response").unwrap_or(&part["result"]));
                Some(What::ToolResult { tool_call_id, output, ok: true })
            }
            _ => None,
        }
    };
    said.into_iter().chain(message.parts.iter().filter_map(of_part))
}

fn of_tool(span: &Record, Details { attributes, .. }: &Details) -> [What; 2] {
    let json = |names| first(attributes, names).map(structured).unwrap_or_default();
    let tool_call_id = text_of(first(attributes, &["gen_ai.tool.call.id", "tool.id", "tool_call.id"]));
    let name = text_of(first(attributes, &["gen_ai.tool.name", "tool.name"])).or_else(|| known(&span.name));
    let arguments = json(&["gen_ai.tool.call.arguments", "input.value", "traceloop.entity.input"]);
    let output = json(&["gen_ai.tool.call.result", "output.value", "traceloop.entity.output"]);
    [
        What::ToolCall { tool_call_id: tool_call_id.clone(), name, arguments },
        What::ToolResult { tool_call_id, output, ok: !span.is_error() },
    ]
}

fn text_of(value: Option<&Value>) -> Option<String> {
    value?.as_str().map(str::to_owned)
}

/// Puts each result with its call: the one with its id or, with none, the latest that has none.
fn joined(events: Vec<TimelineEvent>) -> Vec<TimelineEvent> {
    let (mut joined, mut waiting) = (Vec::<TimelineEvent>::new(), HashMap::<_, Vec<usize>>::default());
    for mut event in events {
        match event.what {
            What::ToolCall { tool_call_id, name, arguments } => {
                waiting.entry(tool_call_id.clone()).or_default().push(joined.len());
                event.what = What::Tool { tool_call_id, name, arguments, output: Value::Null, ok: None };
            }
            What::ToolResult { ref tool_call_id, output: ref mut result, ok: is_ok } => {
                let call =
                    waiting.get_mut(tool_call_id).and_then(Vec::pop).map(|call| &mut joined[call].what);
                if let Some(What::Tool { output, ok, .. }) = call {
                    (*output, *ok) = (result.take(), Some(is_ok));
                    continue;
                }
            }
            _ => {}
        }
        joined.push(event);
    }
    joined
}
