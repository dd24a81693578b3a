//! OpenAI's transcriptions, whose requests are forms.

use super::Case;
use crate::prose::{ENGLISH, Prose};
use crate::typed;

const URL: &str = "https://api.openai.com/v1/audio/transcriptions";
const FORM: &str = "multipart/form-data; boundary=9f1c7a520b0e4a57";

pub(super) fn cases(_deltas: usize) -> Vec<Case> {
    let text = Prose::new().quoted(ENGLISH, 200);
    let reply = format!(
        r#"{{"text":{text},"usage":{{"type":"tokens","input_tokens":119,"input_token_details":{{"text_tokens":4,"audio_tokens":115}},"output_tokens":40,"total_tokens":159}}}}"#
    );
    [("transcription: 10 KB form", 10_000), ("transcription: 1 MB form", 1_000_000)]
        .map(|(name, bytes)| Case {
            request_type: FORM,
            ..Case::new(name, URL, form(bytes), &reply, typed::audio::transcription)
        })
        .into()
}

/// The file comes first.
fn form(bytes: usize) -> Vec<u8> {
    let mut sound = vec![0; bytes];
    fastrand::Rng::with_seed(1).fill(&mut sound);
    let boundary = FORM.rsplit('=').next().unwrap_or_default();
    let part = |name: &str, value: &[u8]| {
        let head = format!("--{boundary}\r\nContent-Disposition: form-data; name={name}\r\n\r\n");
        [head.as_bytes(), value, b"\r\n"].concat()
    };
    [
        part("\"file\"; filename=\"call.mp3\"\r\nContent-Type: audio/mpeg", &sound),
        part("\"model\"", b"gpt-4o-transcribe"),
        part("\"prompt\"", b"A call about an invoice."),
        format!("--{boundary}--\r\n").into(),
    ]
    .concat()
}
