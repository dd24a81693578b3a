//! The config file.

use spantap::{Config, Tap};

use crate::support::*;

fn error(text: &str) -> String {
    match Config::parse(text, "conf/spantap.toml") {
        Ok(config) => Tap::new(&config).unwrap_err().to_string(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn an_error_names_the_file_the_line_and_the_key() {
    for (text, start) in [
        ("\n[limits]\nfule = 1", "3: limits.fule: unknown key `fule`: did you mean `fuel`?"),
        ("[limits]\nfuel = 'lots'", "2: limits.fuel: invalid type"),
        (
            "conventions = ['otel', 'other']",
            "1: conventions[1]: unknown convention \"other\", expected one of: otel",
        ),
        ("[serve]\nupstream = 'localhost:1'", "2: serve.upstream: expected a URL that starts with http://"),
        ("[serve]\nupstream = 'https://me:secret@host'", "2: serve.upstream: expected a URL with no user"),
        ("\n[[plugins]]\nbuiltin = 'openai'\npth = 'a'", "4: plugins[0].pth: unknown key"),
        ("\n[[plugins]]", "2: plugins[0]: a plugin needs exactly one of"),
        ("\n[[plugins]]\nbuiltin = 'opnai'", "2: plugins[0]: cannot load opnai: unknown built-in plugin"),
        ("[[plugins]]\npath = 'gone.wasm'", "1: plugins[0]: cannot load conf/gone.wasm: "),
        (
            "[[plugins]]\nbuiltin = 'anthropic'\nsettings = { a = 1 }",
            "1: plugins[0]: cannot load anthropic: it refused its settings",
        ),
        ("a = \n", "1: "),
        ("conventions = ['apmplus', 'otel-1.41']", "1: conventions: `otel-1.41` clashes with `apmplus`"),
        ("limits.document_bytes = 0", "1: limits.document_bytes: invalid value"),
        ("serve.upstream = 'http://host:99999'", "1: serve.upstream: expected a port"),
        ("[serve.upstreams]\n'a/b' = 'http://host'", "2: serve.upstreams.a/b: expected one segment"),
        ("content.mask = ['(']", "1: content.mask[0]: invalid pattern"),
        ("content.capture = 'yes'", "1: content.capture: expected true, false"),
        ("[attribution.apps]\nsk-secret = 'app'", "2: attribution.apps: expected a fingerprint"),
        (
            "[[map]]\nattribute = 'a'\nrequest_header = 'Authorization'",
            "3: map[0].request_header: that header may hold a credential",
        ),
        ("[[hosts]]\nhost = 'https://a'\nprovider = 'b'", "2: hosts[0].host: expected a host"),
        ("[[hosts]]\nhost = 'a'\nprovider = ''", "3: hosts[0].provider: expected a name"),
        ("# opnai\nprices.discounts.opnai = 0.5", "2: prices.discounts.opnai: "),
        ("cache = 'false'", "1: cache: expected true or false, without quotes"),
        ("\nprices.file = 'gone.json'", "2: prices.file: cannot read conf/gone.json"),
        (
            "\nprices.discounts.opnai = 0.5",
            "2: prices.discounts.opnai: the price list has no vendor \"opnai\"",
        ),
        (
            "[[hosts]]\nhost = 'a'\nprovider = 'b'\nvendor = 'opnai'",
            "4: hosts[0].vendor: the price list has no vendor",
        ),
        (
            "[[prices.models]]\nmodel = 'a*b'\ninput_mtok = 1",
            "1: prices.models[0]: `*` may stand only at the end",
        ),
        (
            "[[map]]\nattribute = 'spantap.pricing.speed'\nrequest_header = 'a'",
            "1: map[0]: `attribute` must be",
        ),
        ("map = [{ attribute = 'le', request_header = 'a', label = true }]", "1: map[0]: a label must"),
        (
            "map = [{ attribute = 'spantap_workspace', request_header = 'a', label = true }]",
            "1: map[0]: a label must",
        ),
        ("prices.discounts.openai = 15", "1: prices.discounts.openai: expected a share"),
        ("[[prices.models]]\nmodel = 'm'\ninput_mtoks = 1", "1: prices.models[0]: "),
    ] {
        let message = error(text);
        assert!(
            message.starts_with(&format!("conf/spantap.toml:{start}")) && !message.contains("secret"),
            "{message}"
        );
    }
}

#[test]
fn a_plugin_is_loaded_from_beside_a_file_saved_on_windows_and_comes_before_the_built_in_ones() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("custom.wasm"), guest::component(guest::MANIFEST, "")).unwrap();
    let text = "\u{feff}conventions = ['OTel']\r\n\r\n[[plugins]]\r\npath = 'custom.wasm'\r\n";
    std::fs::write(dir.path().join("spantap.toml"), text).unwrap();

    let config = Config::load(dir.path().join("spantap.toml")).unwrap();
    let tap = Tap::new(&config).unwrap();
    let record = chat(&tap, REPLY);
    assert_eq!(record.plugin, "custom");
    assert!(tap.start("POST", "/v1/messages", NO_HEADERS).is_some());
    assert!(config.conventions.attributes(&record).iter().all(|(name, _)| name != "gen_ai.system"));
}

/// Every table refuses an unknown key with a list of its own, which the schema's must equal.
#[test]
fn the_schema_has_the_keys_that_the_config_takes() {
    fn compare(schema: &serde_json::Value, before: &str, after: &str) -> usize {
        if let Some(items) = schema.get("items") {
            return compare(items, &format!("{before}["), &format!("]{after}"));
        }
        let Some(keys) = schema["properties"].as_object().filter(|_| schema["additionalProperties"] == false)
        else {
            return 0;
        };
        let (open, close) = if before.is_empty() { ("", "") } else { ("{", "}") };
        let message = error(&format!("{before}{open}zzz = 1{close}{after}"));
        let mut taken: Vec<_> =
            message.split_once("The choices are").expect(&message).1.split('`').skip(1).step_by(2).collect();
        taken.sort_unstable();
        assert_eq!(taken, Vec::from_iter(keys.keys()), "{before}");
        1 + keys
            .iter()
            .map(|(key, below)| {
                compare(below, &format!("{before}{open}{key} = "), &format!("{close}{after}"))
            })
            .sum::<usize>()
    }
    let printed = process::run(&mut process::spantap(&["schema"]), "").stdout;
    assert_eq!(compare(&serde_json::from_str(&printed).unwrap(), "", ""), 16);
}
