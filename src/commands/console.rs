//! `console`: serving the owner's page on loopback, and opening it.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Arc;

use serde_json::json;
use soulfs_door::{Diagnosis, Result, working_folder};
use soulfs_server::{ConsoleOptions, LocalConsole, Passes, ServeOptions, serve};

use crate::args::serve::ConsoleArgs;
use crate::context::{Context, variable};
use crate::output;

pub(super) fn run(context: &Context, args: &ConsoleArgs) -> Result<()> {
    let passes = Arc::new(Passes::default());
    let local =
        LocalConsole { actor: context.person(), folder: working_folder(None).ok(), passes: Arc::clone(&passes) };
    let options = ServeOptions {
        listen: format!("127.0.0.1:{}", args.port),
        certificate_and_key: None,
        allow_plain_http: false,
        log: |_| {},
        mcp: soulfs_mcp::answer_http,
        console: ConsoleOptions { local: Some(local), ..options(context)? },
    };
    serve(context.door()?, &options, |url| {
        let link = passes.link(url)?;
        context.out.result(|| json!({ "url": link }), || link.clone())?;
        output::tell("That link signs in once, within ten minutes. Ctrl-C stops the console.");
        if !args.no_open {
            open_browser(passes.link(url)?);
        }
        Ok(())
    })
}

/// What `console` and `serve` both give the page.
pub(super) fn options(context: &Context) -> Result<ConsoleOptions> {
    let agents = || {
        let connected = soulfs_hook::check_connections(&mut Diagnosis::default());
        connected.into_iter().map(|(harness, soul)| (harness.name.to_owned(), soul)).collect()
    };
    Ok(ConsoleOptions { gate: context.gate_options(None)?, agents: Some(agents), ..ConsoleOptions::default() })
}

fn open_browser(link: String) {
    let program =
        variable("BROWSER").unwrap_or_else(|| if soulfs_platform::IS_MACOS { "open" } else { "xdg-open" }.into());
    let mut command = Command::new(&program);
    // In a group of its own, so that stopping the console does not stop a browser that it started.
    command.arg(link).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    std::thread::spawn(move || {
        if !command.status().is_ok_and(|status| status.success()) {
            output::warn(&format!("cannot open a browser with {}; open the link yourself", program.display()));
        }
    });
}
