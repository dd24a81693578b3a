//! `spantap check`.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Result;
use spantap::config::{Feed, Route};
use spantap::{ExportSettings, PluginInfo, Tap};
use spantap_proxy::Upstreams;

use crate::ConfigOptions;

pub(crate) const SEES_CONTENT: &str =
    "it declares a whole document, and so sees content even while capture is off";

pub(crate) fn run(options: &ConfigOptions) -> Result<()> {
    let config = options.load()?;
    let tap = Tap::new(&config)?;
    ExportSettings::from_env()?;
    config.feed.as_ref().map(Feed::console).transpose()?;

    let (plugins, out) = (tap.plugins(), &mut io::stdout().lock());
    let identity = |plugin: &PluginInfo| {
        let source = plugin.file.as_ref().map_or("built in".into(), |file| file.display().to_string());
        [list([&plugin.name]), list([&plugin.version]), list([source]), plugin.sha256.to_string()]
    };
    table(out, ["plugin", "version", "source", "sha256"], plugins.iter().map(identity))?;

    writeln!(
        out,
        "A request goes to the first route that matches the end of its path, and to every companion."
    )?;
    table(out, ["route", "hosts", "plugin", "API"], plugins.iter().flat_map(routes))?;

    let upstreams = Upstreams::new(&config.serve, &tap).list().into_iter();
    table(out, ["serve leads", "to"], upstreams.map(|(prefix, upstream)| [prefix, format!("{upstream}/")]))?;
    for (position, plugin) in plugins.iter().enumerate() {
        notes(plugin, &plugins[position + 1..])
            .try_for_each(|note| writeln!(out, "Note on {}: {note}.", plugin.name))?;
    }
    Ok(writeln!(out, "The config is valid.")?)
}

/// What an operator may not expect of a plugin that comes before `later`.
fn notes(plugin: &PluginInfo, later: &[PluginInfo]) -> impl Iterator<Item = String> {
    fn own(plugin: &PluginInfo) -> impl Iterator<Item = &Route> {
        plugin.apis.iter().flat_map(|api| &api.routes)
    }
    let takes_any = plugin.file.is_some() && plugin.hosts.is_empty() && !plugin.is_companion;
    let taken = later.iter().filter(move |other| takes_any && !other.is_companion).filter_map(|other| {
        let routes = list(own(other).filter(|theirs| own(plugin).any(|route| route.covers(theirs))));
        (!routes.is_empty()).then(|| {
            format!(
                "it takes {routes} from {}, on every host; `hosts` in its entry would narrow that",
                other.name
            )
        })
    });
    let sees_content = plugin.apis.iter().any(|api| api.sees_content()).then_some(SEES_CONTENT);
    let replaces = plugin
        .replaces_builtin
        .then_some("it replaces the built-in plugin of that name, with all of its routes");
    sees_content.into_iter().chain(replaces).map(String::from).chain(taken)
}

fn routes(plugin: &PluginInfo) -> impl Iterator<Item = [String; 4]> {
    let ignored = plugin.ignored.iter().map(|route| (route, "(no span)"));
    let mapped = plugin.apis.iter().flat_map(|api| api.routes.iter().map(|route| (route, api.name.as_str())));
    ignored.chain(mapped).map(|(route, api)| {
        let hosts = if plugin.hosts.is_empty() { "any".into() } else { list(&plugin.hosts) };
        let role = if plugin.is_companion { " (companion)" } else { "" };
        [list([route]), hosts, format!("{}{role}", plugin.name), list([api])]
    })
}

fn table<const N: usize>(
    out: &mut impl Write,
    head: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> io::Result<()> {
    let rows: Vec<_> = [head.map(str::to_uppercase)].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    for row in &rows {
        let line: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:<width$}  ")).collect();
        writeln!(out, "{}", line.trim_end())?;
    }
    writeln!(out)
}

/// Joins what a plugin wrote, which must not steer the terminal.
pub(crate) fn list(values: impl IntoIterator<Item: Display>) -> String {
    let values: Vec<_> =
        values.into_iter().map(|value| value.to_string().replace(char::is_control, "\u{fffd}")).collect();
    values.join(", ")
}
