//! A SQLite file: its migrations, and a pool of connections to it.

use std::fs::OpenOptions;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior};
use tokio::sync::Semaphore;

use crate::error::{Error, Result};

const CONNECTIONS: usize = 8;

/// The statements that bring a store to each format version. A released one is never changed.
pub(crate) type Migrations = &'static [&'static str];

#[derive(Clone)]
pub(crate) struct Database(Arc<Pool>);

struct Pool {
    path: PathBuf,
    pragmas: &'static str,
    idle: Mutex<Vec<Connection>>,
    turns: Arc<Semaphore>,
}

impl Database {
    /// Refuses a file that a later release wrote, and changes nothing.
    pub(crate) fn check(path: &Path, migrations: Migrations) -> Result<()> {
        if path.exists() {
            let flags = OpenFlags::default().difference(OpenFlags::SQLITE_OPEN_CREATE);
            version(&Connection::open_with_flags(path, flags)?, path, migrations)?;
        }
        Ok(())
    }

    /// `pragmas` are run on each connection.
    pub(crate) fn open(path: PathBuf, migrations: Migrations, pragmas: &'static str) -> Result<Self> {
        Self::check(&path, migrations)?;
        if !path.exists() {
            // It may come to hold prompts. SQLite gives its logs the same mode.
            let mut options = OpenOptions::new();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            options
                .append(true)
                .create(true)
                .open(&path)
                .map_err(|cause| Error::Folder { path: path.clone(), cause })?;
        }
        let turns = Arc::new(Semaphore::new(CONNECTIONS));
        let database = Self(Arc::new(Pool { path, pragmas, idle: Mutex::default(), turns }));
        database.write_now(|transaction| {
            let from = version(transaction, &database.0.path, migrations)?;
            for (done, migration) in (1..).zip(migrations).skip(from) {
                transaction.execute_batch(migration)?;
                transaction.pragma_update(None, "user_version", done)?;
            }
            Ok(())
        })?;
        Ok(database)
    }

    /// Another pool for the same file, whose work never waits for a turn in this one.
    pub(crate) fn apart(&self, pragmas: &'static str) -> Self {
        let (path, turns) = (self.0.path.clone(), Arc::new(Semaphore::new(1)));
        Self(Arc::new(Pool { path, pragmas, idle: Mutex::default(), turns }))
    }

    /// Runs `work` on one snapshot of the file.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Transaction<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run(|connection| work(&connection.transaction()?)).await
    }

    /// Runs `work` in a transaction, which is on disk when this returns.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Transaction<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run(|connection| commit(connection, work)).await
    }

    /// As [`write`](Self::write), on the caller's thread.
    pub(crate) fn write_now<T>(&self, work: impl FnOnce(&Transaction<'_>) -> Result<T>) -> Result<T> {
        self.0.with_connection(|connection| commit(connection, work))
    }

    /// Overwrites the copies that the log holds of what has been deleted.
    pub(crate) async fn empty_log(&self) -> Result<()> {
        self.run(|connection| Ok(connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)).await
    }

    /// Runs `work` on a thread where it may block.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let pool = Arc::clone(&self.0);
        let turn = Arc::clone(&pool.turns).acquire_owned().await;
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            pool.with_connection(work)
        });
        task.await.map_err(Error::sqlite)?
    }
}

impl Pool {
    fn with_connection<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let reused = idle().pop();
        let mut connection = reused.map_or_else(|| self.connect(), Ok)?;
        let result = work(&mut connection);
        idle().push(connection);
        result
    }

    fn connect(&self) -> Result<Connection> {
        let connection = Connection::open(&self.path)?;
        connection.busy_timeout(Duration::from_secs(10))?;
        // What is acknowledged outlives a power cut, and what is erased is overwritten.
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON",
        )?;
        connection.execute_batch(self.pragmas)?;
        Ok(connection)
    }
}

fn commit<T>(connection: &mut Connection, work: impl FnOnce(&Transaction<'_>) -> Result<T>) -> Result<T> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let done = work(&transaction)?;
    transaction.commit()?;
    Ok(done)
}

fn version(connection: &Connection, path: &Path, migrations: Migrations) -> Result<usize> {
    let found: u32 = connection
        .pragma_query_value(None, "user_version", |row| row.get(0))
        .map_err(|error| Error::sqlite(format!("{}: {error}", path.display())))?;
    let (found, known) = (found as usize, migrations.len());
    if found > known {
        Err(Error::Newer { store: path.display().to_string(), found, known })
    } else {
        Ok(found)
    }
}
