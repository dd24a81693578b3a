//! `spantap plugin test`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use spantap::config::{Capture, Source};
use spantap::{Config, Gap, Tap};
use tracing::subscriber::{NoSubscriber, with_default};

use super::snapshot::Snapshot;
use super::{COMPONENT, build, undeclared};
use crate::check::list;
use crate::map::{self, Recording};

const EXPECTED: &str = "expected.json";
const CHUNK_BYTES: [usize; 3] = [1, 7, 256];

struct Tester {
    tap: Tap,
    config: Config,
    /// The name of the plugin, unless it is a companion.
    mapper: Option<String>,
    updates: bool,
}

pub(super) fn run(dir: &Path, updates: bool) -> Result<ExitCode> {
    let fixtures = fixtures_in(&dir.join("fixtures"))?;
    build::refresh(dir)?;
    let tester = Tester::new(dir, updates)?;
    let (mut failed, mut out) = (0, io::stdout());
    for fixture in &fixtures {
        let name = list([fixture.strip_prefix(dir).unwrap_or(fixture).display()]);
        match tester.test(fixture) {
            Ok(verdict) => writeln!(out, "{name}: {verdict}")?,
            Err(problem) => {
                failed += 1;
                writeln!(out, "{name}: FAILED")?;
                format!("{problem:#}").lines().try_for_each(|line| writeln!(out, "  {}", list([line])))?;
            }
        }
    }
    writeln!(out, "{} passed, {failed} failed", fixtures.len() - failed)?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn fixtures_in(dir: &Path) -> Result<Vec<PathBuf>> {
    let (mut fixtures, mut dirs) = (Vec::new(), vec![dir.to_owned()]);
    while let Some(dir) = dirs.pop() {
        for entry in fs::read_dir(&dir).with_context(|| format!("cannot read {}", dir.display()))?.flatten() {
            let name = entry.file_name().to_string_lossy().to_ascii_lowercase();
            if name.starts_with('.') {
                continue;
            }
            // A link to a folder is not followed, since it may lead in a circle.
            if entry.file_type()?.is_dir() {
                dirs.push(entry.path());
            } else if name.ends_with(".json") && !name.ends_with(&format!(".{EXPECTED}")) {
                fixtures.push(entry.path());
            }
        }
    }
    ensure!(
        !fixtures.is_empty(),
        "{0} has no .json fixture; `spantap serve --record {0}` makes some",
        dir.display()
    );
    fixtures.sort();
    Ok(fixtures)
}

impl Tester {
    fn new(dir: &Path, updates: bool) -> Result<Self> {
        let (component, file) = (dir.join(COMPONENT), dir.join("spantap.toml"));
        let config = if file.exists() {
            Config::load(&file)?
        } else {
            super::alone(super::in_file(component.clone()))
        };
        let mut config = config.with_env()?;
        let is_ours = |source: &Source| matches!(source, Source::File(path) if path.canonicalize().ok() == component.canonicalize().ok());
        let position = config.plugins.iter().position(|plugin| is_ours(&plugin.source));
        let position = position.with_context(|| format!("{} does not load {COMPONENT}", file.display()))?;

        // Prices change with each release, and are none of the plugin's doing.
        (config.prices, config.content.capture, config.content.structured) = (None, Capture::Off, true);
        config.builtins &= config.plugins[position].companion;
        let tap = Tap::new(&config)?;
        let plugin = tap.plugins().into_iter().nth(position).filter(|plugin| !plugin.is_companion);
        Ok(Self { mapper: plugin.map(|plugin| plugin.name), tap, config, updates })
    }

    /// The error says all that is wrong.
    fn test(&self, path: &Path) -> Result<String> {
        let text = fs::read(path)?;
        let fixture = map::read_fixture(&text)?;
        map::check_keys(&text)?;
        let mut capturing = self.config.clone();
        capturing.content.capture = Capture::Spans;
        let mut got = self.replay(&self.config, &fixture)?;
        // The plugin has had its say in the log, and would only repeat it.
        with_default(NoSubscriber::new(), || {
            self.check_soundness(&self.config, &fixture, &got)?;
            let captured = self.replay(&capturing, &fixture)?;
            self.check_soundness(&capturing, &fixture, &captured).context("With content captured")?;
            got.fill_from(captured);
            anyhow::Ok(())
        })?;

        let gaps = got.get("spantap.incomplete").map(|gaps| format!(", though the record is marked {gaps}"));
        let (path, gaps) = (path.with_extension(EXPECTED), gaps.unwrap_or_default());
        let expected = fs::read(&path)
            .map_err(Into::into)
            .and_then(|text| map::parse_json::<Snapshot>(map::without_mark(&text)));
        match expected.as_ref().map(|expected| expected.diff(&got)) {
            Ok(None) => Ok(format!("ok{gaps}")),
            diff if self.updates => {
                fs::write(&path, serde_json::to_string_pretty(&got)? + "\n")?;
                let diff = diff.unwrap_or_else(|_| Snapshot::default().diff(&got)).unwrap_or_default();
                Ok(format!(
                    "updated{gaps}{}",
                    diff.lines().map(|line| list([line])).collect::<Vec<_>>().join("\n")
                ))
            }
            Ok(Some(diff)) => bail!(
                "It differs from what is expected (-). If it is right (+), record it with --update:{diff}"
            ),
            Err(_) if !path.exists() => {
                let all = Snapshot::default().diff(&got).unwrap_or_default();
                bail!("Nothing is expected yet. If this is right, record it with --update:{all}")
            }
            Err(error) => bail!("cannot read {}: {error}", path.display()),
        }
    }

    /// Checks that none of the host's optimisations changes the result. The tap must have `config` in force.
    fn check_soundness(&self, config: &Config, fixture: &Recording<'_>, got: &Snapshot) -> Result<()> {
        for bytes in CHUNK_BYTES.into_iter().filter(|_| fault_in(got).is_none()) {
            if let Some(diff) = got.diff(&Snapshot::take(&self.tap, fixture, bytes)) {
                bail!(
                    "Chunks of {bytes} bytes (+) change the result. A plugin must keep no state but by `remember`:{diff}"
                );
            }
        }
        let (mut widened, captures) = (config.clone(), config.content.capture != Capture::Off);
        widened.checks.every_event = true;
        if let Some(diff) = got.diff(&self.replay(&widened, fixture)?) {
            let advice = if captures {
                "Add to the paths of `quiet_event`"
            } else {
                "Add one of its keys to the wake list, or do not skip it"
            };
            bail!("The plugin sleeps through an event that matters (+). {advice}:{diff}");
        }
        widened.checks.whole_documents = true;
        // A whole document is not clipped as declared content is.
        if let Some(diff) =
            got.diff(&self.replay(&widened, fixture)?).filter(|_| !got.has(Gap::ContentClipped))
        {
            let fields = undeclared::find(&self.tap, config, fixture)?;
            let names = list(
                fields
                    .iter()
                    .map(|(kind, path)| format!("`{path}` of the {}", format!("{kind:?}").to_lowercase())),
            );
            let advice = if captures {
                "Declare it as `content`."
            } else {
                "Declare it as `masked` if a model wrote it, and else among the `fields`."
            };
            let cause = if fields.is_empty() {
                String::new()
            } else {
                format!("The plugin reads {names}, which it is not given.\n{advice}\n")
            };
            bail!("{cause}Whole documents (+) change the result:{diff}");
        }
        self.check_is_mapped(fixture, got)
    }

    fn check_is_mapped(&self, fixture: &Recording<'_>, got: &Snapshot) -> Result<()> {
        let path = fixture.url.split('?').next().unwrap_or_default();
        ensure!(!got.is_empty(), "No route matches {} {path}", fixture.method);
        if let Some(fault) = fault_in(got) {
            bail!("The plugin failed with the fault {fault}");
        }
        ensure!(
            !got.has(Gap::FactsRefused),
            "The host refused something that the plugin reported; the log says what"
        );
        let mapper = got.get("spantap.plugin.name").and_then(|name| name.as_str()).unwrap_or_default();
        ensure!(
            self.mapper.as_ref().is_none_or(|name| name == mapper),
            "The plugin `{mapper}` comes first, and takes it"
        );
        Ok(())
    }

    fn replay(&self, config: &Config, fixture: &Recording<'_>) -> Result<Snapshot> {
        self.tap.reload(config)?;
        Ok(Snapshot::take(&self.tap, fixture, usize::MAX))
    }
}

fn fault_in(snapshot: &Snapshot) -> Option<&serde_json::Value> {
    snapshot.get("spantap.plugin.fault").or(snapshot.get("spantap.plugin.companion_faults"))
}
