//! The handle that starts exchanges.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use arc_swap::ArcSwap;
use spantap_model::{Sink, Unobserved};

use crate::config::{Prefix, Upstream};
use crate::loaded::Loaded;
use crate::plugin::Compiler;
use crate::unmatched::UnmatchedPaths;
use crate::url::Target;
use crate::{Budgets, Config, Exchange, Headers, LoadError, PluginInfo, url};

/// Starts an [`Exchange`] for each request that a plugin knows. Clones are cheap, and share the plugins.
#[derive(Clone)]
pub struct Tap(Arc<Inner>);

struct Inner {
    shared: Arc<Shared>,
    sinks: Vec<Arc<dyn Sink>>,
    budgets: Budgets,
}

struct Shared {
    loaded: ArcSwap<Loaded>,
    /// Locked for a whole reload, so that the last to begin is the one that stands.
    compiler: Mutex<Compiler>,
    unmatched: UnmatchedPaths,
}

impl Tap {
    /// Compiles and checks the config's plugins. That takes a while, so make one tap and clone it.
    pub fn new(config: &Config) -> Result<Self, LoadError> {
        let compiler = Compiler::new()?;
        let loaded = ArcSwap::from_pointee(Loaded::new(config, &compiler)?);
        let shared = Shared { loaded, compiler: Mutex::new(compiler), unmatched: UnmatchedPaths::default() };
        Ok(Self(Arc::new(Inner { shared: Arc::new(shared), sinks: Vec::new(), budgets: Budgets::default() })))
    }

    /// Puts another config in force, in this tap and in all that were made from it.
    ///
    /// It blocks while plugins that have changed are compiled, and traffic goes on meanwhile. Exchanges
    /// that have begun end under the old config. After an error the old config stays in force. A
    /// [`Watcher`](crate::Watcher) can call this when a file changes.
    pub fn reload(&self, config: &Config) -> Result<(), LoadError> {
        let Shared { loaded, compiler, .. } = &*self.0.shared;
        let compiler = compiler.lock().unwrap_or_else(PoisonError::into_inner);
        let result = Loaded::new(config, &compiler).map(|new| loaded.store(Arc::new(new)));
        let in_force = loaded.load();
        compiler.retain(|hash| in_force.plugins.iter().any(|plugin| plugin.info.sha256 == hash));
        result
    }

    /// A tap with the same plugins, which also gives each finished observation to `sink`.
    #[must_use]
    pub fn with_sink(&self, sink: impl Sink) -> Self {
        let mut sinks = self.0.sinks.clone();
        sinks.push(Arc::new(sink));
        Self(Arc::new(Inner { shared: Arc::clone(&self.0.shared), sinks, budgets: self.0.budgets.clone() }))
    }

    /// A tap with the same plugins and sinks, whose calls a [`BudgetLayer`](crate::BudgetLayer) or
    /// [`Exchange::check_budgets`] holds against these budgets.
    #[must_use]
    pub fn with_budgets(&self, budgets: Budgets) -> Self {
        Self(Arc::new(Inner { shared: Arc::clone(&self.0.shared), sinks: self.0.sinks.clone(), budgets }))
    }

    /// Whether any of its calls can ever be over budget.
    pub fn enforces_budgets(&self) -> bool {
        self.0.budgets.are_enforced()
    }

    /// Starts to observe a request, unless no plugin has a route for it.
    ///
    /// `url` is where the request goes, or only its path if the upstream is not known yet. A
    /// `traceparent` header makes the span a child of the caller's.
    pub fn start(&self, method: &str, url: &str, headers: &(impl Headers + ?Sized)) -> Option<Exchange> {
        self.start_at(method, url::split(url), headers)
    }

    pub(crate) fn start_at(
        &self,
        method: &str,
        target: Target<'_>,
        headers: &(impl Headers + ?Sized),
    ) -> Option<Exchange> {
        let is_post = method.eq_ignore_ascii_case("POST");
        if !is_post && headers.get("upgrade").is_some() {
            self.count_unobserved(Unobserved::Upgrade);
            return None;
        }
        let loaded = self.0.shared.loaded.load();
        let Some(first) = loaded.matches(method, &target, false).next() else {
            if is_post {
                self.0.shared.unmatched.log_once(target.path.trim_end_matches('/'));
                self.count_unobserved(Unobserved::Unmatched);
            }
            return None;
        };
        Some(Exchange::new(self.clone(), &loaded, first?, method, target, headers))
    }

    /// Tells the sinks of a request that the embedder has answered itself, and did not start.
    pub fn count_unobserved(&self, why: Unobserved) {
        self.0.sinks.iter().for_each(|sink| sink.unobserved(why));
    }

    /// Whether a plugin asks that a WebSocket upgrade on this path be refused, because the client then
    /// falls back to HTTP, which can be observed.
    pub fn refuses_upgrade(&self, path: &str) -> bool {
        let loaded = self.0.shared.loaded.load();
        let mut routes = loaded.mappers().flat_map(|plugin| &plugin.manifest.refuse_upgrades);
        routes.any(|route| route.matches("GET", path.trim_end_matches('/')))
    }

    /// The path prefixes that the plugins suggest for a proxy, and where each leads.
    pub fn upstreams(&self) -> impl Iterator<Item = (Prefix, Upstream)> + use<> {
        let loaded = self.0.shared.loaded.load();
        Vec::from_iter(loaded.mappers().flat_map(|plugin| plugin.manifest.upstreams.clone())).into_iter()
    }

    /// The plugins, in the order in which they are tried.
    pub fn plugins(&self) -> Vec<PluginInfo> {
        self.0.shared.loaded.load().plugins.iter().map(|plugin| plugin.info.clone()).collect()
    }

    pub(crate) fn budgets(&self) -> &Budgets {
        &self.0.budgets
    }

    pub(crate) fn sinks(&self) -> &[Arc<dyn Sink>] {
        &self.0.sinks
    }
}

impl fmt::Debug for Tap {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plugins: Vec<_> = self.plugins().into_iter().map(|plugin| plugin.name).collect();
        formatter.debug_struct("Tap").field("plugins", &plugins).finish_non_exhaustive()
    }
}
