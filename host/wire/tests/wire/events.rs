use super::*;

fn whole_events() -> Plan {
    plan(&fields(&[""]), CAPTURE_OFF)
}

fn waking(keys: &[&str], skip_events: &[&str]) -> Plan {
    let mut plan = plan(&fields(&["n"]), CAPTURE_OFF);
    plan.events.as_mut().unwrap().wake = Wake::new(&WakeList {
        keys: strings(keys),
        skip_events: strings(skip_events),
        latest: strings(&["total"]),
        ..WakeList::default()
    });
    plan
}

#[test]
fn every_dialect_of_sse_parses() {
    let stream = ": keep-alive\n\nevent: a\ndata: {\"n\":1}\n\nid: 7\nretry: 10\ndata:{\"n\":\ndata\ndata: 2}\n\n\
                  data: {\"n\":3}\nevent:late\n\nevent: empty\n\ndatabase: no\n\ndata: [DONE]\n\n";
    for line_end in ["\n", "\r\n", "\r"] {
        let found = read(&whole_events(), format!("\u{feff}{}", stream.replace('\n', line_end)));
        assert_eq!(found.documents, [r#"a|{"n":1}"#, r#"|{"n":2}"#, r#"late|{"n":3}"#, "|[DONE]"]);
        assert_eq!(found.problems, []);
    }
}

#[test]
fn the_last_event_needs_no_blank_line() {
    assert_eq!(read(&whole_events(), "data: {\"n\":1}").documents, [r#"|{"n":1}"#]);
}

#[test]
fn a_broken_event_is_dropped_and_the_next_one_read() {
    let found = read(&whole_events(), "data: {\"n\":1,oops}\n\ndata: {\"n\":2}\n\ndata: {\"n\":3,");
    assert_eq!(found.documents, [r#"|{"n":2}"#]);
    assert_eq!(found.problems, [Problem::Malformed, Problem::Cut]);
}

#[test]
fn text_that_is_no_sentinel_is_masked() {
    assert_eq!(read(&whole_events(), "data: your prompt was: hello\n\n").documents, ["|*"]);
}

#[test]
fn only_keys_with_a_value_wake() {
    let stream = r#"data: {"n":1,"usage":null}

data: {"n":2,"usage" : null,"text":"usage"}

data: {"n":3,"usage":null,"x":{"usage" : {}}}

data: [DONE]

"#;
    assert_eq!(read(&waking(&["usage"], &[]), stream).documents, [r#"|{"n":3}"#, "|[DONE]"]);
}

#[test]
fn named_events_are_skipped_whatever_their_size() {
    let large = "x".repeat(20_000);
    let stream = format!(
        "event: delta\ndata: {{\"n\":1}}\n\nevent: delta\ndata: {{\"t\":\"{large}\",\"n\":2}}\n\n\
         event: done\ndata: {{\"t\":\"{large}\",\"n\":3}}\n\ndata: {{\"n\":4}}\n\n"
    );
    assert_eq!(read(&waking(&[], &["delta"]), stream).documents, [r#"done|{"n":3}"#, r#"|{"n":4}"#]);
}

#[test]
fn skipped_events_are_counted() {
    let plan = waking(&["usage"], &[]);
    let mut reader = BodyReader::new(&plan, BodyHead::default());
    reader.feed(&plan, "data: {}\n\n: comment\n\n".repeat(3).as_bytes(), &mut Found::default());
    assert_eq!(reader.events(), Some(3));
}

#[test]
fn random_lines_give_one_result_however_they_are_split() {
    let pieces =
        ["data:", "data", "event:", " ", ":", "\n", "\n\n", "\r", "\r\n", "{\"n\":1}", "{", "[DONE]", "x"];
    let mut events = 0;
    for seed in 0..2000 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let stream: String = (0..40).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        events += read(&whole_events(), format!("data:{stream}")).documents.len();
    }
    assert!(events > 1000, "only {events} events");
}

#[test]
fn of_the_events_with_a_running_total_that_are_left_out_in_a_row_the_last_is_given() {
    let stream =
        ["1,\"total\":1", "2,\"total\":2", "3", "4,\"usage\":1", "5,\"total\":3", "6,\"total\":null"];
    let stream = stream.map(|members| format!("event: e\ndata: {{\"n\":{members}}}\n\n")).concat();
    assert_eq!(
        read(&waking(&["usage"], &[]), stream).documents,
        [2, 4, 5].map(|n| format!(r#"e|{{"n":{n}}}"#))
    );
}

struct Capturing(Found);
impl Receiver for Capturing {
    fn wants_every_event(&self) -> bool {
        false
    }
    fn wants_quiet_events(&self) -> bool {
        true
    }
    fn document(&mut self, document: Document<'_>) {
        self.0.document(document);
    }
    fn problem(&mut self, problem: Problem) {
        self.0.problem(problem);
    }
}

#[test]
fn an_event_that_is_given_only_for_its_content_has_its_own_paths_and_no_name() {
    let (mut plan, mut found) = (waking(&[], &["delta"]), Capturing(Found::default()));
    plan.events.as_mut().unwrap().quiet = Projection::new(&fields(&["t"]), CAPTURE_OFF).ok();
    let stream =
        ["delta", "done"].map(|name| format!("event: {name}\ndata: {{\"n\":1,\"t\":2}}\n\n")).concat();
    BodyReader::new(&plan, BodyHead::default()).feed(&plan, stream.as_bytes(), &mut found);
    assert_eq!(found.0.documents, [r#"|{"t":2}"#, r#"done|{"n":1}"#]);
}

#[test]
fn what_events_start_with_in_common_changes_no_result() {
    let members = [
        r#""id":"a,\"b""#,
        r#""id":"a,b""#,
        r#""id":"a,{""#,
        r#""t":1"#,
        r#""usage":1"#,
        r#""usage":null"#,
        r#""x":[{"t":2}]"#,
        r#""n":3"#,
        "",
        "?",
    ];
    let mut plan = waking(&["usage"], &[]);
    plan.events.as_mut().unwrap().quiet = Projection::new(&fields(&["t"]), CAPTURE_OFF).ok();
    let read = |events: &[String]| {
        let (mut all, mut waking, stream) = (Capturing(Found::default()), Found::default(), events.concat());
        BodyReader::new(&plan, BodyHead::default()).feed(&plan, stream.as_bytes(), &mut all);
        BodyReader::new(&plan, BodyHead::default()).feed(&plan, stream.as_bytes(), &mut waking);
        [all.0, waking]
    };
    for seed in 0..3000 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut picked = [(); 4].map(|()| members[rng.usize(..members.len())]);
        let events = [(); 6].map(|()| {
            let changed = rng.usize(..4).max(rng.usize(..4));
            picked[changed] = members[rng.usize(..members.len())];
            format!("data: {{{}}}\n\n", picked.join(","))
        });
        let mut alone = [Found::default(), Found::default()];
        for (receiver, found) in events.chunks(1).flat_map(|event| read(event).into_iter().enumerate()) {
            let sum = &mut alone[receiver];
            sum.documents.extend(found.documents);
            sum.problems.extend(found.problems);
        }
        assert_eq!(read(&events), alone, "seed {seed}");
    }
}
