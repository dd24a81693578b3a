//! Guests written in the WebAssembly text format, which need no compiler.

use spantap::config::{Plugin, Source};
use spantap::{Config, Tap};
use wit_component::{ComponentEncoder, StringEncoding};

use super::root;

pub(crate) const MANIFEST: &str = r#"{"name": "custom", "apis": [{"operation": "chat", "routes": ["POST /chat/completions"],
    "request": {"fields": ["model"]}, "response": {"fields": ["usage"]}}]}"#;

/// A component whose `read` runs `body`. Unless that writes a report at address 64, it reports nothing.
pub(crate) fn component(manifest: &str, body: &str) -> Vec<u8> {
    encode(&module(manifest, body), &contract())
}

pub(crate) fn contract() -> String {
    std::fs::read_to_string(root().join("wit/plugin.wit")).unwrap()
}

pub(crate) fn with_import(module: &str, import: &str) -> String {
    module.replacen("(module", &format!("(module (import {import})"), 1)
}

pub(crate) fn module(manifest: &str, body: &str) -> String {
    let escaped: String = manifest.bytes().map(|byte| format!("\\{byte:02x}")).collect();
    format!(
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
    )
}

pub(crate) fn encode(module: &str, wit: &str) -> Vec<u8> {
    encode_as(module, wit, StringEncoding::UTF8)
}

pub(crate) fn encode_as(module: &str, wit: &str, strings: StringEncoding) -> Vec<u8> {
    let mut module = wat::parse_str(module).unwrap();
    let mut resolve = wit_parser::Resolve::new();
    let package = resolve.push_str("plugin.wit", wit).unwrap();
    let world = resolve.select_world(&[package], None).unwrap();
    wit_component::embed_component_metadata(&mut module, &resolve, world, strings, false).unwrap();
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

/// Where the reports below keep their strings.
pub(crate) const FIRST_TEXT: u32 = 3072;
pub(crate) const SECOND_TEXT: u32 = 3200;

pub(crate) fn storing(address: u32, bytes: &[u8]) -> String {
    (address..)
        .zip(bytes)
        .map(|(at, byte)| format!("(i32.store8 (i32.const {at}) (i32.const {byte}))"))
        .collect()
}

pub(crate) fn words(address: u32, words: &[u32]) -> String {
    storing(address, &Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())))
}

/// Stores `text` at `address`, and the string that points to it at `pointer`.
fn string(pointer: u32, address: u32, text: &str) -> String {
    storing(address, text.as_bytes()) + &words(pointer, &[address, text.len() as u32])
}

/// Reports `count` facts from address 4096, where zeros read as empty request models.
pub(crate) fn reporting(count: u32) -> String {
    words(64, &[4096, count])
}

pub(crate) fn attribute(name: &str, text: &str) -> String {
    let tags = words(4096, &[6, 0, 1, 0, 0, 0, 3]);
    reporting(1) + &tags + &string(4108, FIRST_TEXT, name) + &string(4128, SECOND_TEXT, text)
}

pub(crate) fn usage(bucket: &str, amount: f64) -> String {
    reporting(1)
        + &words(4096, &[7, 0, 1])
        + &string(4108, FIRST_TEXT, bucket)
        + &storing(4120, &amount.to_le_bytes())
}

/// Adds zero to a counter, with one label that is false.
pub(crate) fn sample(metric: &str, label: &str) -> String {
    words(80, &[4096, 1])
        + &string(4100, FIRST_TEXT, metric)
        + &words(4128, &[4160, 1])
        + &words(4160, &[1])
        + &string(4164, SECOND_TEXT, label)
}
