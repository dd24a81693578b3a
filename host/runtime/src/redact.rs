//! Masking credentials in text that is exported.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Match, Regex};
use serde::Deserialize;
pub(crate) use spantap_model::feed::MASK;

/// Tokens that are known by how they start. An escape of JSON, a URL or a terminal may come before one.
const PREFIXED: &str = concat!(
    r"(?:(?-u:\b)|_|\\[nrt]|%[0-9A-F]{2}|\[[0-9;]*m)(",
    r"(?:sk|pk|rk|csk|xai|pplx|glpat|xox[a-z])-[A-Za-z0-9_-]{20,}",
    r"|(?:sk_live|sk_test|rk_live|ek|gsk|hf|gh[pousr]|github_pat|npm)_[A-Za-z0-9_]{20,}",
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}|(?:ABSK|bedrock-api-key-)[A-Za-z0-9+/=]{20,}",
    r"|AIza[A-Za-z0-9_-]{16,}|ya29\.[A-Za-z0-9_.-]{20,}",
    r"|eyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
    r")",
);
/// Anything may be between its lines, such as their numbers or quotes.
const PRIVATE_KEY: &str = r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----((?s:.)+?)(?:-----END|$)";
const BEARER: &str = r"(?i-u:bearer) +([A-Za-z0-9._~+/=-]{16,})";
const BASIC: &str = r#"(?i-u:authorization\\?["']?: *\\?["']?basic) +([A-Za-z0-9+/=]{8,})"#;
const URL_PASSWORD: &str = r#"://[^/:@" \r\n]*:([^/@" \r\n]+)@"#;
/// A value that is assigned to a telling name. Code such as `password = read()` has too short a one.
const ASSIGNED: &str = concat!(
    r"(?:(?i-u:password|passwd|secret|(?:secret|access|api|private)[_-]?key|(?:access|auth|session)[_-]?token)",
    r#"|_KEY|_TOKEN)\\?["']? *[:=] *\\?["']?([A-Za-z0-9+/_.~!@#$%^*=-]{8,})"#,
);

static CREDENTIALS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(&[PREFIXED, PRIVATE_KEY, BEARER, BASIC, URL_PASSWORD, ASSIGNED].join("|")).ok()
});

/// A regular expression for text to mask. If it has groups, only the first that matched is masked.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct MaskPattern(Regex);

impl TryFrom<String> for MaskPattern {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        Regex::new(&pattern).map(Self).map_err(|error| {
            error.to_string().lines().last().unwrap_or_default().replace("error:", "invalid pattern:")
        })
    }
}

#[derive(Debug)]
pub(crate) struct Redactor(Vec<Regex>);

impl Redactor {
    pub(crate) fn new(masks_credentials: bool, patterns: &[MaskPattern]) -> Self {
        let credentials = masks_credentials.then(|| CREDENTIALS.clone()).flatten();
        Self(credentials.into_iter().chain(patterns.iter().map(|pattern| pattern.0.clone())).collect())
    }

    /// `None` if there is nothing to mask.
    pub(crate) fn masked(&self, text: &str) -> Option<String> {
        match self.mask(text) {
            Cow::Owned(masked) => Some(masked),
            Cow::Borrowed(_) => None,
        }
    }

    pub(crate) fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0.iter().fold(text.into(), |text: Cow<'a, str>, pattern| {
            if pattern.is_match(&text) {
                pattern.replace_all(&text, replacement).into_owned().into()
            } else {
                text
            }
        })
    }

    /// Where the parts of `text` are that would be masked.
    pub(crate) fn secrets<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.0.iter().flat_map(|pattern| pattern.captures_iter(text)).map(|found| secret_in(&found).range())
    }
}

fn secret_in<'a>(found: &Captures<'a>) -> Match<'a> {
    found.iter().skip(1).flatten().next().unwrap_or(found.get_match())
}

fn replacement(found: &Captures<'_>) -> String {
    let (whole, text) = (found.get_match(), &found[0]);
    let secret = secret_in(found);
    [&text[..secret.start() - whole.start()], MASK, &text[secret.end() - whole.start()..]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_masked_and_their_surroundings_kept() {
        let redactor = Redactor::new(true, &["ticket-(\\d+)".to_owned().try_into().unwrap()]);
        let long = "a1B2".repeat(10);
        for (text, secret) in [
            ("key: § ok", format!("sk-proj-{long}")),
            (r#"{"env":"A\n§"}"#, format!("ghp_{long}")),
            ("id §.", "AKIAABCDEFGHIJKLMNOP".into()),
            ("Authorization: Bearer §", long.clone()),
            ("postgres://me:§@db/x", "hunter2".into()),
            (r#"{\"api_key\": \"§\"}"#, long.clone()),
            ("-----BEGIN RSA PRIVATE KEY-----§-----END", format!("\n{long}\n")),
            ("1\t-----BEGIN PRIVATE KEY-----§-----END", format!("\n2\t{long}\n3\t")),
            ("-----BEGIN PGP PRIVATE KEY BLOCK-----§", format!("\nVersion: 2\n\n{long}")),
            ("AZURE_OPENAI_KEY=§\n", long.clone()),
            ("GITHUB_TOKEN='§'", long.clone()),
            ("redis://:§@db", "hunter2".into()),
            (r#"{"Authorization": "Basic §"}"#, "bWU6aHVudGVyMg==".into()),
            ("use §", format!("bedrock-api-key-{long}")),
            ("\x1b[1;32m§", format!("sk-proj-{long}")),
            ("k%3D§", format!("sk-proj-{long}")),
            ("cut at §", format!("AIza{}", &long[..20])),
            ("see ticket-§", "42".into()),
        ] {
            assert_eq!(redactor.mask(&text.replace('§', &secret)), text.replace('§', MASK));
        }
    }

    #[test]
    fn ordinary_text_is_left_alone() {
        let text = "a risk-assessment-of-the-whole-thing; password = read(); http://host:80/a@b; the bearer of bad news";
        assert_eq!(Redactor::new(true, &[]).mask(text), text);
    }
}
