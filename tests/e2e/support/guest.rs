//! Guests written in the WebAssembly text format, which need no compiler.

use spantap::config::{Plugin, Source};
use spantap::{Config, Tap};
use wit_component::{ComponentEncoder, StringEncoding};

use super::root;

pub(crate) const MANIFEST: &str = r#"{"name": "custom", "apis": [{"operation": "chat", "routes": ["POST /chat/completions"],
    "request": {"fields": ["model"]}, "response": {"fields": ["usage"]}}]}"#;

/// A component whose `read` runs `body`. Unless that writes a report at address 64, it reports nothing.
pub(crate) fn component(manifest: &str, body: &str) -> Vec<u8> {
    let escaped: String = manifest.bytes().map(|byte| format!("\\{byte:02x}")).collect();
    let text = format!(
        r#"(module
          (import "spantap:plugin/host@0.1.0" "log" (func $log (param i32 i32 i32)))
          (memory (export "memory") 4)
          (data (i32.const 1024) "{escaped}")
          (global $next (mut i32) (i32.const 65536))
          (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32)
            (global.get $next)
            (global.set $next (i32.and (i32.add (global.get $next) (i32.add (local.get 3) (i32.const 7))) (i32.const -8))))
          (func (export "spantap:plugin/mapper@0.1.0#configure") (param i32 i32) (result i32) (i32.const 0))
          (func (export "spantap:plugin/mapper@0.1.0#manifest") (result i32)
            (i32.store (i32.const 32) (i32.const 1024))
            (i32.store (i32.const 36) (i32.const {len}))
            (i32.const 32))
          (func $recurse (call $recurse))
          (func (export "spantap:plugin/mapper@0.1.0#read")
            (param $api i32) (param $has_status i32) (param $status i32) (param $capture i32) (param i32 i32 i32)
            (param $documents i32) (param $count i32) (result i32)
            (global.set $next (i32.const 65536))
            {body}
            (i32.const 64)))"#,
        len = manifest.len(),
    );
    let mut module = wat::parse_str(text).unwrap();
    let mut resolve = wit_parser::Resolve::new();
    let (package, _) = resolve.push_dir(root().join("wit")).unwrap();
    let world = resolve.select_world(&[package], None).unwrap();
    wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8).unwrap();
    ComponentEncoder::default().module(&module).unwrap().encode().unwrap()
}

pub(crate) fn config(component: Vec<u8>) -> Config {
    let mut config = Config::default();
    config.builtins = false;
    config.plugins.push(Plugin::new(Source::Bytes(component)));
    config
}

pub(crate) fn tap(body: &str) -> Tap {
    Tap::new(&config(component(MANIFEST, body))).unwrap()
}
