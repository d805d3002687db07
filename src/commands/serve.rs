//! Sharing a store: serving it, its tokens, and connecting to it.

use std::io::{self, IsTerminal};
use std::path::Path;

use serde_json::json;
use soulfs_door::wire::Wire;
use soulfs_door::{Door, Error, Result, Rights, StoreAddress, StoreChoice, StoreKind, Token};
use soulfs_server::{ConsoleOptions, ServeOptions, serve};

use super::care::{store_json, store_text};
use crate::args::serve::{ConnectArgs, ServeCommand, TokenCommand};
use crate::context::{Context, variable};
use crate::output::{self, lines};
use crate::time;

pub(super) fn run(context: &Context, command: ServeCommand) -> Result<()> {
    match command {
        ServeCommand::Serve(args) => {
            let options = ServeOptions {
                listen: args.listen,
                certificate_and_key: args.tls_cert.zip(args.tls_key),
                allow_plain_http: args.allow_plain_http,
                log: output::tell,
                console: ConsoleOptions { gate: context.gate_options(None)?, hosts: args.console_host, local: None },
            };
            serve(context.door()?, &options, |url| context.out.result(|| json!({ "url": url }), || url.to_owned()))
        }
        ServeCommand::Console(args) => super::console::run(context, &args),
        ServeCommand::Token(TokenCommand::Create { name, all, read, write }) => {
            let door = Door::create(&context.home()?, &StoreChoice::default(), &context.door_options())?;
            let token = door.create_token(&name, Rights { all, read, write })?;
            context.out.result(|| json!({ "name": name, "token": token }), || token.clone())
        }
        ServeCommand::Token(TokenCommand::List) => list_tokens(context),
        ServeCommand::Token(TokenCommand::Revoke { name }) => {
            context.door()?.revoke_token(&name)?;
            context.out.result(|| json!({ "revoked": name }), || format!("Revoked {name}."))
        }
    }
}

fn list_tokens(context: &Context) -> Result<()> {
    let tokens = context.door()?.tokens()?;
    let fields = |Token { name, rights: Rights { all, read, write }, created, .. }: &Token| json!({ "name": name, "all": all, "read": read, "write": write, "created": created.to_wire() });
    let line = |Token { name, rights, created, .. }: &Token| {
        let named = [("read", &rights.read), ("write", &rights.write)].into_iter().filter(|it| !it.1.is_empty());
        let named: Vec<_> = named.map(|(right, vaults)| format!("{right} {}", vaults.join(", "))).collect();
        format!("{}  {name:16}  {}", time::format(*created), if rights.all { "all".into() } else { named.join("; ") })
    };
    context.out.result(|| json!({ "tokens": tokens.iter().map(fields).collect::<Vec<_>>() }), || lines(&tokens, line))
}

pub(super) fn connect(context: &Context, args: &ConnectArgs) -> Result<()> {
    let address = address(&args.url, args.ca.as_deref())?;
    let store = Door::connect(&context.home()?, &address, args.force, &context.door_options())?.store()?;
    context.out.result(|| store_json(&store), || format!("Connected.\n\n{}", store_text(&store)))
}

/// A token is never an argument, which other users and the shell's history could read.
pub(super) fn address(url: &str, authority: Option<&Path>) -> Result<StoreAddress> {
    let mut address = StoreAddress::new(url)?;
    if let Some(file) = authority {
        address = address.with_authority(file)?;
    }
    let text = |name| variable(name).map(|value| value.to_string_lossy().into_owned());
    let secret = match (address.kind(), text("SOULFS_TOKEN")) {
        (StoreKind::Postgres, _) => text("PGPASSWORD"),
        (_, None) if io::stdin().is_terminal() => {
            let typed = rpassword::prompt_password("Token: ").map_err(|cause| Error::io("read the token", &cause))?;
            Some(typed.trim().to_owned())
        }
        (_, token) => token.map(|token| token.trim().to_owned()),
    };
    Ok(secret.into_iter().fold(address, StoreAddress::with_secret))
}
