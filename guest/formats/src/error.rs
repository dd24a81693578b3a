//! Error bodies. Servers agree on little, so one reader takes all the shapes in use.

use spantap_guest::loose::{Either, Number, Raw, Text};
use spantap_guest::{Call, Json, Paths, Result, payload};

/// The value of an `error` member: an object, or only a message.
pub type ErrorValue<'a> = Either<Text<'a>, Option<Box<Details<'a>>>>;

payload! {
    /// What is said about an error.
    pub struct Details<'a> {
        code: Raw<'a>,
        /// Google's name for the code.
        status: Text<'a>,
        reason: Text<'a>,
        r#type: Text<'a>,
        metadata: Metadata<'a>,
        message: Text<'a>,
        detail: Text<'a>,
    }

    struct Metadata<'a> {
        error_type: Text<'a>,
    }

    struct Envelope<'a> {
        error: ErrorValue<'a>,
    }
}

fn detail_paths() -> Paths {
    Paths::new()
        .fields(["code", "status", "reason", "type", "metadata.error_type"])
        .masked(["message", "detail"])
}

/// What [`report`] reads, for an error in the member `error`.
pub fn member_paths() -> Paths {
    Paths::new().masked(["error"]).under("error", detail_paths())
}

/// What [`read_body`] reads.
pub fn body_paths() -> Paths {
    member_paths().and(detail_paths())
}

/// Reports the error in the member `error` of a body or, if there is none, at its top level.
pub fn read_body(call: &mut Call<'_>, body: Json<'_>) -> Result {
    let Envelope { error } = body.read()?;
    if let Some(details) = &error.nested {
        details.report(call, None);
    } else {
        body.read::<Details<'_>>()?.report(call, error.scalar.get());
    }
    Ok(())
}

/// Reports an error, if there is one.
pub fn report(call: &mut Call<'_>, error: &ErrorValue<'_>) {
    match (&error.nested, error.scalar.get()) {
        // Some servers send an empty error with every success.
        (Some(details), _) if details.is_empty() => {}
        (Some(details), _) => details.report(call, None),
        (None, Some(message)) => call.failure(None, Some(message)),
        (None, None) => {}
    }
}

impl Details<'_> {
    fn is_empty(&self) -> bool {
        let texts = [&self.status, &self.reason, &self.r#type, &self.message, &self.detail];
        self.code.text().is_empty() && texts.iter().all(|text| text.is_empty())
    }

    /// Prefers the most specific word; a number says no more than a status does.
    fn report(&self, call: &mut Call<'_>, message: Option<&str>) {
        let code = self.code.read::<Text<'_>>();
        let is_word = |word: &&str| word.parse::<u32>().is_err() && *word != "error";
        let words = [&code, &self.status, &self.reason, &self.r#type, &self.metadata.error_type];
        let word = words.into_iter().filter_map(Text::get).find(is_word);
        let number = self.code.read::<Number>().integer().map(|number| number.to_string());
        let fallback = code.get().or(number.as_deref()).filter(|_| !call.failed());
        call.failure(word.or(fallback), message.or(self.message.get()).or(self.detail.get()));
    }
}
