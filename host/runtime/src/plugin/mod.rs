//! Loading plugins, and calling them in their sandbox.

mod bench;
mod cache;
mod compile;
mod error;
mod host;
mod info;
mod link;
mod load;
mod logging;
mod manifest;
mod pool;
mod report;
mod sandbox;
mod vocabulary;
mod wasi;

use std::time::Instant;

use spantap_model::Fault;

use bench::Bench;
pub(crate) use bench::CallKind;
pub(crate) use compile::Compiler;
pub use error::{LoadError, PluginError};
pub use info::{ApiInfo, PluginInfo};
pub(crate) use load::load_all;
pub(crate) use manifest::{Api, Manifest, Routing};
use pool::Pool;
pub(crate) use report::{Fact, Facts, Name, Report, Scalar};
use sandbox::{Instance, Template};
use vocabulary::Vocabulary;

/// The version of the contract.
const ABI: &str = "0.1.0";

/// The types of the contract.
pub(crate) mod wit {
    wasmtime::component::bindgen!({
        path: "wit",
        imports: { default: trappable },
        ownership: Borrowing { duplicate_if_necessary: false },
    });

    pub(crate) use self::spantap::plugin::documents::*;
    pub(crate) use self::spantap::plugin::facts::*;
    pub(crate) use self::spantap::plugin::{documents, facts, host};
}

/// A loaded plugin.
pub(crate) struct Plugin {
    pub(crate) manifest: Manifest,
    pub(crate) info: PluginInfo,
    pub(crate) bench: Bench,
    pub(crate) metric_names: Vocabulary,
    pub(crate) label_names: Vocabulary,
    template: Template,
    pool: Pool<Instance>,
}

impl Plugin {
    pub(crate) fn warn(&self, message: &str) {
        self.template.log.write(wit::host::Level::Warn, message);
    }

    /// Calls `read` on any free instance. `bytes` is the size of the documents.
    pub(crate) fn read(
        &self,
        context: wit::Context<'_>,
        documents: &[wit::Document<'_>],
        bytes: usize,
        kind: Option<CallKind>,
    ) -> Result<Report, Fault> {
        let call = || {
            let mut instance = self.pool.take().map_or_else(|| self.template.instantiate(), Ok)?;
            let report = instance.read(&self.template, context, documents, bytes)?;
            // After a trap the instance is unusable, and is dropped with the error.
            if !instance.has_grown() {
                self.pool.give(instance);
            }
            Ok(report)
        };
        call().map_err(|failure: sandbox::Failure| {
            let rest = self.bench.strike(kind, Instant::now());
            self.template.log.fault(&failure, rest);
            failure.fault
        })
    }
}
