//! Envoy's CPU time for a request: with no filter, with the module, and with its own `ai_protocol_manager`.

use std::net::TcpListener;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::cases::Case;
use crate::http::{self, Connection};
use crate::prose::{ENGLISH, Prose};
use crate::rig::{Client, Envoy, Filter, LOOPBACK, Reply, STREAM_HEAD, Samples};

const ROUNDS: usize = 9;
/// In each round. It is the size of an export's batch too, so that a round pays for all of its records.
const CALLS: usize = 100;

const OPENAI: &str = "OPENAI_CHAT_COMPLETIONS";
const ANTHROPIC: &str = "ANTHROPIC_MESSAGES";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pace {
    AtOnce,
    /// An event is written only when the one before it has reached the client.
    EventByEvent,
}

pub(crate) fn run() -> Result<()> {
    let stream = |api: &str| {
        let mut case = Case::named(&format!("{api}: 500-event stream, an event a chunk"))?;
        case.request.splice(1..1, *br#""stream":true,"#);
        anyhow::Ok(case)
    };
    let messages = Prose::new().messages(ENGLISH, 50, 2000);
    let request = format!(r#"{{"messages":[{messages}],"model":"gpt-4.1-mini"}}"#).into();
    let cases = [
        ("small call", Case::named("chat: small call")?, OPENAI, Pace::AtOnce),
        ("102 KB request", Case { request, ..Case::named("chat: small call")? }, OPENAI, Pace::AtOnce),
        ("OpenAI stream, at once", stream("chat")?, OPENAI, Pace::AtOnce),
        ("Anthropic stream, at once", stream("messages")?, ANTHROPIC, Pace::AtOnce),
        ("OpenAI stream, event by event", stream("chat")?, OPENAI, Pace::EventByEvent),
        ("Anthropic stream, event by event", stream("messages")?, ANTHROPIC, Pace::EventByEvent),
    ];
    println!("| case | no filter | spantap | Envoy's, response only | Envoy's, request and response |");
    println!("|---|--:|--:|--:|--:|");
    for (name, case, protocol, pace) in cases {
        let micros = compare(&case, protocol, pace).context(name)?;
        let added =
            |side: &Samples| format!(" {:.0} ({:+.0}) |", side.median(), side.less(&micros[0]).median());
        println!(
            "| {name} | {:.0} |{}",
            micros[0].median(),
            String::from_iter(micros[1..].iter().map(added))
        );
    }
    Ok(())
}

fn compare(case: &Case, protocol: &'static str, pace: Pace) -> Result<Vec<Samples>> {
    let envoys = [false, true].map(|reads_requests| Filter::Envoys { protocol, reads_requests });
    let filters = [Filter::None, Filter::Module].into_iter().chain(envoys);
    let mut sides = filters.map(|filter| Side::start(filter, case)).collect::<Result<Vec<_>>>()?;
    // They take turns, so that a slow spell hits each alike. A turn is long enough to warm the caches.
    let calls_in_turn = if pace == Pace::AtOnce { CALLS } else { 1 };
    for round in 0..=ROUNDS {
        for _ in 0..CALLS / calls_in_turn {
            for side in &mut sides {
                (0..calls_in_turn).try_for_each(|_| side.call(case, pace))?;
            }
        }
        for side in &mut sides {
            side.envoy.settle((round + 1) * CALLS)?;
            let before = std::mem::replace(&mut side.cpu_time, side.envoy.process.cpu_time()?);
            // The first round is to warm up.
            if round > 0 {
                side.micros.push((side.cpu_time - before).as_secs_f64() * 1e6 / CALLS as f64);
            }
        }
    }
    sides.into_iter().map(|side| side.envoy.check((ROUNDS + 1) * CALLS).map(|()| side.micros)).collect()
}

/// An Envoy between a client and a provider, which one thread plays in turn.
struct Side {
    envoy: Envoy,
    client: Client,
    listener: TcpListener,
    /// Envoy connects at the first request.
    provider: Option<Connection>,
    reply: Reply,
    cpu_time: Duration,
    micros: Samples,
}

impl Side {
    fn start(filter: Filter, case: &Case) -> Result<Self> {
        let (listener, (server, path)) = (TcpListener::bind(LOOPBACK)?, case.target());
        let envoy = Envoy::start(filter, listener.local_addr()?, server, CALLS)?;
        let client = Client::to(envoy.address, path, case.request_type)?;
        let reply = match &case.response[..] {
            [_] => Reply::of(case),
            events => Reply::stream(&[events.concat()]),
        };
        let (provider, cpu_time, micros) = Default::default();
        Ok(Self { envoy, client, listener, provider, reply, cpu_time, micros })
    }

    fn call(&mut self, case: &Case, pace: Pace) -> Result<()> {
        self.client.send(&case.request)?;
        let provider = match &mut self.provider {
            Some(provider) => provider,
            none => none.insert(Connection::new(self.listener.accept()?.0)?),
        };
        let head = provider.read_head()?;
        provider.read_body(&head)?;

        provider.write(if pace == Pace::AtOnce { &self.reply.wire } else { STREAM_HEAD })?;
        let client = &mut self.client.connection;
        let (head, mut received) = (client.read_head()?, Vec::new());
        if pace == Pace::EventByEvent {
            for event in &case.response {
                provider.write(&http::chunk(event))?;
                client.read_chunk(&mut received)?;
            }
            provider.write(&http::chunk(b""))?;
        }
        received.extend(client.read_body(&head)?);
        ensure!(head.starts_with("http/1.1 200"), "Envoy answered {head}");
        let writes_anew = matches!(self.envoy.filter, Filter::Envoys { .. });
        ensure!(writes_anew || received == self.reply.body, "the response has changed");
        Ok(())
    }
}
