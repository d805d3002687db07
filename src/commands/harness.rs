//! The commands about harnesses, and answering a hook.

use std::io::{self, Write};

use soulfs_door::{Error, ErrorCode, IdentityRequest, Result};
use soulfs_hook::{self as hook, PAYLOAD_BYTES, Setup};

use super::connecting::{connect, disconnect};
use crate::args::IdentityArgs;
use crate::args::harness::{HarnessArgs, HarnessCommand};
use crate::context::{Context, identity_request, soul_or_variable};
use crate::input::read_stdin;
use crate::output::one_line;

pub(super) fn run(context: &Context, command: HarnessCommand) -> Result<()> {
    match command {
        HarnessCommand::Connect(args) => connect(context, args),
        HarnessCommand::Disconnect { harness, .. } => disconnect(context, harness),
        HarnessCommand::Hook(args) => answer_hook(context, &args).or_else(|error| {
            hook::block(format_args!(
                "error[{}]: {}\nhint: {}",
                error.code(),
                one_line(error.message()),
                one_line(error.hint())
            ))
        }),
    }
}

fn answer_hook(context: &Context, args: &HarnessArgs) -> Result<()> {
    hook::block_on_failure(args.harness);
    let too_large = || Error::new(ErrorCode::TooLarge, "the payload is over 64 MiB", "do the work in smaller calls");
    let payload = read_stdin(PAYLOAD_BYTES, too_large)?;
    let setup = Setup {
        home: context.home(),
        door: context.door_options(),
        identity: identity(args),
        gate: context.gate_options(soul_or_variable(args.soul.clone())),
    };
    let answer = hook::answer(args.harness, &payload, setup)?;
    // Not through `Output`, which takes a closed pipe for success.
    io::stdout().write_all(answer.as_bytes()).map_err(|cause| Error::io("give the answer", &cause))
}

fn identity(args: &HarnessArgs) -> Result<IdentityRequest> {
    let harness = Some(args.harness.name.to_owned());
    identity_request(IdentityArgs { soul: args.soul.clone(), harness, preset: args.preset.clone(), project: None })
}
