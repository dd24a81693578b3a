//! Every case through each interface that is a process, with prices and export on.

mod map;

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::cases::{self, Case};
use crate::rig::{Client, Envoy, Filter, NO_PLUGINS, Process, Reply, Samples, Setup, provider};

const ROUNDS: usize = 7;
const BYTES_IN_ROUND: usize = 10_000_000;
const MOST_CALLS_IN_ROUND: usize = 100;

/// Who serves at each case's host.
const PROVIDERS: [(&str, &str); 5] = [
    ("openai", "openai"),
    ("anthropic", "anthropic"),
    ("googleapis", "gcp.gemini"),
    ("bedrock", "aws.bedrock"),
    ("cohere", "cohere"),
];

pub(crate) fn run() -> Result<()> {
    println!("| case | `serve`, no plugins | its tap | Envoy, no filter | the module | ext_proc | `map` |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    cases::all().iter().try_for_each(|case| row(case).with_context(|| case.name.clone()))
}

fn row(case: &Case) -> Result<()> {
    let calls = (BYTES_IN_ROUND / case.bytes()).min(MOST_CALLS_IN_ROUND);
    let (reply, (server, _)) = (Arc::new(Reply::of(case)), case.target());
    let provider = provider(&reply)?;
    let name = PROVIDERS.iter().find(|(word, _)| server.contains(word)).map_or("local", |(_, name)| name);

    let exporting = Setup { batch: Some(calls), ..Setup::default() };
    let bare = Setup { config: NO_PLUGINS, ..Setup::default() }.serve(provider)?;
    let (tapped, processor) = (exporting.serve_as(name, provider)?, exporting.start(&["ext-proc"], "")?);
    let envoy = |filter| Envoy::start(filter, provider, server, calls);
    let (plain, module, shown) =
        (envoy(Filter::None)?, envoy(Filter::Module)?, envoy(Filter::ExtProc(processor.address))?);

    let nothing = |_| Ok(());
    let [bare_micros, tapped_micros, plain_micros, module_micros, shown_micros] = in_turns(
        case,
        &reply,
        calls,
        [
            Side { address: bare.address, processes: &[&bare.process], settle: &nothing },
            Side {
                address: tapped.address,
                processes: &[&tapped.process],
                settle: &|made| tapped.wait_for_records(made),
            },
            Side { address: plain.address, processes: &[&plain.process], settle: &nothing },
            Side {
                address: module.address,
                processes: &[&module.process],
                settle: &|made| module.settle(made),
            },
            Side {
                address: shown.address,
                processes: &[&shown.process, &processor.process],
                settle: &|made| processor.wait_for_records(made),
            },
        ],
    )?;
    let made = (ROUNDS + 1) * calls;
    module.check(made)?;
    drop((plain, module, shown));
    [tapped, processor].into_iter().try_for_each(|it| it.stop()?.check_whole(made, 0))?;

    println!(
        "| {} | {:.0} | {:+.0} | {:.0} | {:+.0} | {:+.0} | {:.0} |",
        case.name,
        bare_micros.median(),
        tapped_micros.less(&bare_micros).median(),
        plain_micros.median(),
        module_micros.less(&plain_micros).median(),
        shown_micros.less(&plain_micros).median(),
        map::micros_per_line(case)?,
    );
    Ok(())
}

/// One way to the provider.
struct Side<'a> {
    address: SocketAddr,
    processes: &'a [&'a Process],
    /// Waits for the work that follows this many calls.
    settle: &'a dyn Fn(usize) -> Result<()>,
}

/// The microseconds of CPU time that each side takes for a call.
fn in_turns<const N: usize>(
    case: &Case,
    reply: &Reply,
    calls: usize,
    sides: [Side<'_>; N],
) -> Result<[Samples; N]> {
    let connect = |side: &Side<'_>| Client::to(side.address, case.target().1, case.request_type);
    let mut clients = sides.iter().map(connect).collect::<Result<Vec<_>>>()?;
    let mut micros = [(); N].map(|()| Samples::default());
    for round in 0..=ROUNDS {
        for ((side, client), micros) in sides.iter().zip(&mut clients).zip(&mut micros) {
            let cpu_time =
                || side.processes.iter().map(|it| Ok(it.cpu_time()?.as_secs_f64())).sum::<Result<f64>>();
            let before = cpu_time()?;
            (0..calls).try_for_each(|_| client.call(&case.request, reply).map(drop))?;
            (side.settle)((round + 1) * calls)?;
            // The first round is to warm up.
            if round > 0 {
                micros.push((cpu_time()? - before) * 1e6 / calls as f64);
            }
        }
    }
    Ok(micros)
}
