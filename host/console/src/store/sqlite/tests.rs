//! The packed columns always say what SQLite says of the rows.

use fastrand::Rng;

use super::*;
use crate::access::{Operator, Scope};
use crate::store::{Dimension, Key, Measure, Number, Store, Test};
use crate::time::DAY;

fn made_up(rng: &mut Rng, id: usize) -> Record {
    let mut word = |choices: &[&str]| (*rng.choice(choices).unwrap()).into();
    let (workspace, model, end_user) = (word(&["a", "b"]), word(&["", "m", "é"]), word(&["", "u", "v", "w"]));
    let (status, gap) = (word(&["success", "error"]), word(&["", "missing", "unpriced", "estimated"]));
    let mut maybe = |most| rng.bool().then(|| rng.i64(0..most));
    let (duration_us, input_tokens, cost_nanos) = (maybe(9000), maybe(1 << 33), maybe(70_000));
    let (trace_key, start_us, counted) = (rng.i64(-20..20) << 58, rng.i64(0..9 * DAY), rng.u8(..5) > 0);
    let span_id = id.to_string().into();
    Record {
        workspace,
        model,
        end_user,
        status,
        gap,
        duration_us,
        input_tokens,
        cost_nanos,
        trace_key,
        start_us,
        counted,
        span_id,
        ..Record::default()
    }
}

async fn assert_agrees(sqlite: &Sqlite, rng: &mut Rng) {
    let (from, to) = (rng.i64(0..4 * DAY), rng.i64(4 * DAY..10 * DAY));
    let calls = Calls::new(&Scope::of(Operator::OF_TESTS, "a".into()), Time(from)..Time(to))
        .whose(Dimension::Model, Test::IsOneOf(vec!["m".into(), "é".into()]));
    let rows = format!(
        "FROM {OBSERVATIONS} WHERE counted AND workspace = 'a' AND model != '' AND start_us >= {from} AND start_us < {to}"
    );
    let sums =
        Vec::from_iter(Measure::ALL.iter().map(|measure| format!("sum({})", measure.sql()))).join(", ");
    let keys = [
        (Key::Nothing, "'', 0".to_owned()),
        (Key::Text(Dimension::User), "end_user, 0".into()),
        (Key::Number(Number::Trace), "'', trace_key".into()),
        (Key::Number(Number::LatencyMs), "'', latency_ms".into()),
        (Key::Period(DAY), format!("'', start_us / {DAY}")),
    ];
    for (key, columns) in keys {
        let select = format!("SELECT {columns}, max(start_us), {sums} {rows} GROUP BY 1, 2 ORDER BY 1, 2");
        let group = |row: &rusqlite::Row<'_>| {
            let sums = (0..Measure::ALL.len()).map(|position| row.get(3 + position).unwrap()).collect();
            Ok(Group { text: row.get(0)?, number: row.get(1)?, last_us: row.get(2)?, sums })
        };
        let expected = sqlite
            .readers
            .read(move |it| Ok(it.prepare(&select)?.query_map([], group)?.collect::<Result<Vec<_>, _>>()?));
        let expected = expected.await.unwrap();
        assert_eq!(sqlite.groups(Grouping::new(&calls, key, Measure::ALL)).await.unwrap(), expected);
        let keyed = expected.iter().filter(|group| !matches!(key, Key::Text(_)) || !group.text.is_empty());
        assert_eq!(sqlite.distinct(&calls, [key]).await.unwrap(), [keyed.count() as u64]);
        if key == Key::Number(Number::LatencyMs) {
            let latency = expected.iter().map(|group| (group.number, group.sums[0])).collect();
            assert_eq!(
                sqlite.durations(&calls).await.unwrap(),
                Durations::new([latency, [].into_iter().collect()])
            );
        }
    }
    let newest = format!(
        "SELECT {} {rows} ORDER BY start_us DESC LIMIT 5 OFFSET 2",
        Detail::Brief.of(Record::COLUMNS)
    );
    assert_eq!(
        sqlite.newest(calls, 2..7).await.unwrap(),
        sqlite.select::<Record>(Sql::new(newest)).await.unwrap()
    );
}

#[tokio::test]
async fn blocks_agree_with_rows_through_every_kind_of_change() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(1));
    let sqlite = Sqlite::open(folder.path()).unwrap();
    let store = Store::Sqlite(sqlite.clone());
    let mut sent = Vec::<Record>::new();
    for round in 0..120 {
        match rng.u8(..10) {
            0 => {
                let scope = Scope::of(Operator::OF_TESTS, "a".into());
                store.erase(&scope, "u", &store.traces_of(&scope, "u").await.unwrap()).await.unwrap();
            }
            1 => {
                store.expire(Time(if round % 3 == 0 { 9 * DAY } else { rng.i64(0..3 * DAY) })).await.unwrap()
            }
            2..5 => {
                let replaced = sent.split_off(sent.len().saturating_sub(rng.usize(..40)));
                let kept = replaced.iter().filter(|_| rng.bool());
                store
                    .write(
                        kept.map(|old| Record { counted: !old.counted, ..old.clone() }).collect(),
                        replaced,
                    )
                    .await
                    .unwrap();
            }
            _ => {
                let added =
                    Vec::from_iter((0..rng.usize(1..50)).map(|id| made_up(&mut rng, 100 * round + id)));
                sent.extend_from_slice(&added);
                store.write(added, Vec::new()).await.unwrap();
            }
        }
        assert_agrees(&sqlite, &mut rng).await;
    }
}

#[tokio::test]
async fn a_range_that_ends_on_a_call_leaves_it_out_wherever_it_lies_in_its_block() {
    let folder = tempfile::tempdir().unwrap();
    let (sqlite, scope) = (Sqlite::open(folder.path()).unwrap(), Scope::of(Operator::OF_TESTS, "a".into()));
    let call = |start_us| Record { workspace: "a".into(), start_us, counted: true, ..Record::default() };
    sqlite.write((0..40).map(call).collect(), Vec::new()).await.unwrap();
    for (from, to) in (0..40).flat_map(|from| (from + 1..=40).map(move |to| (from, to))) {
        let calls = Calls::new(&scope, Time(from)..Time(to));
        let groups = sqlite.groups(Grouping::new(&calls, Key::Nothing, &[Measure::Requests])).await.unwrap();
        assert_eq!((groups[0].sums[0], groups[0].last_us), (to - from, to - 1));
    }
}
