//! A bare `soulfs`: the state of things, and the next step.

use serde_json::json;
use soulfs_door::gate::Approvals;
use soulfs_door::{Result, absolute};
use soulfs_exec::relay::Relay;
use soulfs_harness::Harness;

use super::care::Attention;
use crate::args::groups::grouped_grammar;
use crate::context::Context;
use crate::output::{counted, one_line};

const ALL_COMMANDS: &str = "`soulfs --help` lists the commands.";

pub(crate) fn overview(context: &Context) -> Result<()> {
    let home = absolute(&context.home_or_none())?;
    // The state is the owner's to see.
    if Relay::is_only_way_to(&home) || context.agent()?.is_some() {
        return context.out.exact(grouped_grammar().render_help().to_string().as_bytes());
    }
    if !home.join("record.toml").exists() && !home.join("store").exists() {
        let text = "soulfs gives your coding agents one memory, undo and a gate. It is not set up yet.";
        return context.out.result(
            || json!({ "souls": [], "connected": [], "peers": [], "next": "soulfs setup" }),
            || format!("{text}\n\nNext: `soulfs setup` shows its plan, and asks.\n{ALL_COMMANDS}"),
        );
    }

    let door = context.door()?;
    let souls: Vec<_> = door.vault().souls()?.iter().map(ToString::to_string).collect();
    let is_connected = |harness: &&Harness| matches!(harness.connection(), Ok(Some(_)));
    let connected: Vec<_> = Harness::ALL.into_iter().filter(is_connected).map(|it| it.name.to_owned()).collect();
    let peers: Vec<_> = door.syncer()?.peers().iter().map(|peer| peer.place.clone()).collect();
    let (questions, attention) = (Approvals::of(door.home()).waiting()?.len(), Attention::of(context, &door)?);
    let troubles = attention.problems.len() + attention.held.len();
    let (next, purpose) = if questions > 0 {
        ("soulfs approvals", format!("lists {} waiting for your answer", counted(questions, "call")))
    } else if troubles > 0 {
        ("soulfs status", format!("lists {} needing attention", counted(troubles, "thing")))
    } else if souls.is_empty() || connected.is_empty() {
        ("soulfs setup", "connects the harnesses that you have".to_owned())
    } else {
        ("soulfs console", "shows what your agents know and have changed. Nothing needs attention".to_owned())
    };
    let row = |label: &str, items: &[String]| {
        let all = if items.is_empty() { "none".to_owned() } else { items.join(", ") };
        format!("{label:11}{}\n", one_line(&all))
    };
    context.out.result(
        || json!({ "souls": souls, "connected": connected, "peers": peers, "next": next }),
        || {
            let rows = [row("Souls", &souls), row("Harnesses", &connected), row("Syncs with", &peers)].concat();
            format!("{rows}\nNext: `{next}` {purpose}.\n{ALL_COMMANDS}")
        },
    )
}
