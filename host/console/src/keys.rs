//! API keys. Only a hash of each is kept.

use std::fmt;
use std::path::Path;

use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use crate::control;
use crate::database::Database;
use crate::error::{Error, Result};
use crate::record::{is_name, to_name};
use crate::time::Time;

const PREFIX: &str = "stk_";
/// A key's id is its start, which leaves 160 random bits secret.
const ID_BYTES: usize = PREFIX.len() + 8;

/// What a key may do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "role", content = "workspace", rename_all = "snake_case")]
pub enum Role {
    /// Read and write any workspace, and manage keys.
    Admin,
    /// Only ingest, for the workspace that each span names.
    Gateway,
    /// Read and write this workspace alone.
    Workspace(String),
}

/// What is known of a key, which is not the key itself.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[non_exhaustive]
pub struct KeyInfo {
    /// The key's first characters.
    pub id: String,
    /// What it may do.
    #[serde(flatten)]
    pub role: Role,
    /// What its maker called it.
    pub label: String,
    /// When it was made, in ISO 8601.
    pub created_at: String,
    /// When it was revoked, if it has been.
    pub revoked_at: Option<String>,
}

/// The keys in a data folder. They can be changed while a console runs on it, with effect at once.
#[derive(Clone)]
pub struct Keys(pub(crate) Database);

impl Keys {
    /// Opens the folder, or makes it.
    pub fn open(folder: &Path) -> Result<Self> {
        control::open(folder).map(Self)
    }

    /// Makes a key. This is the only time that it can be read.
    pub fn create(&self, role: &Role, label: &str) -> Result<String> {
        self.0.write_now(|transaction| create(transaction, role, label))
    }

    /// Makes an admin key, unless there has ever been one.
    pub fn create_first_admin(&self) -> Result<Option<String>> {
        self.0.write_now(|transaction| {
            let has_admin = list(transaction)?.iter().any(|key| key.role == Role::Admin);
            (!has_admin).then(|| create(transaction, &Role::Admin, "first start")).transpose()
        })
    }

    /// Every key, the oldest first.
    pub fn list(&self) -> Result<Vec<KeyInfo>> {
        self.0.write_now(|transaction| list(transaction))
    }

    /// Revokes a key by its id, or by the key itself. Says whether there is such a key.
    pub fn revoke(&self, id: &str) -> Result<bool> {
        self.0.write_now(|transaction| revoke(transaction, id))
    }

    pub(crate) async fn role_of(&self, key: &str) -> Result<Option<Role>> {
        let hash = hash(key);
        let find = move |connection: &mut Connection| {
            let mut select = connection
                .prepare_cached("SELECT role, workspace FROM key WHERE hash = ? AND revoked_us IS NULL")?;
            Ok(select.query_one([hash], role).optional()?)
        };
        self.0.run(find).await
    }
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Admin => "admin",
            Self::Gateway => "gateway",
            Self::Workspace(_) => "workspace",
        })
    }
}

impl Role {
    /// The one workspace that the key is for, if it is for one.
    pub fn workspace(&self) -> Option<&str> {
        if let Self::Workspace(name) = self { Some(name) } else { None }
    }
}

pub(crate) fn random() -> String {
    [PREFIX, &const_hex::encode(rand::random::<[u8; 24]>())].concat()
}

/// Keys are random, so a fast hash is as safe as a slow one.
pub(crate) fn hash(key: &str) -> [u8; 32] {
    Sha256::digest(key).into()
}

pub(crate) fn id(key: &str) -> &str {
    key.get(..ID_BYTES).unwrap_or(key)
}

pub(crate) fn create(connection: &Connection, role: &Role, label: &str) -> Result<String> {
    let (key, workspace) = (random(), role.workspace().map(str::trim));
    if workspace.is_some_and(|name| !is_name(name)) {
        return Err(Error::Name);
    }
    let label = to_name(label);
    let row = params![id(&key), hash(&key), role.to_string(), workspace, &*label, Time::now().0];
    connection.execute("INSERT INTO key VALUES (?, ?, ?, ?, ?, ?, NULL)", row)?;
    Ok(key)
}

pub(crate) fn list(connection: &Connection) -> Result<Vec<KeyInfo>> {
    let mut select = connection
        .prepare("SELECT role, workspace, id, label, created_us, revoked_us FROM key ORDER BY rowid")?;
    let written = |micros| Time(micros).floor(crate::time::SECOND).to_string();
    let keys = select.query_map([], |row| {
        let (created_at, revoked_at) = (written(row.get(4)?), row.get::<_, Option<_>>(5)?.map(written));
        Ok(KeyInfo { role: role(row)?, id: row.get(2)?, label: row.get(3)?, created_at, revoked_at })
    })?;
    Ok(keys.collect::<Result<_, _>>()?)
}

pub(crate) fn revoke(connection: &Connection, id: &str) -> Result<bool> {
    let revoke = "UPDATE key SET revoked_us = coalesce(revoked_us, ?) WHERE id = ? OR hash = ?";
    Ok(connection.execute(revoke, params![Time::now().0, id.trim(), hash(id.trim())])? > 0)
}

fn role(row: &rusqlite::Row<'_>) -> rusqlite::Result<Role> {
    Ok(match row.get_ref(0)?.as_str()? {
        "admin" => Role::Admin,
        "gateway" => Role::Gateway,
        _ => Role::Workspace(row.get(1)?),
    })
}
