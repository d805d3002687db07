//! A scratch soulfs home, driven through the binary.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use soulfs_door::{Door, DoorOptions};
use tempfile::TempDir;

use crate::bench::Bench;
use crate::corpus::{self, IDENTITY_BYTES, IDENTITY_DOCUMENTS, SOUL};
use crate::git::Git;
use crate::mcp::Server;
use crate::process::{self, output};

pub(crate) struct Home<'a> {
    bench: &'a Bench,
    dir: TempDir,
}

impl<'a> Home<'a> {
    /// A home that the first command has yet to make.
    pub(crate) fn empty(bench: &'a Bench) -> Result<Self> {
        Ok(Self { bench, dir: bench.scratch()? })
    }

    pub(crate) fn with_notes(bench: &'a Bench, notes: usize) -> Result<Self> {
        let home = Self::empty(bench)?;
        output(&mut home.import(notes)?)?;
        home.check_holds_sealed(notes)?;
        Ok(home)
    }

    /// A home whose soul has the identity as well as this many notes.
    pub(crate) fn with_soul(bench: &'a Bench, notes: usize) -> Result<Self> {
        let (home, identity) = (Self::with_notes(bench, notes)?, bench.scratch()?);
        corpus::write_identity(identity.path())?;
        output(home.command(&["init", SOUL, "--from"]).arg(identity.path()))?;
        output(&mut home.command(&["seal"]))?;
        let bytes = home.json(&["card"])?["bytes"].as_u64().unwrap_or_default() as usize;
        ensure!(bytes.abs_diff(IDENTITY_BYTES) < IDENTITY_BYTES / 50, "the identity has {bytes} bytes");
        Ok(home)
    }

    pub(crate) fn path(&self) -> &Path {
        self.dir.path()
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = process::command(&self.bench.binary);
        command.env("SOULFS_HOME", self.path()).args(args);
        command
    }

    /// The command that imports a corpus of this many notes.
    pub(crate) fn import(&self, notes: usize) -> Result<Command> {
        let mut command = self.command(&["import"]);
        command.arg(self.bench.corpus(notes)?).arg(SOUL);
        Ok(command)
    }

    /// The command that serves a folder alone.
    pub(crate) fn mcp(&self, dir: &Path) -> Command {
        let mut command = self.command(&["mcp"]);
        command.arg(dir);
        command
    }

    /// Serves a folder and the soul.
    pub(crate) fn serve(&self, dir: &Path) -> Result<Server> {
        Server::start(self.server_command(dir))
    }

    /// The command that [`serve`](Self::serve) runs.
    pub(crate) fn server_command(&self, dir: &Path) -> Command {
        let mut command = self.mcp(dir);
        command.args(["--soul", SOUL]);
        command
    }

    /// Serves the store over HTTP.
    pub(crate) fn listen(&self) -> Result<HttpServer> {
        let mut serve = self.command(&["serve", "--listen", "127.0.0.1:0"]);
        serve.stdout(Stdio::piped()).stderr(tempfile::tempfile_in(self.path())?);
        let mut server = HttpServer { process: serve.spawn()?, url: String::new() };
        let stdout = server.process.stdout.take().context("no stdout")?;
        server.url = BufReader::new(stdout).lines().next().context("no URL")??;
        Ok(server)
    }

    /// A server of this home's store, and another home that uses it.
    pub(crate) fn with_client(&self) -> Result<(HttpServer, Self)> {
        let token = output(&mut self.command(&["token", "create", "client", "--all"]))?;
        let (server, client) = (self.listen()?, Self::empty(self.bench)?);
        output(client.command(&["store", "connect", &server.url]).env("SOULFS_TOKEN", token.trim()))?;
        Ok((server, client))
    }

    pub(crate) fn json(&self, args: &[&str]) -> Result<Value> {
        Ok(serde_json::from_str(&output(self.command(args).arg("--json"))?)?)
    }

    /// Opens the home in this process.
    pub(crate) fn door(&self) -> Result<Door> {
        Ok(Door::open(self.path(), &DoorOptions::default())?)
    }

    pub(crate) fn history_dir(&self) -> Result<PathBuf> {
        let store = self.json(&["store", "show"])?;
        Ok(Path::new(store["dir"].as_str().context("the store has no folder")?).join("history.git"))
    }

    pub(crate) fn history(&self) -> Result<Git> {
        Ok(Git::bare(&self.history_dir()?))
    }

    /// Checks that git has the whole corpus and is up to date, and that the last note reads back.
    pub(crate) fn check_holds_sealed(&self, notes: usize) -> Result<()> {
        let unsealed = &self.json(&["status"])?["unsealed"];
        ensure!(unsealed == 0, "{unsealed} batches are not sealed");
        let last = output(&mut self.command(&["read", &corpus::note_id(notes - 1)]))?;
        ensure!(last == corpus::note_text(notes - 1), "the last note does not read back as it was written");
        self.history()?.check_files(notes)
    }
}

/// A running `soulfs serve`, ended when dropped.
pub(crate) struct HttpServer {
    process: Child,
    pub(crate) url: String,
}

impl HttpServer {
    pub(crate) fn resident_bytes(&self) -> Result<u64> {
        process::resident_bytes(self.process.id())
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// What the card of a home with a soul must say.
pub(crate) fn card_phrase() -> String {
    format!(" {IDENTITY_DOCUMENTS} documents")
}
