//! `spantap key`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use spantap_console::{Keys, Role};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a key, and print it
    Create {
        #[command(flatten)]
        folder: Folder,
        #[command(flatten)]
        role: RoleOptions,
        /// What the key is for
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        label: String,
    },
    /// List the keys, by their ids
    List(Folder),
    /// Revoke a key, with effect at once
    Revoke {
        #[command(flatten)]
        folder: Folder,
        /// The key's id, or the key itself
        id: String,
    },
}

#[derive(clap::Args)]
pub(crate) struct Folder {
    /// The console's folder
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub(crate) struct RoleOptions {
    /// One that reads and writes this workspace alone
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    /// One that only ingests, for the workspace that each span names
    #[arg(long)]
    gateway: bool,
    /// One that may do anything
    #[arg(long)]
    admin: bool,
}

impl Folder {
    /// A mistyped folder is not made, and then shown as having no keys.
    fn existing(&self) -> Result<Keys> {
        ensure!(self.data.is_dir(), "there is no folder {}", self.data.display());
        Ok(Keys::open(&self.data)?)
    }
}

pub(crate) fn run(command: Command) -> Result<()> {
    let mut out = io::stdout();
    match command {
        Command::Create { folder, role: RoleOptions { workspace, admin, .. }, label } => {
            let role = workspace.map_or(if admin { Role::Admin } else { Role::Gateway }, Role::Workspace);
            writeln!(out, "{}", Keys::open(&folder.data)?.create(&role, &label)?)?;
        }
        Command::List(folder) => {
            let keys = folder.existing()?.list()?;
            writeln!(
                out,
                "{:<12}  {:<9}  {:<20}  {:<20}  {:<7}  LABEL",
                "ID", "ROLE", "WORKSPACE", "CREATED", "STATE"
            )?;
            for key in keys {
                let (workspace, state) =
                    (key.role.workspace().unwrap_or("-"), key.revoked_at.map_or("active", |_| "revoked"));
                writeln!(
                    out,
                    "{}  {:<9}  {workspace:<20}  {}  {state:<7}  {}",
                    key.id, key.role, key.created_at, key.label
                )?;
            }
        }
        Command::Revoke { folder, id } => {
            ensure!(
                folder.existing()?.revoke(&id)?,
                "there is no such key; `spantap key list` shows the ids"
            );
        }
    }
    Ok(())
}
