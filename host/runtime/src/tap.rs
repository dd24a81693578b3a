//! The loaded plugins, and the routing of requests to them.

use std::fmt;
use std::sync::Arc;

use spantap_model::{Server, Sink, Text};

use crate::config::Upstream;
use crate::plugin::{self, Api, Plugin, Routing};
use crate::{Config, Exchange, Headers, LoadError, url};

/// Starts an [`Exchange`] for each request that a plugin knows. Clones are cheap, and share the plugins.
#[derive(Clone)]
pub struct Tap(Arc<Shared>);

struct Shared {
    plugins: Arc<[Plugin]>,
    sinks: Vec<Arc<dyn Sink>>,
}

/// The positions of a plugin, and of one of its APIs.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Match {
    plugin: usize,
    pub(crate) api: usize,
}

impl Tap {
    /// Compiles and checks the config's plugins. That takes a while, so make one tap and clone it.
    pub fn new(config: &Config) -> Result<Self, LoadError> {
        Ok(Self(Arc::new(Shared { plugins: plugin::load_all(config)?.into(), sinks: Vec::new() })))
    }

    /// A tap with the same plugins, which also gives each finished observation to `sink`.
    #[must_use]
    pub fn with_sink(&self, sink: impl Sink) -> Self {
        let mut sinks = self.0.sinks.clone();
        sinks.push(Arc::new(sink));
        Self(Arc::new(Shared { plugins: Arc::clone(&self.0.plugins), sinks }))
    }

    /// Starts to observe a request, unless no plugin has a route for it.
    ///
    /// `url` is where the request goes, or only its path if the upstream is not known yet. A
    /// `traceparent` header makes the span a child of the caller's.
    pub fn start(&self, method: &str, url: &str, headers: &(impl Headers + ?Sized)) -> Option<Exchange> {
        let (server, path) = url::split(url);
        self.start_at(method, server, path, headers)
    }

    pub(crate) fn start_at(
        &self,
        method: &str,
        server: Option<Server>,
        path: &str,
        headers: &(impl Headers + ?Sized),
    ) -> Option<Exchange> {
        let path = path.trim_end_matches('/');
        let mut plugins = self.0.plugins.iter().enumerate();
        let found =
            plugins.find_map(|(position, plugin)| Some((position, plugin.manifest.route(method, path)?)));
        let (plugin, Routing::Api(api, route)) = found? else { return None };
        let matched = Match { plugin, api };
        let mut exchange = Exchange::new(self.clone(), matched, route.parameters(path), headers);
        exchange.set_server(server);
        Some(exchange)
    }

    /// The path prefixes that the plugins suggest for a proxy, and where each leads.
    pub fn upstreams(&self) -> impl Iterator<Item = (&str, &Upstream)> {
        let upstreams = self.0.plugins.iter().flat_map(|plugin| &plugin.manifest.upstreams);
        upstreams.map(|(prefix, upstream)| (prefix.as_str(), upstream))
    }

    pub(crate) fn plugin(&self, matched: Match) -> (&Plugin, &Api) {
        let plugin = &self.0.plugins[matched.plugin];
        (plugin, &plugin.manifest.apis[matched.api])
    }

    /// The provider at `host`. One provider may serve another's API, so every plugin is asked.
    pub(crate) fn provider_at(&self, host: &str, matched: Match) -> Option<&Text> {
        let plugins = [self.plugin(matched).0].into_iter().chain(self.0.plugins.iter());
        let mut hosts = plugins.flat_map(|plugin| &plugin.manifest.hosts);
        hosts.find(|(pattern, _)| pattern.matches(host)).map(|(_, provider)| provider)
    }

    pub(crate) fn sinks(&self) -> &[Arc<dyn Sink>] {
        &self.0.sinks
    }
}

impl fmt::Debug for Tap {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plugins: Vec<_> = self.0.plugins.iter().map(|plugin| &plugin.manifest.name).collect();
        formatter.debug_struct("Tap").field("plugins", &plugins).finish_non_exhaustive()
    }
}
