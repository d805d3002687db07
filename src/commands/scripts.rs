use soulfs_door::Result;

use crate::args::scripts::ScriptCommand;
use crate::context::Context;

pub(super) fn run(_: &Context, command: ScriptCommand) -> Result<()> {
    match command {}
}
