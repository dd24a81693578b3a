//! The exported functions of the contract, in terms of [`Plugin`].

use std::cell::OnceCell;

use crate::bindings::exports::spantap::plugin::mapper::{Context, Document, Guest, Report};
use crate::{Call, Fact, Level, Manifest, Plugin, log};

/// The configured plugin of one WebAssembly instance.
pub struct Instance<P>(OnceCell<(P, Manifest)>);

impl<P> Instance<P> {
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self(OnceCell::new())
    }
}

/// Implemented by [`export!`](crate::export), since a static cannot be generic.
pub trait Export {
    type Plugin: Plugin;

    fn with<T>(f: impl FnOnce(&Instance<Self::Plugin>) -> T) -> T;
}

impl<E: Export> Guest for E {
    fn configure(settings: String) -> Result<(), String> {
        std::panic::set_hook(Box::new(|panic| log(Level::Error, &panic.to_string())));
        let plugin: E::Plugin = serde_json::from_str(&settings).map_err(|error| error.to_string())?;
        let manifest = plugin.manifest();
        E::with(|instance| instance.0.set((plugin, manifest)).map_err(|_| "configured twice".to_owned()))
    }

    fn manifest() -> String {
        E::with(|instance| instance.0.get().map(|(_, manifest)| manifest.to_json()).unwrap_or_default())
    }

    fn read(context: Context, documents: Vec<Document>) -> Report {
        E::with(|instance| {
            let Some((plugin, manifest)) = instance.0.get() else { return Call::new("").report };
            let mut call = Call::from_context(manifest.api_name(context.api), context);
            for (position, document) in (0..).zip(&documents) {
                call.next_document();
                if let Err(error) = plugin.read(&mut call, document.into()) {
                    log(Level::Debug, &error.to_string());
                    call.push(Fact::Unreadable(position));
                }
            }
            call.report
        })
    }
}
