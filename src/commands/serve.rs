//! Serving the store, and its tokens.

use serde_json::json;
use soulfs_door::json::Time;
use soulfs_door::{Door, Result, Rights, StoreChoice, Token};
use soulfs_server::{ConsoleOptions, ServeOptions, serve};

use crate::args::serve::{ServeCommand, TokenCommand};
use crate::context::Context;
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
                mcp: soulfs_mcp::answer_http,
                console: ConsoleOptions { hosts: args.console_host, ..super::console::options(context)? },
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
    let fields = |Token { name, rights: Rights { all, read, write }, created, .. }: &Token| json!({ "name": name, "all": all, "read": read, "write": write, "created": Time(*created) });
    let line = |Token { name, rights, created, .. }: &Token| {
        let named = [("read", &rights.read), ("write", &rights.write)].into_iter().filter(|it| !it.1.is_empty());
        let named: Vec<_> = named.map(|(right, vaults)| format!("{right} {}", vaults.join(", "))).collect();
        format!("{}  {name:16}  {}", time::format(*created), if rights.all { "all".into() } else { named.join("; ") })
    };
    context.out.result(|| json!({ "tokens": tokens.iter().map(fields).collect::<Vec<_>>() }), || lines(&tokens, line))
}
