//! Merging a plugin's facts into an observation. Every fact is untrusted, and is bounded here.

use spantap_model::{Attributes, Choice, Fault, Gap, Observation, Sample, SampleKind, Text, Usage, Value};
use spantap_wire::Problem;

use super::Side;
use super::batch::Batch;
use super::content::ContentBuilder;
use crate::attribution::Attributor;
use crate::names::{is_free_label, is_free_metric, is_reserved, is_word};
use crate::plugin::{Fact, Facts, Manifest, Name, Plugin, Report, Scalar, wit};

/// For models, ids and finish reasons, which become metric labels.
pub(super) const MAX_LABEL_BYTES: usize = 256;
const MAX_TEXT_BYTES: usize = 1 << 10;
const MAX_LIST_ITEMS: usize = 32;
const MAX_ATTRIBUTES: usize = 64;
const MAX_BUCKETS: usize = 32;
const MAX_SAMPLES: usize = 32;
const MAX_SAMPLE_LABELS: usize = 8;
const MAX_MEMORY_BYTES: usize = 1 << 10;
/// OpenAI's own limit on `n`.
pub(super) const MAX_CHOICES: u32 = u128::BITS;
/// More than any call consumes or costs, and little enough that sums stay exact.
const MAX_AMOUNT: f64 = 1e12;

/// An observation in the making, with what is needed only until it is concluded.
pub(crate) struct Record {
    pub(crate) observation: Observation,
    pub(super) memory: Option<Vec<u8>>,
    /// How many events have held output.
    pub(super) outputs: u32,
    /// Whether output tokens have been reported, and no sooner than the first output.
    pub(super) has_counted_output: bool,
    pub(crate) content: Option<Box<ContentBuilder>>,
    pub(super) has_terminal_event: bool,
    /// The first usable code, and the first message, of the failures that the plugin reported.
    pub(super) failure: Option<(Option<Text>, Option<Text>)>,
    /// One bit for each choice.
    pub(super) calls_tools: u128,
    is_model_from_path: bool,
    /// The attributes that no plugin may set, each with the rank of what set it.
    pinned: Vec<(Text, u32)>,
}

/// Where a report comes from.
#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    pub(super) plugin: &'a Plugin,
    /// The documents that it is about.
    pub(super) batch: &'a Batch,
    pub(super) attributor: &'a Attributor,
}

impl Record {
    #[inline(always)]
    pub(super) fn new(observation: Observation) -> Self {
        Self {
            observation,
            memory: None,
            outputs: 0,
            has_counted_output: false,
            content: None,
            has_terminal_event: false,
            failure: None,
            calls_tools: 0,
            is_model_from_path: false,
            pinned: Vec::new(),
        }
    }

    pub(super) fn set_path_model(&mut self, model: &str) {
        self.observation.request_model = Some(clip(model, MAX_LABEL_BYTES));
        self.is_model_from_path = true;
    }

    /// Sets an attribute, unless something of a lower rank has. The embedder's rank is 0.
    pub(crate) fn pin_attribute(&mut self, name: Text, value: Value, rank: u32) -> bool {
        match self.pinned.iter_mut().find(|(known, _)| *known == name) {
            Some((_, known)) if *known < rank => return false,
            Some((_, known)) => *known = rank,
            None => self.pinned.push((name.clone(), rank)),
        }
        self.observation.attributes.set(name, value);
        true
    }

    fn is_pinned(&self, name: &str) -> bool {
        self.pinned.iter().any(|(pinned, _)| pinned == name)
    }

    pub(super) fn fail(&mut self, fault: Fault) {
        self.observation.fault = Some(fault);
        self.observation.mark(Gap::PluginFault);
    }

    pub(super) fn note(&mut self, side: Side, problem: Problem) {
        let gap = match (side, problem) {
            (_, Problem::Clipped) => Gap::ContentClipped,
            (Side::Request, Problem::Undecodable) => Gap::RequestUndecodable,
            (Side::Request, Problem::Malformed) => Gap::RequestMalformed,
            (Side::Request, Problem::Cut) => Gap::RequestCut,
            (Side::Request, Problem::TooLarge) => Gap::RequestTooLarge,
            // An error's body may be anything, and its status says enough.
            (Side::Response, _) if !self.observation.was_accepted() => return,
            (Side::Response, Problem::Undecodable) => Gap::ResponseUndecodable,
            (Side::Response, Problem::Malformed) => Gap::ResponseMalformed,
            (Side::Response, Problem::Cut) => Gap::ResponseCut,
            (Side::Response, Problem::TooLarge) => Gap::ResponseTooLarge,
        };
        self.observation.mark(gap);
    }

    pub(super) fn merge(&mut self, report: &Report, origin: Origin<'_>) {
        let Origin { plugin, .. } = origin;
        let mut refused = None;
        for fact in &report.facts.list {
            if self.merge_fact(fact, &report.facts, origin).is_none() {
                refused.get_or_insert_with(|| describe(fact, &report.facts, &plugin.manifest));
            }
        }
        let samples = &mut self.observation.samples;
        for sample in &report.samples {
            match (samples.len() < MAX_SAMPLES).then(|| checked_sample(sample, plugin)).flatten() {
                Some(sample) => samples.push(sample),
                None => {
                    refused = refused
                        .or_else(|| Some(format!("a sample of `{}`, or one of its labels", sample.name)))
                }
            }
        }
        if let Some(what) = refused {
            plugin.warn(&format!("refused {what}: it is invalid, the host's own, or past a limit"));
            self.observation.mark(Gap::FactsRefused);
        }
    }

    /// `None` if the fact is refused.
    fn merge_fact(&mut self, fact: &Fact, facts: &Facts, origin: Origin<'_>) -> Option<()> {
        let (observation, manifest, batch) = (&mut self.observation, &origin.plugin.manifest, origin.batch);
        match *fact {
            Fact::RequestModel(model) => {
                if !facts[model].is_empty() && std::mem::take(&mut self.is_model_from_path) {
                    observation.request_model = None;
                }
                keep_first(&mut observation.request_model, &facts[model]);
            }
            Fact::ResponseModel(model) => keep_first(&mut observation.response_model, &facts[model]),
            Fact::ResponseId(id) => keep_first(&mut observation.response_id, &facts[id]),
            Fact::Operation(operation) => {
                observation.operation = Some(&facts[operation]).filter(|word| is_word(word))?.into()
            }
            Fact::SpanName(name) => observation.custom_name = Some(clip(&facts[name], MAX_LABEL_BYTES)),
            Fact::StreamRequested => observation.streaming = true,
            Fact::Attribute(name, value) => {
                let value = match value {
                    Scalar::Bool(value) => Value::Bool(value),
                    Scalar::Int(value) => Value::Int(value),
                    Scalar::Double(value) => checked_double(value)?,
                    Scalar::Text(text) => Value::Text(clip(&facts[text], MAX_TEXT_BYTES)),
                };
                self.set_reported(resolve(name, facts, manifest)?, value, origin.attributor)?;
            }
            Fact::Usage(bucket, amount, placement) => {
                let (bucket, amount) = (resolve(bucket, facts, manifest)?, checked_amount(amount)?);
                let (usage, is_output) = (&mut observation.usage, bucket == "output_tokens");
                let has_room = usage.iter().len() < MAX_BUCKETS || usage.get(&bucket).is_some();
                has_room.then(|| usage.set(bucket, amount, placement))?;
                self.has_counted_output |= is_output;
            }
            Fact::ResetUsage => observation.usage = Usage::default(),
            Fact::BilledUsd(cost) => observation.billed_usd = Some(checked_amount(cost)?),
            // A whole body has no first token to time.
            Fact::Output => self.outputs = self.outputs.saturating_add(batch.ends_in_event().into()),
            Fact::ToolCallSeen(choice) => self.calls_tools |= 1_u128.checked_shl(choice)?,
            Fact::Finish { choice, reason, raw, stop_sequence } => {
                let choice = Choice {
                    index: Some(choice).filter(|index| *index < MAX_CHOICES)?,
                    finish_reason: reason,
                    raw_finish_reason: Some(clip(&facts[raw], MAX_LABEL_BYTES)),
                    stop_sequence: stop_sequence.map(|text| clip(&facts[text], MAX_LABEL_BYTES)),
                };
                let choices = &mut observation.choices;
                match choices.binary_search_by_key(&choice.index, |known| known.index) {
                    Ok(position) => choices[position] = choice,
                    Err(position) => choices.insert(position, choice),
                }
            }
            Fact::End => self.has_terminal_event = true,
            Fact::Failure { code, message } => {
                let [code, message] = [code, message].map(|text| Some(&facts[text?]));
                let (known_code, known_message) = self.failure.get_or_insert_default();
                *known_code = known_code.take().or_else(|| code.filter(|code| is_word(code)).map(Text::from));
                let message = message.filter(|message| self.content.is_some() && !message.is_empty());
                *known_message =
                    known_message.take().or_else(|| message.map(|message| clip(message, MAX_TEXT_BYTES)));
            }
            Fact::Unreadable(position) => {
                let is_of_request = batch.kind_at(position as usize)?.is_of_request();
                self.note(if is_of_request { Side::Request } else { Side::Response }, Problem::Malformed);
            }
            Fact::WithList(position) => match facts.with_lists.get(position)? {
                wit::Fact::Remember(memory) if memory.len() <= MAX_MEMORY_BYTES => {
                    self.memory = Some(memory.clone())
                }
                wit::Fact::Attribute(attribute) => {
                    let (name, value) = checked_attribute(attribute, manifest, MAX_TEXT_BYTES)?;
                    self.set_reported(name, value, origin.attributor)?;
                }
                _ => return None,
            },
        }
        Some(())
    }

    /// `None` if there is no room for the attribute.
    #[inline(always)]
    fn set_reported(&mut self, name: Text, mut value: Value, attributor: &Attributor) -> Option<()> {
        if self.is_pinned(&name) {
            return Some(());
        }
        if let Value::Text(text) = &mut value {
            attributor.clean_reported(&name, text);
        }
        let attributes = &mut self.observation.attributes;
        let has_room = attributes.iter().len() < MAX_ATTRIBUTES || attributes.get(&name).is_some();
        has_room.then(|| attributes.set(name, value))
    }
}

/// Names a fact without its value, which may come from the traffic.
#[cold]
fn describe(fact: &Fact, facts: &Facts, manifest: &Manifest) -> String {
    let spell = |name| match name {
        Name::Spelled(name) => facts[name].into(),
        Name::Listed(position) => listed(position, manifest).unwrap_or_default(),
    };
    match *fact {
        Fact::Attribute(name, _) => format!("the attribute `{}`", spell(name)),
        Fact::Usage(bucket, ..) => format!("the usage `{}`", spell(bucket)),
        Fact::Operation(_) => "an operation".into(),
        Fact::BilledUsd(_) => "a cost".into(),
        Fact::WithList(position) => match facts.with_lists.get(position) {
            Some(wit::Fact::Attribute(attribute)) => match &attribute.name {
                wit::Name::Spelled(name) => format!("the attribute `{name}`"),
                wit::Name::Listed(position) => format!("the attribute `{}`", spell(Name::Listed(*position))),
            },
            _ => "what it asked to remember".into(),
        },
        _ => "the index of a choice or a document".into(),
    }
}

fn keep_first(slot: &mut Option<Text>, text: &str) {
    if slot.is_none() && !text.is_empty() {
        *slot = Some(clip(text, MAX_LABEL_BYTES));
    }
}

pub(crate) fn clip(text: &str, most: usize) -> Text {
    text[..text.floor_char_boundary(most)].into()
}

fn checked_amount(amount: f64) -> Option<f64> {
    (0.0..=MAX_AMOUNT).contains(&amount).then_some(amount)
}

fn checked_double(value: f64) -> Option<Value> {
    value.is_finite().then_some(Value::Double(value))
}

#[inline(always)]
fn resolve(name: Name, facts: &Facts, manifest: &Manifest) -> Option<Text> {
    match name {
        Name::Listed(position) => listed(position, manifest),
        Name::Spelled(name) => spelled(&facts[name]),
    }
}

#[inline(always)]
fn listed(position: u32, manifest: &Manifest) -> Option<Text> {
    manifest.names.get(position as usize).cloned()
}

fn spelled(name: &str) -> Option<Text> {
    (is_word(name) && !is_reserved(name)).then(|| name.into())
}

fn checked_attribute(
    attribute: &wit::Attribute,
    manifest: &Manifest,
    text_bytes: usize,
) -> Option<(Text, Value)> {
    let name = match &attribute.name {
        wit::Name::Listed(position) => listed(*position, manifest)?,
        wit::Name::Spelled(name) => spelled(name)?,
    };
    let value = match &attribute.value {
        wit::Value::Boolean(value) => Value::Bool(*value),
        wit::Value::Integer(value) => Value::Int(*value),
        wit::Value::Double(value) => checked_double(*value)?,
        wit::Value::Text(text) => Value::Text(clip(text, text_bytes)),
        wit::Value::Texts(texts) => {
            Value::Texts(texts.iter().take(MAX_LIST_ITEMS).map(|text| clip(text, MAX_LABEL_BYTES)).collect())
        }
    };
    Some((name, value))
}

fn checked_sample(sample: &wit::Sample, plugin: &Plugin) -> Option<Sample> {
    if sample.labels.len() > MAX_SAMPLE_LABELS || !plugin.metric_names.admits(&sample.name, is_free_metric) {
        return None;
    }
    let mut labels = Attributes::default();
    for label in &sample.labels {
        let (name, value) = checked_attribute(label, &plugin.manifest, MAX_LABEL_BYTES)?;
        plugin.label_names.admits(&name, is_free_label).then(|| labels.set(name, value))?;
    }
    let kind = match sample.instrument {
        wit::Instrument::Counter => SampleKind::Counter,
        wit::Instrument::Histogram => SampleKind::Histogram,
    };
    Some(Sample {
        kind,
        name: sample.name.as_str().into(),
        unit: clip(&sample.unit, 32),
        value: checked_amount(sample.value)?,
        labels,
    })
}
