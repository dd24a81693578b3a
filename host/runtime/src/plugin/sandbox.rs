//! One instance of a plugin, and the limits that it runs under.

use std::sync::Arc;

use spantap_model::Fault;
use wasmtime::component::TypedFunc;
use wasmtime::{Engine, Store, Trap};

use super::host::Host;
use super::logging::{Log, printable};
use super::{PluginError, Report, wit};
use crate::config::Limits;
use crate::hint;

/// A guest runs on its caller's stack, and must leave room on the smallest that a proxy's threads have.
const STACK_BYTES: usize = 256 << 10;
/// For instantiating and configuring, which an interpreter takes long over.
const START_FUEL: u64 = 2_000_000_000;
/// A call may return this many bytes, and [`OUTPUT_PER_BYTE`] more for each that it was given.
const OUTPUT_BYTES: usize = 1 << 20;
const OUTPUT_PER_BYTE: usize = 32;
/// Memory never shrinks, so an instance that has grown by this much is replaced.
const GROWTH_BYTES: usize = 8 << 20;

pub(super) fn engine() -> wasmtime::Result<Engine> {
    let mut config = wasmtime::Config::new();
    // Fuel needs no ticker thread, and cannot time out a healthy guest on a throttled machine.
    config.consume_fuel(true).max_wasm_stack(STACK_BYTES);
    // Nobody reads a backtrace of a stripped guest, and a stack overflow makes a long one.
    config.wasm_backtrace_max_frames(None).generate_address_map(false);
    // Guests call through tables often, and an instance is made seldom.
    config.table_lazy_init(false);
    Engine::new(&config)
}

/// A compiled plugin and its settings, from which instances are made.
pub(super) struct Template {
    compiled: wit::PluginPre<Host>,
    settings: String,
    limits: Limits,
    pub(super) log: Arc<Log>,
}

/// Why a call into a plugin gave no result.
#[derive(Debug, thiserror::Error)]
#[error("fault `{}`: {cause}", fault.as_str())]
pub(super) struct Failure {
    pub(super) fault: Fault,
    cause: String,
}

impl Template {
    pub(super) fn new(compiled: wit::PluginPre<Host>, label: &str, settings: String, limits: Limits) -> Self {
        Self { compiled, settings, limits, log: Arc::new(Log::new(label)) }
    }

    /// An instance, and the plugin's manifest.
    pub(super) fn first_instance(&self) -> Result<(Instance, String), PluginError> {
        let failed = |failure: Failure| PluginError::Start(failure.to_string());
        let mut instance = self
            .start()
            .map_err(failed)?
            .map_err(|refusal| PluginError::Settings(hint::with_nearest(&printable(&refusal))))?;
        let Instance(running) = &mut instance;
        let manifest = running.exports.spantap_plugin_mapper().call_manifest(&mut running.store);
        let manifest = end_call(&mut running.store, manifest).map_err(failed)?;
        Ok((instance, manifest))
    }

    pub(super) fn instantiate(&self) -> Result<Instance, Failure> {
        self.start()?.map_err(|refusal| Failure { fault: Fault::Trap, cause: refusal })
    }

    /// The inner error is the plugin's refusal of its settings.
    fn start(&self) -> Result<Result<Instance, String>, Failure> {
        let host = Host::new(Arc::clone(&self.log), self.limits.memory_bytes as usize);
        let mut store = Store::new(self.compiled.engine(), host);
        store.limiter(|host| host);
        store.set_hostcall_fuel(OUTPUT_BYTES);
        let started = store.set_fuel(START_FUEL).and_then(|()| {
            let exports = self.compiled.instantiate(&mut store)?;
            let mapper = exports.spantap_plugin_mapper();
            let read = mapper.func_read().func().typed(&store)?;
            Ok(mapper.call_configure(&mut store, &self.settings)?.map(|()| (exports, read)))
        });
        let started = end_call(&mut store, started)?;
        let initial_bytes = store.data().memory_bytes;
        Ok(started.map(|(exports, read)| Instance(Box::new(Running { store, exports, read, initial_bytes }))))
    }
}

type Read<'a> = TypedFunc<(wit::Context<'a>, &'a [wit::Document<'a>]), (Report,)>;

/// Boxed, since it moves in and out of the pool for every call.
pub(super) struct Instance(Box<Running>);

struct Running {
    store: Store<Host>,
    exports: wit::Plugin,
    read: Read<'static>,
    initial_bytes: usize,
}

impl Instance {
    pub(super) fn read(
        &mut self,
        template: &Template,
        context: wit::Context<'_>,
        documents: &[wit::Document<'_>],
        bytes: usize,
    ) -> Result<Report, Failure> {
        let (read, store): (Read<'_>, _) = (self.0.read, &mut self.0.store);
        let Limits { fuel, fuel_per_byte, .. } = template.limits;
        store.set_hostcall_fuel(OUTPUT_BYTES + OUTPUT_PER_BYTE * bytes);
        let report = store
            .set_fuel(fuel.saturating_add(u64::from(fuel_per_byte) * bytes as u64))
            .and_then(|()| read.call(&mut *store, (context, documents)));
        end_call(store, report).map(|(report,)| report)
    }

    pub(super) fn has_grown(&self) -> bool {
        self.0.store.data().memory_bytes > self.0.initial_bytes + GROWTH_BYTES
    }
}

#[inline(always)]
fn end_call<T>(store: &mut Store<Host>, result: wasmtime::Result<T>) -> Result<T, Failure> {
    store.data_mut().end_call(result.is_err());
    result.map_err(|error| Failure::new(store, &error))
}

impl Failure {
    #[cold]
    fn new(store: &Store<Host>, error: &wasmtime::Error) -> Self {
        let fault = match error.downcast_ref::<Trap>() {
            _ if store.data().passed_memory_limit => Fault::Memory,
            Some(Trap::OutOfFuel) => Fault::Fuel,
            Some(Trap::StackOverflow) => Fault::Stack,
            Some(Trap::HostcallFuelExhausted) | None => Fault::Output,
            Some(_) => Fault::Trap,
        };
        Self { fault, cause: error.root_cause().to_string() }
    }
}
