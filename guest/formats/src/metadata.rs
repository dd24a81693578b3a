//! The free-form labels of a request, in which callers say who and what it is for.

use spantap_guest::loose::Text;
use spantap_guest::{Call, Json, Paths, attribute, payload};

payload! {
    /// OpenAI's and Anthropic's `metadata`, Vertex AI's `labels`, or Bedrock's `requestMetadata`.
    pub struct Metadata<'a> {
        user_id: Text<'a>,
        session_id: Text<'a>,
        agent: Text<'a>,
        prompt_name: Text<'a>,
        environment: Text<'a>,
    }

    /// What Claude Code packs into `user_id`.
    struct Packed<'a> {
        account_uuid: Text<'a>,
        device_id: Text<'a>,
        session_id: Text<'a>,
    }
}

/// What [`Metadata`] reads.
pub fn paths() -> Paths {
    Paths::new().fields(["user_id", "session_id", "agent", "prompt_name", "environment"])
}

impl Metadata<'_> {
    /// Reports the labels that are present.
    pub fn report(&self, call: &mut Call<'_>) {
        if let Some(user) = self.user_id.get() {
            report_user(call, user);
        }
        call.attribute(attribute::SESSION_ID, self.session_id.get());
        call.attribute(attribute::AGENT_NAME, self.agent.get());
        call.attribute(attribute::PROMPT_NAME, self.prompt_name.get());
        call.attribute(attribute::ENVIRONMENT, self.environment.get());
    }
}

/// Claude Code sends a JSON object as the user, and used to send `user_ID_account_ID_session_ID`. Taken
/// whole, either would make each session a user of its own.
fn report_user(call: &mut Call<'_>, user: &str) {
    let packed: Packed<'_> = Some(user)
        .filter(|user| user.starts_with('{'))
        .and_then(|json| Json::from(json).read().ok())
        .unwrap_or_default();
    let (user, session) = match (packed.session_id.get(), user.split_once("_session_")) {
        (Some(session), _) => (packed.account_uuid.get().or(packed.device_id.get()), Some(session)),
        (None, Some((user, session))) if user.contains("_account_") => (Some(user), Some(session)),
        _ => (Some(user), None),
    };
    call.attribute(attribute::USER_ID, user);
    call.attribute(attribute::SESSION_ID, session);
}
