//! Deciding, at the end of an exchange, how the call went and what its record lacks.

use spantap_model::{Choice, Failure, FinishReason, Gap, Outcome, Text, Value};

use super::merge::{MAX_CHOICES, Record};

/// How the transport ended an exchange. A response that was already complete is a success whatever
/// this says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum End {
    /// The response's body ended cleanly.
    Complete,
    /// The client went away.
    Cancelled,
    /// The client went away before the request was sent on, so nothing was spent.
    Withdrawn,
    /// The proxy itself broke off the response, or replaced it.
    Aborted,
    /// The embedder lost sight of the call, which may have broken off.
    Lost,
    /// The upstream could not be reached, or broke off.
    Reset,
    /// The upstream took too long.
    Timeout,
    /// It is not known, as in a recording that was saved without the response's body.
    Unknown,
}

/// How far the bodies got.
pub(super) struct Progress {
    pub(super) end: End,
    pub(super) is_request_read: bool,
    /// The response was one JSON document, and was read to its end.
    pub(super) is_response_read: bool,
    /// The response is of a type that is not read.
    pub(super) is_opaque: bool,
    pub(super) events: u64,
    pub(super) reports_usage: bool,
}

const REQUEST_GAPS: [Gap; 4] =
    [Gap::RequestUndecodable, Gap::RequestMalformed, Gap::RequestTooLarge, Gap::PluginFault];

impl Record {
    pub(super) fn conclude(&mut self, progress: Progress) {
        let is_whole =
            progress.is_response_read || (progress.events > 0 && self.is_stream_complete(progress.end));
        self.observation.streaming |= progress.events > 0 && self.observation.was_accepted();
        self.observation.outcome = self.outcome(&progress, is_whole);
        self.settle_choices();
        self.mark_gaps(&progress, is_whole);
    }

    /// Some servers send no terminal event, and others no finish reason.
    fn is_stream_complete(&self, end: End) -> bool {
        let needed = if end == End::Complete { 1 } else { self.requested_choices() };
        self.has_terminal_event || self.observation.choices.len() >= needed as usize
    }

    fn requested_choices(&self) -> u32 {
        let count = self.observation.attributes.get("gen_ai.request.choice.count").and_then(Value::as_int);
        count.unwrap_or(1).clamp(1, MAX_CHOICES.into()) as u32
    }

    fn outcome(&mut self, progress: &Progress, is_whole: bool) -> Outcome {
        let status = self.observation.status;
        let refusal =
            status.filter(|_| !self.observation.was_accepted()).map(|status| Text::from(status.to_string()));
        let (code, message) = match self.failure.take() {
            Some((code, message)) => (code.or(refusal).or_else(|| Some("_OTHER".into())), message),
            None => (refusal, None),
        };
        let kind = match (code, progress.end) {
            (Some(code), _) => code,
            _ if is_whole => return Outcome::Success,
            (_, End::Cancelled | End::Withdrawn) => return Outcome::Cancelled,
            (_, End::Lost) => return Outcome::Unknown,
            (_, End::Aborted) => "aborted".into(),
            (_, End::Timeout) => "timeout".into(),
            _ if status.is_none() => "no_response".into(),
            (_, End::Unknown) => return Outcome::Success,
            (_, End::Reset) => "upstream_reset".into(),
            // Reading may have stopped anywhere, so nothing shows how the call ended.
            _ if self.observation.has(Gap::ResponseTooLarge) => return Outcome::Unknown,
            _ if self.is_blind(progress) || matches!(status, Some(202 | 204)) => return Outcome::Success,
            _ => "incomplete_response".into(),
        };
        Outcome::Failed(Failure { kind, message })
    }

    /// Whether the response could not be followed to its end, so that nothing shows it to be cut.
    fn is_blind(&self, progress: &Progress) -> bool {
        let has = |gap| self.observation.has(gap);
        progress.is_opaque
            || has(Gap::PluginFault)
            || has(Gap::ResponseUndecodable)
            || (has(Gap::ResponseMalformed) && progress.events == 0)
    }

    fn settle_choices(&mut self) {
        let requested = self.requested_choices();
        let is_cut_off = match self.observation.outcome {
            Outcome::Success => false,
            Outcome::Unknown if self.observation.has(Gap::ResponseTooLarge) => false,
            _ => self.observation.is_inference(),
        };
        let choices = &mut self.observation.choices;
        for choice in choices.iter_mut() {
            if choice.finish_reason == FinishReason::Stop && (self.calls_tools >> choice.index) & 1 == 1 {
                choice.finish_reason = FinishReason::ToolCall;
            }
        }
        for index in (0..requested).filter(|_| is_cut_off) {
            if let Err(position) = choices.binary_search_by_key(&index, |choice| choice.index) {
                let choice = Choice {
                    index,
                    finish_reason: FinishReason::Error,
                    raw_finish_reason: None,
                    stop_sequence: None,
                };
                choices.insert(position, choice);
            }
        }
    }

    fn mark_gaps(&mut self, progress: &Progress, is_whole: bool) {
        let observation = &mut self.observation;
        if !progress.is_request_read && !REQUEST_GAPS.iter().any(|gap| observation.has(*gap)) {
            observation.mark(Gap::RequestCut);
        }
        if matches!(progress.end, End::Unknown | End::Lost) && !is_whole {
            observation.mark(Gap::ResponseCut);
        }
        // A provider bills neither a call that it refused nor one that never reached it.
        let is_given_up = observation.status.is_none()
            && matches!(progress.end, End::Cancelled | End::Timeout | End::Aborted);
        if progress.reports_usage && (observation.was_accepted() || is_given_up) {
            if observation.usage.is_empty() {
                observation.mark(Gap::UsageMissing);
            } else if !is_whole
                || (self.outputs > 0 && !self.has_counted_output)
                || (observation.is_inference() && observation.usage.input_tokens().is_none())
            {
                observation.mark(Gap::UsagePartial);
            }
        }
    }
}
