pub(crate) mod collector;
pub(crate) mod console;
pub(crate) mod fixture;
pub(crate) mod guest;
pub(crate) mod net;
pub(crate) mod process;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use spantap::config::Cache;
use spantap::{Config, Conventions, End, Exchange, Observation, Tap};

pub(crate) const CHAT_URL: &str = "https://api.openai.com/v1/chat/completions";
pub(crate) const NO_HEADERS: &[(&str, &str)] = &[];
pub(crate) const UNSAMPLED: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-00";
pub(crate) const REQUEST: &str = r#"{"model":"gpt-5"}"#;
pub(crate) const REPLY: &str = r#"{"model":"gpt-5-1","choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":12,"completion_tokens":3}}"#;
pub(crate) const DELTA: &str = "data: {\"choices\":[{\"delta\":{\"content\":\"hi\"}}]}\n\n";
pub(crate) const FINISH: &str = "data: {\"choices\":[{\"finish_reason\":\"stop\"}],\"usage\":{\"prompt_tokens\":12,\"completion_tokens\":4}}\n\n";

/// The built-in plugins, compiled once for all tests.
pub(crate) static TAP: LazyLock<Tap> = LazyLock::new(|| Tap::new(&parse("")).unwrap());

/// As [`TAP`], with content capture on.
pub(crate) static CAPTURING: LazyLock<Tap> =
    LazyLock::new(|| Tap::new(&parse("content.capture = 'span_and_event'")).unwrap());

pub(crate) fn parse(config: &str) -> Config {
    let mut config = Config::parse(config, "spantap.toml").unwrap();
    config.cache = Cache::Dir(cache_dir());
    config
}

pub(crate) fn config_file(config: &str) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, config).unwrap();
    file
}

/// The compile cache that tests share with the commands that they run.
pub(crate) fn cache_dir() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("spantap")
}

/// A tap with this config, and only the OpenAI plugin, which is quicker to make.
pub(crate) fn openai_tap(config: &str) -> Tap {
    Tap::new(&parse(&format!("builtins = false\nplugins = [{{ builtin = 'openai' }}]\n{config}"))).unwrap()
}

/// A whole call with these bodies.
pub(crate) fn call(
    tap: &Tap,
    url: &str,
    headers: &[(&str, &str)],
    request: &str,
    response: &str,
) -> Arc<Observation> {
    let mut exchange = tap.start("POST", url, headers).unwrap();
    exchange.request_chunk(request.as_bytes());
    exchange.response_head(200, &[("x-request-id", "req_provider"), ("x-region", "eu")]);
    exchange.response_chunk(response.as_bytes());
    exchange.finish(End::Complete)
}

pub(crate) fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A chat call whose response has begun.
pub(crate) fn begin(tap: &Tap) -> Exchange {
    let mut exchange = tap.start("POST", CHAT_URL, NO_HEADERS).unwrap();
    exchange.request_chunk(REQUEST.as_bytes());
    exchange.response_head(200, NO_HEADERS);
    exchange
}

pub(crate) fn chat(tap: &Tap, response: &str) -> Arc<Observation> {
    let mut exchange = begin(tap);
    exchange.response_chunk(response.as_bytes());
    exchange.finish(End::Complete)
}

pub(crate) type Attributes = BTreeMap<String, serde_json::Value>;

pub(crate) fn attributes(observation: &Observation) -> Attributes {
    let named = Conventions::default().attributes(observation);
    named.into_iter().map(|(name, value)| (name.into(), serde_json::to_value(value).unwrap())).collect()
}

/// The observations that a tap has finished.
#[derive(Clone, Default)]
pub(crate) struct Records(Arc<Mutex<Vec<Arc<Observation>>>>);

impl Records {
    pub(crate) fn of(tap: &Tap) -> (Tap, Self) {
        let records = Self::default();
        let sink = records.clone();
        (tap.with_sink(move |call: &Arc<Observation>| sink.0.lock().unwrap().push(call.clone())), records)
    }

    pub(crate) fn all(&self) -> Vec<Arc<Observation>> {
        self.0.lock().unwrap().clone()
    }

    pub(crate) fn only(&self) -> Arc<Observation> {
        let all = wait_for(|| Some(self.all()).filter(|all| !all.is_empty()));
        assert_eq!(all.len(), 1, "{all:?}");
        all[0].clone()
    }
}

#[track_caller]
pub(crate) fn wait_for<T>(mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(60), "gave up waiting");
        std::thread::sleep(Duration::from_millis(5));
    }
}
