//! Compiling components, each only once.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use wasmtime::Engine;
use wasmtime::component::Component;

use super::cache::DiskCache;
use super::{PluginError, sandbox};
use crate::config::{Cache, Sha256};

/// Lasts as long as its tap, so that a reload compiles only what has changed.
pub(crate) struct Compiler {
    engine: Engine,
    compiled: Mutex<HashMap<Sha256, Component>>,
    has_compiled: AtomicBool,
}

impl Compiler {
    pub(crate) fn new() -> Result<Self, PluginError> {
        Ok(Self { engine: engine()?, compiled: Mutex::default(), has_compiled: AtomicBool::default() })
    }

    /// A cache that cannot be used only makes the start slower.
    pub(super) fn open<'a>(&'a self, cache: &'a Cache) -> Option<DiskCache<'a>> {
        let Cache::Dir(dir) = cache else { return None };
        DiskCache::open(dir, &self.engine)
            .inspect_err(|error| tracing::warn!("compiling without the cache in {}: {error}", dir.display()))
            .ok()
    }

    pub(super) fn compile(
        &self,
        bytes: &[u8],
        hash: Sha256,
        cache: Option<&DiskCache<'_>>,
    ) -> Result<Component, PluginError> {
        let known = self.lock().get(&hash).cloned();
        let component = match known.or_else(|| cache?.get(hash)) {
            Some(component) => component,
            None => {
                // An engine keeps its compiler's buffers, megabytes for each thread, for as long as it lives.
                let code = engine()?.precompile_component(bytes).map_err(|error| refusal(bytes, &error))?;
                self.has_compiled.store(true, Ordering::Relaxed);
                if let Some(Err(error)) = cache.map(|cache| cache.put(hash, &code)) {
                    tracing::debug!("cannot add to the compile cache: {error}");
                }
                #[allow(unsafe_code)]
                // SAFETY: wasmtime has just made this code, with the same settings.
                unsafe { Component::deserialize(&self.engine, code) }.map_err(engine_error)?
            }
        };
        self.lock().insert(hash, component.clone());
        Ok(component)
    }

    /// Compiling takes tens of megabytes, which glibc would keep once they are freed.
    pub(super) fn release_memory(&self) {
        if self.has_compiled.swap(false, Ordering::Relaxed) {
            #[cfg(all(target_os = "linux", target_env = "gnu"))]
            #[allow(unsafe_code)]
            // SAFETY: it only gives back pages that are free, and takes the allocator's locks to do so.
            let _ = unsafe { libc::malloc_trim(0) };
        }
    }

    /// Forgets all other components.
    pub(crate) fn retain(&self, is_used: impl Fn(Sha256) -> bool) {
        self.lock().retain(|hash, _| is_used(*hash));
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Sha256, Component>> {
        self.compiled.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn engine() -> Result<Engine, PluginError> {
    sandbox::engine().map_err(engine_error)
}

fn engine_error(error: wasmtime::Error) -> PluginError {
    PluginError::Engine(format!("{error:#}"))
}

fn refusal(bytes: &[u8], error: &wasmtime::Error) -> PluginError {
    PluginError::NotAComponent(match bytes {
        [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => "it is a core module".into(),
        [0, b'a', b's', b'm', ..] => error.root_cause().to_string().lines().take(1).collect(),
        _ => "it is not WebAssembly at all".into(),
    })
}
