//! `spantap map`.

mod har;
mod lines;
mod recording;

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Cursor, Read, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize, Serializer};
use spantap::{Conventions, Tap, Value};

use crate::ConfigOptions;
pub(crate) use lines::{check_keys, read_fixture};
pub(crate) use recording::Recording;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    config: ConfigOptions,
    /// Feed bodies this many bytes at a time
    #[arg(long, value_name = "N")]
    chunk: Option<NonZeroUsize>,
    /// Exchanges as JSON Lines or as a HAR file, or one fixture; - for standard input
    file: PathBuf,
}

pub(crate) fn run(options: &Options) -> Result<ExitCode> {
    let config = options.config.load()?;
    let name =
        if options.file == Path::new("-") { "stdin".into() } else { options.file.display().to_string() };
    let (format, mut input) = open(&options.file).with_context(|| format!("cannot read {name}"))?;
    let tap = Tap::new(&config)?;
    let chunk = options.chunk.map_or(usize::MAX, usize::from);

    let mut output = BufWriter::new(io::stdout().lock());
    let mut status = ExitCode::SUCCESS;
    let mut map = |place: fmt::Arguments<'_>, recording: Result<Recording<'_>>| match recording {
        Ok(recording) => write_line(&mut output, &recording, &tap, chunk, &config.conventions),
        Err(problem) => {
            status = ExitCode::FAILURE;
            writeln!(io::stderr(), "error: {name}{place}: {problem:#}")
        }
    };
    match format {
        Format::Har => har::read(input, |number, recording| map(format_args!(": entry {number}"), recording)),
        Format::Lines => lines::read(input, |number, recording| map(format_args!(":{number}"), recording)),
        Format::Fixture => {
            let mut text = Vec::new();
            input
                .read_to_end(&mut text)
                .and_then(|_| map(format_args!(""), read_fixture(&text)))
                .map_err(Into::into)
        }
    }
    .with_context(|| format!("cannot map {name}"))?;
    output.flush()?;
    Ok(status)
}

enum Format {
    Lines,
    Har,
    /// One exchange, over many lines.
    Fixture,
}

/// Opens the input past any byte order mark.
fn open(path: &Path) -> Result<(Format, impl BufRead + use<>)> {
    let mut input: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut start = Vec::new();
    input.by_ref().take(64).read_to_end(&mut start)?;
    match start[..] {
        [0x1f, 0x8b, ..] => bail!("it is compressed: pipe it through `gzip -dc`"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => bail!("it is in UTF-16: save it as UTF-8"),
        _ => {}
    }
    let start = without_mark(&start).to_vec();
    let format = match start.trim_ascii_start().strip_prefix(b"{") {
        Some(rest) if rest.trim_ascii_start().starts_with(br#""log""#) => Format::Har,
        Some([b'\r' | b'\n', ..]) => Format::Fixture,
        _ => Format::Lines,
    };
    Ok((format, BufReader::with_capacity(1 << 16, Cursor::new(start).chain(input))))
}

pub(crate) fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text)
}

/// Deserializes JSON. An error says where and what was expected, but never quotes the value, which may
/// be a key or a prompt.
pub(crate) fn parse_json<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(|error| {
        let retraced =
            serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(json));
        let path = retraced
            .err()
            .map(|error| error.path().to_string())
            .filter(|path| error.is_data() && path != ".");
        let message = error.to_string().replace(" at line 1 column", " at column");
        let problem = message
            .rsplit_once(", expected ")
            .map_or(message.clone(), |(_, expected)| format!("expected {expected}"));
        anyhow!(path.map_or(problem.clone(), |path| format!("{}: {problem}", path.escape_debug())))
    })
}

#[derive(Serialize)]
struct Line<'a> {
    id: &'a serde_json::Value,
    /// Null if no plugin matched.
    name: Option<String>,
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    duration: Option<f64>,
    #[serde(serialize_with = "as_object")]
    attributes: Vec<(Cow<'a, str>, Value)>,
}

fn as_object<S: Serializer>(attributes: &[(Cow<'_, str>, Value)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(attributes.iter().map(|(name, value)| (name, value)))
}

fn write_line(
    output: &mut impl Write,
    recording: &Recording<'_>,
    tap: &Tap,
    chunk: usize,
    conventions: &Conventions,
) -> io::Result<()> {
    let observation = recording.start(tap).map(|exchange| recording.finish(exchange, chunk));
    let call = observation.as_deref();
    let line = Line {
        id: &recording.id,
        name: call.map(|call| call.name()),
        status: if call.is_some_and(|call| call.failure().is_some()) { "error" } else { "unset" },
        duration: call.and_then(|call| call.timing.duration).map(|duration| duration.as_secs_f64()),
        attributes: call.map(|call| conventions.attributes(call)).unwrap_or_default(),
    };
    serde_json::to_writer(&mut *output, &line)?;
    writeln!(output)
}
