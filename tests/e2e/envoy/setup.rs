//! The documented configs, changed so that they lead only to the tests' servers.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::support::collector::Collector;
use crate::support::root;

pub(super) const NEWEST: &str = "1.40.2";
pub(super) const OLDEST: &str = "1.39.3";

/// spantap's own config, in those for the module.
const DOCUMENTED_TOML: &str = r#"conventions = ["otel", "apmplus"]"#;
/// Quicker to load than every plugin.
pub(super) const ONLY_OPENAI: &str = "builtins = false\nplugins = [{ builtin = 'openai' }]";
/// What names the cluster `openai`.
pub(super) const OPENAI_METADATA: &str = "metadata: {filter_metadata: {spantap: {server: api.openai.com}}}";
pub(super) const HTTP1: &str = "explicit_http_config: {http_protocol_options: {enable_trailers: true}}";
pub(super) const CLUSTER_FILTERS: &str =
    "http_filters: [{name: spantap, typed_config: *spantap}, {name: codec, typed_config:
    {'@type': type.googleapis.com/envoy.extensions.filters.http.upstream_codec.v3.UpstreamCodec}}]";

pub(super) struct Setup {
    pub(super) yaml: String,
    /// Envoy's working directory.
    pub(super) dir: TempDir,
    pub(super) collector: Collector,
    pub(super) version: &'static str,
    pub(super) workers: u32,
    pub(super) variables: Vec<(&'static str, String)>,
}

impl Setup {
    pub(super) fn of(file: &str) -> Self {
        let yaml = std::fs::read_to_string(root().join("docs/envoy").join(file)).unwrap();
        let collector = Collector::start();
        let variables = vec![
            ("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url()),
            ("OTEL_BSP_SCHEDULE_DELAY", "50".into()),
            ("OTEL_BSP_MAX_QUEUE_SIZE", "10000".into()),
        ];
        Self { yaml, dir: TempDir::new().unwrap(), collector, version: NEWEST, workers: 2, variables }
    }

    pub(super) fn on(self, version: &'static str) -> Self {
        Self { version, ..self }
    }

    pub(super) fn variable(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    #[track_caller]
    pub(super) fn replace(mut self, old: &str, new: &str) -> Self {
        assert!(self.yaml.contains(old), "there is no {old}");
        self.yaml = self.yaml.replace(old, new);
        self
    }

    /// Puts lines before the first that starts with `anchor`, and indents them like it.
    #[track_caller]
    pub(super) fn before(mut self, anchor: &str, lines: &str) -> Self {
        let line = self.yaml.lines().find(|line| line.trim_start().starts_with(anchor)).expect(anchor);
        let indent = &line[..line.len() - line.trim_start().len()];
        let lines: String = lines.lines().map(|line| format!("{indent}{line}\n")).collect();
        self.yaml = self.yaml.replacen(line, &(lines + line), 1);
        self
    }

    /// Takes out each line that starts with `anchor`, and what is indented under it.
    pub(super) fn without(mut self, anchor: &str) -> Self {
        let mut removed_depth = None;
        let is_kept = |line: &&str| {
            let depth = line.len() - line.trim_start().len();
            removed_depth = removed_depth.filter(|removed| depth > *removed);
            removed_depth = removed_depth.or(line.trim_start().starts_with(anchor).then_some(depth));
            removed_depth.is_none()
        };
        self.yaml = self.yaml.split_inclusive('\n').filter(is_kept).collect();
        self
    }

    /// Adds a route that comes before the others.
    pub(super) fn route(self, route: &str) -> Self {
        self.before("- match:", &format!("- {route}"))
    }

    /// Changes the module's config.
    pub(super) fn toml(self, toml: &str) -> Self {
        self.before(DOCUMENTED_TOML, toml).without(DOCUMENTED_TOML)
    }

    /// Sends to a test's server what was to go to `authority`.
    #[track_caller]
    pub(super) fn redirect(self, authority: &str, to: SocketAddr) -> Self {
        let (host, port) = authority.split_once(':').unwrap();
        let address = |host: &str, port: &str| format!("{{address: {host}, port_value: {port}}}");
        self.replace(&address(host, port), &address("127.0.0.1", &to.port().to_string()))
    }

    pub(super) fn openai(self, to: SocketAddr) -> Self {
        self.redirect("api.openai.com:443", to)
    }

    /// Gives the cluster `openai` these members of `HttpProtocolOptions`.
    pub(super) fn openai_options(self, options: &str) -> Self {
        let name = "envoy.extensions.upstreams.http.v3.HttpProtocolOptions";
        let options = format!("{{{name}: {{'@type': type.googleapis.com/{name}, {options}}}}}");
        self.before("type: LOGICAL_DNS", &format!("typed_extension_protocol_options: {options}"))
    }

    /// Puts the listener's filter on the cluster `openai` too.
    pub(super) fn on_cluster_too(self) -> Self {
        let filter = "name: spantap\n            typed_config:";
        self.replace(filter, &format!("{filter} &spantap"))
            .openai_options(&format!("{HTTP1}, {CLUSTER_FILTERS}"))
    }

    pub(super) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        write(self.dir.path(), name, contents)
    }

    /// The command that runs Envoy with this config.
    pub(super) fn command(&self) -> Command {
        let envoy = root().join(format!(".tools/bin/envoy-{}", self.version));
        assert!(envoy.exists(), "run tests/install first");
        let mut command = Command::new(envoy);
        command
            .current_dir(&self.dir)
            .env_clear()
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
            .envs(self.variables.iter().cloned());
        // `tests/run` builds the module beside the binary. `cargo test` alone does not.
        let built = std::path::Path::new(env!("CARGO_BIN_EXE_spantap")).with_file_name("");
        command.env("ENVOY_DYNAMIC_MODULES_SEARCH_PATH", built);
        command.arg("--config-path").arg(self.write("envoy.yaml", &self.yaml));
        command.args(["--disable-hot-restart", "--log-level", "warn"]);
        command
    }
}

/// Moves the file into place, which is what Envoy watches for.
pub(super) fn write(dir: &Path, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
    std::fs::write(dir.join("new"), contents).unwrap();
    std::fs::rename(dir.join("new"), dir.join(name)).unwrap();
    dir.join(name)
}
