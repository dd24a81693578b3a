//! Builds the built-in guests into `host/runtime/builtin`, where they are committed so that building
//! the host needs no WebAssembly target.
//!
//! With a directory as its argument, writes them there instead.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

const GUESTS: &[&str] = &["openai", "anthropic", "gemini", "bedrock", "cohere", "ollama", "mcp"];
const TARGET: &str = "wasm32-unknown-unknown";
const BUILTIN: &str = "host/runtime/builtin";
const HASH_FILE: &str = "inputs.sha256";

fn main() -> Result<()> {
    let out = env::args_os().nth(1).map_or_else(|| root().join(BUILTIN), PathBuf::from);
    fs::create_dir_all(&out)?;
    for guest in GUESTS {
        let module = fs::read(compile(guest)?)?;
        let component =
            wit_component::ComponentEncoder::default().module(&module)?.validate(true).encode()?;
        println!("{guest}.wasm: {} KiB", component.len() >> 10);
        fs::write(out.join(format!("{guest}.wasm")), component)?;
    }
    Ok(fs::write(out.join(HASH_FILE), hash_inputs()?)?)
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).map(Path::to_owned).unwrap_or_default()
}

/// Compiles a guest with the `cargo` on `PATH`, and returns the core module's path.
fn compile(guest: &str) -> Result<PathBuf> {
    let target_dir = root().join("target/guests");
    let status = Command::new("cargo")
        .current_dir(root())
        .args(["rustc", "--locked", "--profile=guest", "--crate-type=cdylib", "--target", TARGET])
        .arg(format!("--package=spantap-guest-{guest}"))
        .env("CARGO_TARGET_DIR", &target_dir)
        .env("CARGO_ENCODED_RUSTFLAGS", rustflags()?.join("\x1f"))
        .status()
        .context("cannot run cargo")?;
    ensure!(
        status.success(),
        "cannot build {guest}; if the target is missing, run `rustup target add {TARGET}`"
    );
    Ok(target_dir.join(TARGET).join(format!("guest/spantap_guest_{guest}.wasm")))
}

/// Panic messages hold source paths, which must not be those of the machine that built them.
fn rustflags() -> Result<Vec<String>> {
    let cargo_home =
        env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let mut flags = vec!["-Ctarget-feature=+simd128".to_owned()];
    for registry in fs::read_dir(cargo_home.context("no home directory")?.join("registry/src"))? {
        flags.push(format!("--remap-path-prefix={}=crates", registry?.path().display()));
    }
    Ok(flags)
}

/// A hash of the sources, since the components' own bytes differ between compilers.
fn hash_inputs() -> Result<String> {
    let mut files = vec![root().join("wit/plugin.wit")];
    for package in GUESTS.iter().chain(&["sdk", "formats"]) {
        let dir = root().join("guest").join(package);
        files.push(dir.join("Cargo.toml"));
        list_files(&dir.join("src"), &mut files)?;
    }
    files.sort();
    let mut hash = Sha256::new();
    for file in files {
        hash.update(fs::read(file)?);
    }
    Ok(hash.finalize().iter().map(|byte| format!("{byte:02x}")).chain(["\n".to_owned()]).collect())
}

fn list_files(dir: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(dir)? {
        let path = entry?.path();
        if path.is_dir() {
            list_files(&path, files)?;
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    Ok(())
}

#[test]
fn the_committed_guests_are_built_from_these_sources() -> Result<()> {
    let committed = fs::read_to_string(root().join(BUILTIN).join(HASH_FILE))?;
    ensure!(committed == hash_inputs()?, "the built-in guests are stale: run `guest/rebuild`");
    Ok(())
}
