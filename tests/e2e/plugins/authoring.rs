//! `spantap plugin new`, `build` and `test`, as an author uses them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::{assert_holds, run_in};
use crate::support::process::{Ran, run};
use crate::support::*;

/// Runs a command with the tools that `tests/run` installs.
fn with_tools(program: &str, dir: &Path, arguments: &[&str]) -> Ran {
    let path = format!("{}:{}", root().join(".tools/python/bin").display(), env::var("PATH").unwrap());
    let mut command = Command::new(program);
    command
        .args(arguments)
        .current_dir(dir)
        .env("PATH", path)
        .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    command.env("CARGO_TARGET_DIR", root().join("target/plugins")).env_remove("CARGO");
    run(process::piped(&mut command), "")
}

#[track_caller]
fn plugin(dir: &Path, arguments: &[&str], status: i32) -> String {
    let ran = with_tools(env!("CARGO_BIN_EXE_spantap"), dir, &[&["plugin"], arguments].concat());
    assert_eq!(ran.status, Some(status), "{}{}", ran.stdout, ran.stderr);
    ran.stdout + &ran.stderr
}

#[track_caller]
fn edit(path: PathBuf, changes: &[(&str, &str)]) {
    let change = |text: String, (from, to): &(&str, &str)| {
        assert!(text.contains(from), "no {from:?} in {text}");
        text.replacen(from, to, 1)
    };
    fs::write(&path, changes.iter().fold(fs::read_to_string(&path).unwrap(), change)).unwrap();
}

#[test]
fn what_is_missing_is_named_with_the_command_that_gives_it() {
    let dir = tempfile::tempdir().unwrap();
    let fails = |arguments: &[&str], parts: &[&str]| {
        let ran = run(
            process::spantap(&[&["plugin"], arguments].concat()).current_dir(&dir).env("PATH", dir.path()),
            "",
        );
        assert_eq!(ran.status, Some(1));
        assert_holds(&ran.stderr, parts);
    };
    assert_holds(&run_in(dir.path(), &["plugin", "new", "2 My LLM"]).stdout, &["`llm-2-my-llm`"]);
    run_in(dir.path(), &["plugin", "new", "py", "--lang", "Python"]);
    fails(&["new", "py"], &["py is not empty"]);
    fails(&["build"], &["spantap plugin new"]);
    fails(&["test", "py"], &["componentize-py is missing", "pip install componentize-py"]);
    fails(&["build", "2 My LLM"], &["rustc is missing", "rustup"]);
    #[cfg(unix)]
    {
        // What `echo` prints in place of the target's directory is none.
        std::os::unix::fs::symlink("/bin/echo", dir.path().join("rustc")).unwrap();
        fails(&["build", "2 My LLM"], &["rustup target add wasm32-unknown-unknown"]);
    }
}

#[test]
fn fixtures_in_subfolders_are_tested_and_a_misspelt_key_fails() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("plugin.wasm"), super::named("a")).unwrap();
    fs::create_dir_all(dir.path().join("fixtures/chat")).unwrap();
    let fixture = r#"{"_note": "", "request": {"method": "POST", "url": "/chat/completions", "body": {}},
        "response": {"status": 200, "body": {}}}"#;
    fs::write(dir.path().join("fixtures/chat/good.json"), fixture).unwrap();
    fs::write(dir.path().join("fixtures/bad.json"), fixture.replace("body", "bdoy")).unwrap();
    let output = run_in(dir.path(), &["plugin", "test", "--update"]).stdout;
    assert_holds(
        &output,
        &["bad.json: FAILED unknown key `bdoy`", "good.json: updated", "1 passed, 1 failed"],
    );
}

#[test]
fn the_rust_template_is_a_whole_mapping_in_forty_lines() {
    let source = fs::read_to_string(root().join("host/cli/templates/rust/src/lib.rs")).unwrap();
    assert!(source.split("#[test]").next().unwrap().trim().lines().count() <= 40);
}

#[test]
#[ignore = "needs Rust's WebAssembly target: run tests/run"]
fn a_rust_plugin_from_an_empty_folder() {
    let dir = tempfile::tempdir().unwrap();
    let (dir, source) = (dir.path(), || dir.path().join("zeta/src/lib.rs"));
    plugin(dir, &["new", "zeta"], 0);
    plugin(dir, &["build", "zeta"], 0);
    assert_holds(&plugin(dir, &["test", "zeta"], 0), &["generate.json: ok 1 passed"]);
    assert_holds(&plugin(dir, &["inspect", "zeta/plugin.wasm"], 0), &["name zeta version 0.1.0"]);
    for check in [&["test"][..], &["clippy", "--all-targets", "--", "--deny=warnings"]] {
        let ran = with_tools("cargo", &dir.join("zeta"), check);
        assert_eq!(ran.status, Some(0), "{}{}", ran.stdout, ran.stderr);
    }
    assert_eq!(with_tools("rustfmt", dir, &["--check", "--edition=2024", "zeta/src/lib.rs"]).status, Some(0));

    let id = ("model: Option<String>,", "model: Option<String>, id: Option<String>, text: Option<String>,");
    let reading = "call.response_id(body.id.as_deref()); call.attribute(\"length\", body.text.map(|text| text.len() as i64));";
    edit(source(), &[id, ("call.request_model", &format!("{reading} call.request_model"))]);
    edit(source(), &[(r#""output_tokens"])"#, r#""output_tokens"]).masked(["text"])"#)]);
    assert_holds(
        &plugin(dir, &["test", "zeta", "--update"], 1),
        &["reads `id` of the response, `text` of the response, which"],
    );

    edit(source(), &[(r#".masked(["text"])"#, r#".fields(["id", "text"])"#)]);
    assert_holds(
        &plugin(dir, &["test", "zeta"], 1),
        &[r#"--update: + gen_ai.response.id = "gen-1" + length = 5"#],
    );
    plugin(dir, &["test", "zeta", "--update"], 0);
    plugin(dir, &["test", "zeta"], 0);

    let prompt = "call.part(spantap_guest::Owner::Input, spantap_guest::Part::text(&body.prompt.unwrap_or_default())); call.request_model";
    edit(
        source(),
        &[("model: Option", "prompt: Option<String>, model: Option"), ("call.request_model", prompt)],
    );
    assert_holds(
        &plugin(dir, &["test", "zeta"], 1),
        &["reads `prompt` of the request", "Declare it as `content`"],
    );
    edit(source(), &[(r#".request(Paths::new().fields(["model"]))"#, "")]);
    assert_holds(&plugin(dir, &["test", "zeta"], 1), &["reads `model` of the request"]);
    edit(
        source(),
        &[(".response(", r#".request(Paths::new().fields(["model"]).content(["prompt"])).response("#)],
    );

    let stream = r#"{"request": {"method": "POST", "url": "/v1/generate", "body": {}},
        "response": {"status": 200, "body_lines": ["data: {}", "", "data: {\"input_tokens\": 3}", "", "data: {}", ""]}}"#;
    fs::write(dir.join("zeta/fixtures/stream.json"), stream).unwrap();
    let events = (
        "| Document::Response(json) = document {",
        "| Document::Response(json) | Document::Event { data: json, .. } = document { call.output();",
    );
    edit(source(), &[events, (".post(", r#".wake_on_keys(["output_tokens"]).post("#)]);
    assert_holds(
        &plugin(dir, &["test", "zeta"], 1),
        &["sleeps through an event", "+ gen_ai.usage.input_tokens = 3"],
    );

    let counting = "static CALLS: std::sync::atomic::AtomicI64 = std::sync::atomic::AtomicI64::new(0);
        call.attribute(\"calls\", Some(CALLS.fetch_add(1, std::sync::atomic::Ordering::Relaxed)));";
    edit(source(), &[("call.output();", counting)]);
    assert_holds(&plugin(dir, &["test", "zeta"], 1), &["must keep no state"]);

    let reserved = r#"call.attribute("error.code", Some(1));"#;
    edit(source(), &[(counting, reserved)]);
    assert_holds(&plugin(dir, &["test", "zeta", "--update"], 1), &["refused the attribute `error.code`"]);

    edit(source(), &[(reserved, r#"assert!(call.failed(), "my own words");"#)]);
    assert_holds(
        &plugin(dir, &["test", "zeta", "--update"], 1),
        &["src/lib.rs", "my own words", r#"the fault "trap""#],
    );
}

#[test]
#[ignore = "needs componentize-py: run tests/run"]
fn a_python_plugin_from_an_empty_folder_has_an_inert_wasi() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    plugin(dir, &["new", ".", "--lang", "python"], 0);
    plugin(dir, &["build"], 0);
    assert_holds(&plugin(dir, &["test"], 0), &["generate.json: ok 1 passed"]);

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let probe = format!(
        r#"        print("said on stdout")
        call.attribute("wasi", repr([time.time(), os.urandom(2), os.getenv("PATH")]))
        for name, attempt in [("file", lambda: open({:?})), ("socket", lambda: socket.socket().connect(("127.0.0.1", {})))]:
            try:
                attempt()
            except OSError:
                call.attribute(name, "refused")
        call.counter("none", "1", None)
        if body["model"] == "typo":
            call.usge(1)
        if body["model"] == "boom":
            raise RuntimeError("my own words")
        call.request_model"#,
        dir.join("app.py"),
        listener.local_addr().unwrap().port(),
    );
    edit(
        dir.join("app.py"),
        &[("from spantap", "import os, socket, time\nfrom spantap"), ("        call.request_model", &probe)],
    );
    fs::copy(dir.join("fixtures/generate.json"), dir.join("fixtures/raise.json")).unwrap();
    edit(dir.join("fixtures/raise.json"), &[("small", "boom")]);
    fs::copy(dir.join("fixtures/generate.json"), dir.join("fixtures/unexpected.json")).unwrap();
    edit(dir.join("fixtures/unexpected.json"), &[("small", "typo")]);
    let inert = r#"+ file = "refused" + socket = "refused" + wasi = "[0.0, b'\\x00\\x00', None]""#;
    assert_holds(
        &plugin(dir, &["test"], 1),
        &[
            inert,
            "AttributeError at app.py:",
            "said on stdout",
            "RuntimeError: my own words",
            r#"the fault "trap""#,
        ],
    );
}

#[test]
#[ignore = "needs Rust's WebAssembly target and componentize-py: run tests/run"]
fn the_examples_pass_their_fixtures() {
    for (example, summary) in [("dashscope", "4 passed"), ("tgi", "3 passed")] {
        assert_holds(&plugin(&root().join("guest/examples"), &["test", example], 0), &[summary]);
    }
}
