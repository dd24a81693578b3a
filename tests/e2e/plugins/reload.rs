//! Reloading, through the library and in `spantap serve`.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use http::Response;
use spantap::{Config, End, Tap, Watcher};

use super::named;
use crate::support::collector::{Collector, text};
use crate::support::net::{read_all, send};
use crate::support::process::Server;
use crate::support::*;

const CONFIG: &str = "builtins = false\nplugins = [{ path = 'plugin.wasm' }]\n";

fn write(dir: &Path, plugin: &str) {
    fs::create_dir_all(dir).unwrap();
    fs::write(dir.join("plugin.wasm"), named(plugin)).unwrap();
    fs::write(dir.join("spantap.toml"), CONFIG).unwrap();
}

fn wait_until_mapped_by(tap: &Tap, plugin: &str) {
    wait_for(|| (chat(tap, REPLY).plugin == plugin).then_some(()));
}

#[test]
fn an_open_stream_ends_on_the_old_plugin_and_a_bad_one_replaces_nothing() {
    let tap = Tap::new(&guest::config(named("old"))).unwrap();
    let (derived, _) = Records::of(&tap);
    let mut open = begin(&derived);

    tap.reload(&guest::config(named("new"))).unwrap();
    assert!(tap.reload(&guest::config(b"half a file".to_vec())).is_err());
    assert_eq!(chat(&derived, REPLY).plugin, "new");

    open.response_chunk(FINISH.as_bytes());
    let record = open.finish(End::Complete);
    assert!(record.plugin == "old" && record.attributes.get("by.old").is_some());
}

#[test]
fn a_watcher_follows_the_links_that_kubernetes_swaps() {
    let dir = tempfile::tempdir().unwrap();
    let publish = |version: &str| {
        write(&dir.path().join(version), version);
        symlink(version, dir.path().join("..data_tmp")).unwrap();
        fs::rename(dir.path().join("..data_tmp"), dir.path().join("..data")).unwrap();
    };
    publish("v1");
    for file in ["spantap.toml", "plugin.wasm"] {
        symlink(Path::new("..data").join(file), dir.path().join(file)).unwrap();
    }
    let config = Config::load(dir.path().join("spantap.toml")).unwrap();
    let tap = Tap::new(&config).unwrap();
    // A change that comes while the first plugins compile counts too.
    publish("v2");
    let reloaded = tap.clone();
    let _watcher = Watcher::start(&config, move |config| reloaded.reload(&config)).unwrap();
    wait_until_mapped_by(&tap, "v2");
    publish("v3");
    wait_until_mapped_by(&tap, "v3");
}

#[test]
fn serve_reloads_a_changed_plugin_or_config_and_keeps_the_old_one_after_a_mistake() {
    let dir = tempfile::tempdir().unwrap();
    write(dir.path(), "first");
    let (config, upstream) =
        (dir.path().join("spantap.toml"), net::serve(|_| async { Response::new(REPLY.into()) }));
    let routed = |prefix: &str| format!("{CONFIG}serve.upstreams.{prefix} = 'http://{upstream}'");
    fs::write(&config, routed("old")).unwrap();
    let mut server = Server::start(&["--config", config.to_str().unwrap()], &[]);
    let address = server.address;
    let passes = |prefix: &str| {
        read_all(send(address, &format!("/{prefix}/chat/completions"), "", REQUEST)).ends_with(REPLY)
    };

    fs::write(&config, "plugins = [{ pth = 'a' }]").unwrap();
    assert!(server.line_with("kept the running config").contains("did you mean `path`?"));
    fs::write(&config, "").unwrap();
    assert!(server.line_with("kept the running config").contains("is empty"));
    assert!(passes("old"));

    fs::write(&config, routed("old") + "\nprices.file = 'later.json'").unwrap();
    assert!(server.line_with("kept the running config").contains("later.json"));
    fs::write(
        dir.path().join("later.json"),
        r#"[{"id": "a", "name": "a", "api_pattern": "a", "models": []}]"#,
    )
    .unwrap();
    server.line_with("reloaded the config");

    fs::write(&config, routed("new").replace("plugin.wasm", "later.wasm")).unwrap();
    assert!(server.line_with("kept the running config").contains("cannot load"));
    fs::write(dir.path().join("later.wasm"), named("second")).unwrap();
    server.line_with("reloaded the config");
    assert!(passes("new") && !passes("old"));

    let providers: Vec<_> = server
        .stop()
        .stdout
        .lines()
        .filter_map(|line| Some(line.strip_prefix("200 ")?.split(' ').next()?.to_owned()))
        .collect();
    assert_eq!(providers, ["first", "second"]);
}

#[test]
fn a_hundred_reloads_under_load_lose_no_request_and_no_record() {
    let (dir, collector) = (tempfile::tempdir().unwrap(), Collector::start());
    write(dir.path(), "v0");
    let upstream =
        format!("http://{}", net::serve(|_| async { Response::new([DELTA, FINISH].concat().into()) }));
    let config = dir.path().join("spantap.toml");
    let mut server = Server::start(
        &["--quiet", "--config", config.to_str().unwrap(), "--upstream", &upstream],
        &[
            ("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url()),
            ("OTEL_BSP_MAX_QUEUE_SIZE", "1000000"),
            ("OTEL_LOGS_EXPORTER", "none"),
        ],
    );
    let (address, is_done) = (server.address, AtomicBool::new(false));
    let post = || assert!(read_all(send(address, "/chat/completions", "", REQUEST)).ends_with(FINISH));
    let load = || (0..).take_while(|_| !is_done.load(Ordering::Relaxed)).map(|_| post()).count();

    let sent: usize = std::thread::scope(|scope| {
        let clients = [scope.spawn(load), scope.spawn(load)];
        for version in 1..=100 {
            fs::write(dir.path().join("next"), named(&format!("v{version}"))).unwrap();
            fs::rename(dir.path().join("next"), dir.path().join("plugin.wasm")).unwrap();
            server.send_signal("HUP");
            server.line_with("reloaded the config");
            post();
        }
        is_done.store(true, Ordering::Relaxed);
        100 + clients.map(|client| client.join().unwrap()).iter().sum::<usize>()
    });
    assert_eq!(server.stop().status, Some(0));

    let spans = collector.spans();
    let mut versions: Vec<_> =
        spans.iter().map(|span| text(&span.attributes, "spantap.plugin.name")).collect();
    assert!(
        spans
            .iter()
            .zip(&versions)
            .all(|(span, name)| text(&span.attributes, &format!("by.{name}")) == *name)
    );
    versions.sort();
    versions.dedup();
    assert_eq!(spans.len(), sent);
    assert!(versions.len() > 90, "{versions:?}");
}

#[test]
fn a_hangup_does_not_end_a_server_that_has_no_config() {
    let mut server = Server::start(&[], &[]);
    server.send_signal("HUP");
    server.line_with("no config file to reload");
    assert_eq!(server.stop().status, Some(0));
}
