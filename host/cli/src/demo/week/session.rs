//! Playing one visit: its calls through the tap, and what its app would say of them.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use fastrand::Rng;
use serde_json::{Value, json};
use spantap::{End, Exchange, Tap};

use super::apps::{EMBEDDER, Model, Step, Turn};
use super::formats::{Call, Format, Tokens};
use super::schedule::Visit;

/// What the apps tell the console themselves, and how many calls they made.
#[derive(Default)]
pub(super) struct Told {
    /// In Dakora's JSON.
    pub(super) spans: Vec<Value>,
    pub(super) scores: Vec<Value>,
    pub(super) calls: usize,
}

struct Session<'a> {
    visit: &'a Visit,
    tap: &'a Tap,
    rng: &'a mut Rng,
    told: &'a mut Told,
    model: &'static Model,
    user: String,
    id: String,
    environment: &'static str,
    messages: Vec<Value>,
    /// Each turn is a trace.
    trace_id: String,
    now: SystemTime,
}

/// A span of the app's own, which has begun.
struct Span {
    id: String,
    parent_id: Option<String>,
    start: SystemTime,
}

/// How a call ends. After any but an answer, the user leaves.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Answered,
    Refused,
    Cancelled,
}

pub(super) fn play(visit: &Visit, tap: &Tap, rng: &mut Rng, told: &mut Told) -> Result<()> {
    let app = visit.app;
    let model = rng.choice(app.models).context("a sample app has no model")?;
    let turns = rng.choice(app.conversations).context("a sample app has nothing to say")?;
    let turns = &turns[..rng.usize(1..=turns.len())];
    let (user, id) = (format!("user-{}", visit.user), format!("session-{:06x}", rng.u32(..1 << 24)));
    let environment = if rng.f64() < 0.1 { "staging" } else { "production" };
    let (messages, trace_id, now) = (Vec::new(), String::new(), visit.start);
    let mut session =
        Session { visit, tap, rng, told, model, user, id, environment, messages, trace_id, now };
    for turn in turns {
        if session.turn(turn)? != Fate::Answered {
            break;
        }
        session.pass(20.0);
    }
    Ok(())
}

impl Session<'_> {
    fn turn(&mut self, turn: &Turn) -> Result<Fate> {
        self.trace_id = format!("{:032x}", self.rng.u128(1..));
        self.messages.push(json!({"role": "user", "content": turn.question}));
        let agent = self.visit.app.agent.map(|name| (name, self.begin(None)));
        let root = agent.as_ref().map(|(_, span)| span);

        let mut fate = Fate::Answered;
        for step in turn.steps {
            if fate == Fate::Answered {
                fate = self.step(step, turn.question, root)?;
            }
        }
        if fate == Fate::Answered {
            fate = self.call(self.model, json!({"role": "assistant", "content": turn.answer}), root)?;
        }
        if let Some((name, span)) = agent {
            self.end(span, "invoke_agent", name, fate, json!({"gen_ai.agent.name": name}));
        }
        if let Some(name) = self.visit.app.score.filter(|_| fate == Fate::Answered && self.rng.bool()) {
            let value = (100.0 - 60.0 * self.rng.f64().powi(3)).round() / 100.0;
            let time = jiff::Timestamp::try_from(self.now)?;
            let trace_id = &self.trace_id;
            let score =
                json!({"trace_id": trace_id, "name": name, "value": value, "source": "sample", "time": time});
            self.told.scores.push(score);
        }
        Ok(fate)
    }

    fn step(&mut self, step: &Step, question: &str, agent: Option<&Span>) -> Result<Fate> {
        match *step {
            Step::Search { source } => {
                let span = self.begin(agent);
                let fate = self.call(&EMBEDDER, Value::Null, Some(&span))?;
                self.pass(0.12);
                let attributes =
                    json!({"gen_ai.data_source.id": source, "gen_ai.retrieval.query.text": question});
                self.end(span, "retrieval", source, fate, attributes);
                Ok(fate)
            }
            Step::Tool { name, arguments, result } => {
                let id = format!("call_{:08x}", self.rng.u32(..));
                let function = json!({"name": name, "arguments": arguments});
                let call = json!({"index": 0, "id": id, "type": "function", "function": function});
                let fate =
                    self.call(self.model, json!({"role": "assistant", "tool_calls": [call]}), agent)?;
                if fate == Fate::Answered {
                    let span = self.begin(agent);
                    self.pass(0.6);
                    let attributes = json!({
                        "gen_ai.tool.name": name, "gen_ai.tool.call.id": id,
                        "gen_ai.tool.call.arguments": arguments, "gen_ai.tool.call.result": result,
                    });
                    self.end(span, "execute_tool", name, fate, attributes);
                    self.messages.push(json!({"role": "tool", "tool_call_id": id, "content": result}));
                }
                Ok(fate)
            }
        }
    }

    /// Shows the tap one call's bytes, at the times at which they would have passed.
    fn call(&mut self, model: &Model, answer: Value, parent: Option<&Span>) -> Result<Fate> {
        let (app, is_in_outage) = (self.visit.app, self.visit.is_in_outage);
        let streams = app.streams && model.format != Format::Embeddings;
        let fate = match self.rng.f64() {
            chance if chance < if is_in_outage { 0.4 } else { 0.015 } => Fate::Refused,
            chance if chance > 0.98 && streams => Fate::Cancelled,
            _ => Fate::Answered,
        };
        let tokens = self.tokens(model);
        let waiting = self.about(model.first_token_seconds * if is_in_outage { 3.0 } else { 1.0 });
        let writing = f64::from(tokens.output + tokens.reasoning) / model.tokens_per_second;
        let mut exchange = self.start(model, parent)?;
        let call = Call {
            format: model.format,
            id: format!("sample-{}", self.told.calls),
            model: model.name,
            streams,
            instructions: app.instructions,
            messages: &self.messages,
            answer: &answer,
            tokens,
        };
        let mut reply = if fate == Fate::Refused { call.refusal(is_in_outage) } else { call.reply() };
        if fate == Fate::Cancelled {
            // The usage is in the last two events at most.
            reply.chunks.truncate(reply.chunks.len().saturating_sub(2).max(1));
        }

        exchange.request_chunk(call.request().to_string().as_bytes());
        exchange.set_elapsed(Duration::from_secs_f64(waiting));
        exchange.response_head(reply.status, &[("content-type", reply.content_type)]);
        let elapsed =
            Duration::from_secs_f64(if fate == Fate::Refused { waiting } else { waiting + writing });
        reply.chunks.iter().for_each(|chunk| exchange.response_chunk(chunk.as_bytes()));
        exchange.set_elapsed(elapsed);
        exchange.finish(if fate == Fate::Cancelled { End::Cancelled } else { End::Complete });

        self.now += elapsed;
        self.told.calls += 1;
        self.messages.extend(Some(answer).filter(|answer| !answer.is_null()));
        Ok(fate)
    }

    fn start(&mut self, model: &Model, parent: Option<&Span>) -> Result<Exchange> {
        let app = self.visit.app;
        let traceparent = parent.map(|span| format!("00-{}-{}-01", self.trace_id, span.id));
        let mut headers = vec![
            ("x-user-id", &*self.user),
            ("x-session-id", &self.id),
            ("x-environment", self.environment),
            ("x-prompt-name", app.prompt),
        ];
        headers.extend(app.agent.map(|name| ("x-agent-name", name)));
        headers.extend(traceparent.as_deref().map(|value| ("traceparent", value)));
        let mut exchange = self.tap.start("POST", model.url, &headers).context("no plugin maps a sample")?;
        // A call with no agent above it begins a trace, which a score must name.
        if parent.is_none() {
            self.trace_id = exchange.span().trace_id.to_string();
        }
        if let Some(provider) = model.provider {
            exchange.set_provider(provider);
        }
        self.pass(0.01);
        exchange.set_start(self.now);
        let attribution = exchange.attribution_mut();
        (attribution.workspace, attribution.app) = (Some(app.workspace.into()), Some(app.name.into()));
        Ok(exchange)
    }

    fn tokens(&mut self, model: &Model) -> Tokens {
        if model.format == Format::Embeddings {
            return Tokens { fresh: self.about(14.0) as u32, cached: 0, output: 0, reasoning: 0 };
        }
        let input = self.about(self.visit.app.input_tokens * self.visit.bulk) as u32;
        let output = self.about(self.visit.app.output_tokens) as u32;
        // A provider has cached what the conversation's earlier calls said, and sometimes the instructions.
        let is_cached = self.visit.app.streams && (self.messages.len() > 1 || self.rng.bool());
        let cached = if is_cached { input / 4 * 3 } else { 0 };
        Tokens {
            fresh: input - cached,
            cached,
            output,
            reasoning: if model.reasons { 2 * output } else { 0 },
        }
    }

    fn begin(&mut self, parent: Option<&Span>) -> Span {
        self.pass(0.01);
        let id = format!("{:016x}", self.rng.u64(1..));
        Span { id, parent_id: parent.map(|parent| parent.id.clone()), start: self.now }
    }

    fn end(&mut self, span: Span, operation: &str, name: &str, fate: Fate, mut attributes: Value) {
        self.pass(0.01);
        let nanos =
            |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos();
        attributes["gen_ai.operation.name"] = operation.into();
        attributes["service.name"] = self.visit.app.name.into();
        attributes["spantap.app"] = self.visit.app.name.into();
        attributes["user.id"] = self.user.as_str().into();
        attributes["session.id"] = self.id.as_str().into();
        self.told.spans.push(json!({
            "trace_id": self.trace_id, "span_id": span.id, "parent_span_id": span.parent_id,
            "span_name": format!("{operation} {name}"), "attributes": attributes,
            "start_time_ns": nanos(span.start), "end_time_ns": nanos(self.now),
            "status_code": if fate == Fate::Refused { "ERROR" } else { "OK" },
        }));
    }

    fn pass(&mut self, usual_seconds: f64) {
        let seconds = self.about(usual_seconds);
        self.now += Duration::from_secs_f64(seconds);
    }

    /// Mostly near the usual value, with a tail to over twice it.
    fn about(&mut self, usual: f64) -> f64 {
        usual * (0.6 + 0.5 * self.rng.f64() + 1.5 * self.rng.f64().powi(8))
    }
}
