//! Making and migrating the tables.

use spantap_model::console::ClickHouse as Settings;

use super::columns::{Derived, derived};
use super::{ClickHouse, projections, quoted};
use crate::database::Migrations;
use crate::error::{Error, Result};
use crate::store::Sql;

/// There are no transactions, so each statement must be safe to run again.
const MIGRATIONS: Migrations = &[include_str!("schema-1.sql")];

impl ClickHouse {
    /// Makes the database if there is none, and moves to it.
    pub(super) async fn enter(mut self, database: &str) -> Result<Self> {
        let exists = Sql::new("SELECT name FROM system.databases WHERE name = ").value(database);
        if self.fetch::<String>(exists).await?.is_empty() {
            self.execute(Sql::new(format!("CREATE DATABASE {} {}", quoted(database), self.on_cluster)))
                .await?;
        }
        self.client = self.client.with_database(database);
        Ok(self)
    }

    pub(super) async fn migrate(&self, Settings { engine, .. }: &Settings) -> Result<()> {
        let (on_cluster, plain) = (&self.on_cluster, engine.variant("", ""));
        let versions = format!(
            "CREATE TABLE IF NOT EXISTS spantap_version {on_cluster} (version UInt32) ENGINE = {plain} ORDER BY version"
        );
        self.execute(Sql::new(versions)).await?;
        let found = self.fetch::<u32>(Sql::new("SELECT max(version) FROM spantap_version")).await?;
        let (found, known) = (found.first().map_or(0, |found| *found as usize), MIGRATIONS.len());
        if found > known {
            return Err(Error::Newer { store: "the ClickHouse database".into(), found, known });
        }
        let derived = derived().map(|Derived { name, kind, value, codec }| {
            format!("{name} {kind} MATERIALIZED {value} CODEC({codec})")
        });
        let derived = Vec::from_iter(derived).join(", ");
        for (done, migration) in (1..).zip(MIGRATIONS).skip(found) {
            for statement in migration.split_terminator(";\n") {
                let statement = statement
                    .replace("{on_cluster}", on_cluster)
                    .replace("{derived}", &derived)
                    .replace("{projections}", &projections::all())
                    .replace("{collapsing}", &engine.variant("VersionedCollapsing", "sign, revision"))
                    .replace("{replacing}", &engine.variant("Replacing", ""));
                self.execute(Sql::new(statement)).await?;
            }
            self.execute(Sql::new(format!("INSERT INTO spantap_version SELECT {done}"))).await?;
        }
        Ok(())
    }
}
