use soulfs_door::Result;

use crate::args::harness::HarnessCommand;
use crate::context::Context;

pub(super) fn run(_: &Context, command: HarnessCommand) -> Result<()> {
    match command {}
}
