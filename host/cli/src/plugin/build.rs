//! `spantap plugin build`.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use spantap::config::Sha256;
use wit_component::ComponentEncoder;

use super::{COMPONENT, Language};

const TARGET: &str = "wasm32-unknown-unknown";
/// Holds the [`stamp`] of a Python plugin's folder as it was last built.
const STAMP: &str = ".built-from";
const GET_RUST: &str = "curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh";
const GET_COMPONENTIZE: &str = "pip install componentize-py==0.26.0";

pub(super) fn run(dir: &Path) -> Result<()> {
    let language = Language::of(dir).with_context(|| {
        format!(
            "{} has neither a Cargo.toml nor an app.py; `spantap plugin new` starts a plugin",
            dir.display()
        )
    })?;
    let bytes = build(dir, language)?;
    Ok(writeln!(io::stdout(), "Built {} ({} KiB)", dir.join(COMPONENT).display(), bytes >> 10)?)
}

/// Builds the plugin, if the folder has its sources and they may have changed.
pub(super) fn refresh(dir: &Path) -> Result<()> {
    match Language::of(dir) {
        // Unlike cargo, componentize-py does all of its work each time, and never gives the same bytes.
        Some(Language::Python)
            if fs::read_to_string(dir.join(STAMP)).is_ok_and(|last| last == stamp(dir)) =>
        {
            Ok(())
        }
        Some(language) => build(dir, language).map(drop),
        None => Ok(()),
    }
}

/// Returns the component's size.
fn build(dir: &Path, language: Language) -> Result<usize> {
    // A proxy may be watching the file, and must never see half of it, nor a change that is none.
    let (path, unfinished) = (dir.join(COMPONENT), dir.join(".unfinished.wasm"));
    let component = match language {
        Language::Rust => compile_rust(dir)?,
        Language::Python => compile_python(dir, &std::path::absolute(&unfinished)?)?,
    };
    if fs::read(&path).ok().as_ref() != Some(&component) {
        fs::write(&unfinished, &component)
            .and_then(|()| fs::rename(&unfinished, &path))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    if let Language::Python = language {
        fs::write(dir.join(STAMP), stamp(dir))?;
    }
    Ok(component.len())
}

fn compile_rust(dir: &Path) -> Result<Vec<u8>> {
    #[derive(Deserialize)]
    struct Artifact {
        filenames: Vec<PathBuf>,
    }

    let library = output(
        Command::new("rustc").current_dir(dir).args(["--print=target-libdir", "--target", TARGET]),
        GET_RUST,
    )?;
    ensure!(
        Path::new(library.trim()).is_dir(),
        "Rust's target {TARGET} is missing; install it with `rustup target add {TARGET}`"
    );

    let mut cargo = Command::new("cargo");
    cargo.current_dir(dir).args(["rustc", "--lib", "--release", "--crate-type=cdylib", "--target", TARGET]);
    cargo.arg(format!("--config=target.{TARGET}.rustflags=['-Ctarget-feature=+simd128']"));
    let messages = output(cargo.arg("--message-format=json-render-diagnostics"), GET_RUST)?;
    let artifacts = messages.lines().rev().filter_map(|line| serde_json::from_str::<Artifact>(line).ok());
    let module = artifacts
        .flat_map(|artifact| artifact.filenames)
        .find(|file| file.extension().is_some_and(|extension| extension == "wasm"))
        .context("cargo built no .wasm file")?;

    let module = fs::read(module)?;
    let is_plugin = memchr::memmem::find(&module, b"spantap:plugin/mapper").is_some();
    ensure!(is_plugin, "the crate exports no plugin; add `spantap_guest::export!(YourPlugin);`");
    ComponentEncoder::default()
        .module(&module)
        .and_then(|encoder| encoder.encode())
        .context("cannot make a component")
}

fn compile_python(dir: &Path, file: &Path) -> Result<Vec<u8>> {
    let mut componentize = Command::new("componentize-py");
    componentize.current_dir(dir).args([
        "--quiet",
        "--wit-path=wit",
        "--world=plugin",
        "componentize",
        "app",
        "--output",
    ]);
    componentize.arg(file).arg("--python-path=.");
    // It does not follow a link out of the folder, such as to an SDK that several plugins share.
    let linked = dir.join("spantap_guest.py").read_link().ok();
    componentize
        .args(linked.iter().filter_map(|sdk| sdk.parent()).flat_map(|dir| [Path::new("--python-path"), dir]));
    output(&mut componentize, GET_COMPONENTIZE)?;
    Ok(fs::read(file)?)
}

/// Runs a tool, whose diagnostics go to the user.
fn output(tool: &mut Command, install: &str) -> Result<String> {
    let name = tool.get_program().display().to_string();
    match tool.stderr(Stdio::inherit()).output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8(output.stdout)?),
        Ok(_) => bail!("{name} failed"),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("{name} is missing; install it with `{install}`")
        }
        Err(error) => Err(error).context(format!("cannot run {name}")),
    }
}

/// A hash of the name, size and time of each file that a build reads or writes.
fn stamp(dir: &Path) -> String {
    let is_input = |entry: &fs::DirEntry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        !name.starts_with('.') && !["fixtures", "spantap.toml", "__pycache__"].contains(&&*name)
    };
    let describe = |entry: fs::DirEntry| match entry.path() {
        path if entry.file_type().is_ok_and(|kind| kind.is_dir()) => stamp(&path),
        path => format!(
            "{:?} {:?}",
            entry.file_name(),
            path.metadata().map(|file| (file.len(), file.modified())).ok()
        ),
    };
    let mut files: Vec<_> =
        fs::read_dir(dir).into_iter().flatten().flatten().filter(is_input).map(describe).collect();
    files.sort();
    Sha256::of(files.concat().as_bytes()).to_string()
}
