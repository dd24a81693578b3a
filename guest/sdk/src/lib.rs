//! Write a spantap provider mapping: implement [`Plugin`], and [`export!`] it.
//!
//! ```
//! use serde::Deserialize;
//! use spantap_guest::{Api, Call, Document, Manifest, Paths, Plugin, Result, bucket};
//!
//! #[derive(Deserialize)]
//! struct Acme {}
//!
//! #[derive(Deserialize)]
//! struct Reply {
//!     model: String,
//!     tokens_in: u32,
//! }
//!
//! impl Plugin for Acme {
//!     fn manifest(&self) -> Manifest {
//!         let reply = Paths::new().fields(["model", "tokens_in"]);
//!         Manifest::new("acme", "1.0.0").api(Api::new("generate", "chat").post("/v1/generate").response(reply))
//!     }
//!
//!     fn read(&self, call: &mut Call, document: Document) -> Result {
//!         if let Document::Response(json) = document {
//!             let reply: Reply = json.parse()?;
//!             call.response_model(&*reply.model);
//!             call.usage(bucket::INPUT_TOKENS, f64::from(reply.tokens_in));
//!         }
//!         Ok(())
//!     }
//! }
//!
//! spantap_guest::export!(Acme);
//!
//! // A plugin is ordinary Rust, so a test needs no WebAssembly.
//! let mut call = Call::new("generate");
//! Acme {}.read(&mut call, Document::Response(r#"{"model": "a-1", "tokens_in": 12}"#.into()))?;
//! assert_eq!(call.reported_usage(bucket::INPUT_TOKENS), Some(12.0));
//! # Ok::<(), spantap_guest::Error>(())
//! ```
//!
//! The contract that this crate wraps, with the meaning of each fact, is `wit/plugin.wit`.

#[cfg(any(test, all(target_family = "wasm", not(target_feature = "atomics"))))]
mod allocator;
mod call;
mod content;
mod document;
#[allow(missing_docs)]
mod glue;
pub mod loose;
mod manifest;
mod names;
mod refusal;
mod reported;

pub use bindings::spantap::plugin::facts::{Fact, FinishReason, Owner, Placement, Value};
pub use bindings::spantap::plugin::host::Level;
pub use call::Call;
pub use content::{Media, Part};
pub use document::{Document, Error, Json, Result};
pub use manifest::{Api, Manifest, Paths};
pub use names::{Name, attribute, bucket};
pub use refusal::Refusal;

/// A mapping from one provider's traffic to facts.
///
/// The type holds the plugin's settings, and is deserialized from those in the config file. A plugin
/// without settings is a struct with no fields: `struct Acme {}`.
pub trait Plugin: serde::de::DeserializeOwned + 'static {
    /// Says which requests the plugin handles, and what it reads of them.
    fn manifest(&self) -> Manifest;

    /// Reports to `call` what one document says.
    ///
    /// After an error the facts reported so far stand, the record is marked, and the exchange goes on.
    fn read(&self, call: &mut Call<'_>, document: Document<'_>) -> Result;
}

/// Writes to the operator's log; in a native test, to standard error.
pub fn log(level: Level, message: &str) {
    if cfg!(target_family = "wasm") {
        bindings::spantap::plugin::host::log(level, message);
    } else {
        eprintln!("{level:?}: {message}");
    }
}

/// Makes a [`Plugin`] the one that this crate's component exports.
#[macro_export]
macro_rules! export {
    ($plugin:ty) => {
        #[cfg(target_family = "wasm")]
        #[allow(unsafe_code)]
        const _: () = {
            ::std::thread_local! {
                static INSTANCE: $crate::__private::Instance<$plugin> = const { $crate::__private::Instance::new() };
            }
            struct Exported;
            impl $crate::__private::Export for Exported {
                type Plugin = $plugin;
                fn with<T>(f: impl FnOnce(&$crate::__private::Instance<$plugin>) -> T) -> T {
                    INSTANCE.with(f)
                }
            }
            $crate::__private::export_component!(Exported with_types_in $crate::__private);
        };
        // Natively nothing is exported, but the plugin is not dead code.
        const _: fn(&$plugin) -> $crate::Manifest = <$plugin as $crate::Plugin>::manifest;
    };
}

#[allow(unsafe_code, missing_docs, clippy::all, clippy::undocumented_unsafe_blocks)]
mod bindings {
    wit_bindgen::generate!({
        path: "wit",
        additional_derives: [PartialEq],
        export_macro_name: "export_component",
        pub_export_macro: true,
    });
}

#[doc(hidden)]
pub mod __private {
    pub use crate::bindings::*;
    pub use crate::glue::{Export, Instance};
}
