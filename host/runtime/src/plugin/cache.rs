//! Compiled plugins on disk. What is in there is run as native code, so no one else may write to it.
#![allow(unsafe_code)]

use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tempfile::NamedTempFile;
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::config::Sha256;

const EXTENSION: &str = "cwasm";
/// Every build of a plugin leaves an entry, so only those that were used last are kept.
const MAX_BYTES: u64 = 512 << 20;
/// An entry's time of modification says when it was last used, to within this much.
const USE_PRECISION: Duration = Duration::from_secs(3600);

pub(super) struct DiskCache<'a> {
    dir: &'a Path,
    engine: &'a Engine,
}

impl<'a> DiskCache<'a> {
    pub(super) fn open(dir: &'a Path, engine: &'a Engine) -> io::Result<Self> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(dir)?;
        ensure_private(&File::open(dir)?)?;
        Ok(Self { dir, engine })
    }

    /// `None` if there is no usable entry.
    pub(super) fn get(&self, hash: Sha256) -> Option<Component> {
        let mut file = File::open(self.path(hash)).ok().filter(|file| ensure_private(file).is_ok())?;
        let metadata = file.metadata().ok()?;
        if metadata.modified().ok()?.elapsed().is_ok_and(|age| age > USE_PRECISION) {
            // A read-only cache is still of use.
            let _ = file.set_modified(SystemTime::now());
        }
        let mut entry = Vec::with_capacity(metadata.len() as usize);
        io::Read::read_to_end(&mut file, &mut entry).ok()?;
        let (code, checksum) = entry.split_last_chunk()?;
        (crc32fast::hash(code).to_le_bytes() == *checksum).then_some(())?;
        // SAFETY: only this user, or root, can have written the file that was opened, and its checksum
        // shows it to be the compiled code that `put` was given.
        unsafe { Component::deserialize(self.engine, code) }.ok()
    }

    pub(super) fn put(&self, hash: Sha256, code: &[u8]) -> io::Result<()> {
        let mut file = NamedTempFile::new_in(self.dir)?;
        file.write_all(code)?;
        file.write_all(&crc32fast::hash(code).to_le_bytes())?;
        file.persist(self.path(hash))?;
        self.trim()
    }

    fn trim(&self) -> io::Result<()> {
        let paths = fs::read_dir(self.dir)?.flatten().map(|entry| entry.path());
        let mut entries: Vec<_> = paths
            .filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION))
            .filter_map(|path| path.metadata().ok().map(|file| (file.modified().ok(), file.len(), path)))
            .collect();
        entries.sort();
        let mut total = 0;
        for (_, bytes, path) in entries.iter().rev() {
            total += bytes;
            if total > MAX_BYTES {
                // Another process may have been quicker.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }

    fn path(&self, hash: Sha256) -> PathBuf {
        let mut engine = DefaultHasher::new();
        self.engine.precompile_compatibility_hash().hash(&mut engine);
        self.dir.join(format!("{hash}-{:016x}.{EXTENSION}", engine.finish()))
    }
}

#[cfg(unix)]
fn ensure_private(file: &File) -> io::Result<()> {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: it takes no arguments, and cannot fail.
    let (user, metadata) = (unsafe { libc::geteuid() }, file.metadata()?);
    let is_private = [user, 0].contains(&metadata.uid()) && metadata.mode() & 0o022 == 0;
    is_private.then_some(()).ok_or_else(|| io::Error::other("other users can write to it"))
}

#[cfg(not(unix))]
fn ensure_private(_: &File) -> io::Result<()> {
    Err(io::Error::other("it cannot be shown to be private on this system"))
}
