//! A list of stops, indexed so that a look-up takes the same time however long it is.

use std::collections::{HashMap, HashSet};

use spantap_model::Attribution;
use spantap_model::feed::{DEFAULT_WORKSPACE, Stop, StopList, name_of};

/// Whose budget is spent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spender {
    Workspace,
    App,
    User,
}

/// By workspace, and then by app.
#[derive(Default)]
pub(crate) struct Stops(ByName<ByName<Stopped>>);

#[derive(Default)]
struct ByName<T> {
    for_any: T,
    named: HashMap<String, T>,
}

#[derive(Default)]
struct Stopped {
    everyone: Option<Spender>,
    users: HashSet<String>,
}

/// The stops that can apply to one workspace's app.
pub(crate) struct Caller<'a>([Option<&'a Stopped>; 4]);

impl From<StopList> for Stops {
    fn from(list: StopList) -> Self {
        let mut stops = Self::default();
        for Stop { workspace, app, user } in list.stops {
            let spender = if app.is_some() { Spender::App } else { Spender::Workspace };
            let stopped = stops.0.entry(workspace).entry(app);
            match user {
                Some(user) => drop(stopped.users.insert(user)),
                None => stopped.everyone = Some(spender),
            }
        }
        stops
    }
}

impl Stops {
    pub(crate) fn of(&self, call: &Attribution) -> Caller<'_> {
        let workspaces =
            self.0.matching(Some(call.workspace.as_deref().map_or(DEFAULT_WORKSPACE, str::trim)));
        let app = call.app.as_deref().map(name_of);
        let [[first, second], [third, fourth]] =
            workspaces.map(|apps| apps.map_or([None; 2], |apps| apps.matching(app.as_deref())));
        Caller([first, second, third, fourth])
    }
}

impl Caller<'_> {
    /// Whose budget stops the call, whoever its end user is.
    pub(crate) fn stopped_by(&self) -> Option<Spender> {
        self.all().find_map(|stopped| stopped.everyone)
    }

    pub(crate) fn has_stopped_users(&self) -> bool {
        self.all().any(|stopped| !stopped.users.is_empty())
    }

    pub(crate) fn has_stopped(&self, user: &str) -> bool {
        let user = name_of(user);
        self.all().any(|stopped| stopped.users.contains(&*user))
    }

    fn all(&self) -> impl Iterator<Item = &Stopped> {
        self.0.into_iter().flatten()
    }
}

impl<T: Default> ByName<T> {
    fn entry(&mut self, name: Option<String>) -> &mut T {
        name.map_or(&mut self.for_any, |name| self.named.entry(name).or_default())
    }

    fn matching(&self, name: Option<&str>) -> [Option<&T>; 2] {
        [Some(&self.for_any), name.and_then(|name| self.named.get(name))]
    }
}
