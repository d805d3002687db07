//! What each `soulfs` command does, in the words of the gate's table of commands.
//!
//! A row is made from the command's grammar and from what its operation declares. The gate asks for one only once it
//! meets `soulfs` in a script, so no other tool call pays for this.

use std::collections::HashMap;
use std::sync::LazyLock;

use clap::{Arg, Command, CommandFactory};
use soulfs_door::operations::Act;

use crate::args::Cli;
use crate::args::notes::acts_of;

/// The operands that name a note, a folder or a vault by its `soul://` id.
const SUBJECTS: [&str; 4] = ["id", "to", "url", "path"];
/// The commands that reach no note and change nothing.
const HARMLESS: [&str; 3] = ["check", "fence", "help"];
/// The commands that change the agent's memory. They find its notes themselves, and ask the policy about each.
const ABOUT_MEMORY: [&str; 3] = ["remember", "forget", "tidy"];
/// The commands that list or undo a project's steps, and what their rows have besides. `changes` takes only a folder.
const ABOUT_STEPS: [(&str, &str); 2] =
    [("changes", " +owner +own-steps +filtered +here"), ("undo", " +own-steps +filtered")];

/// The row of `soulfs`, or of a command such as `soulfs/read`. One without a row is the owner's, as `soulfs/*` says.
pub(crate) fn row(name: &str) -> Option<&'static str> {
    static ROWS: LazyLock<HashMap<String, String>> = LazyLock::new(all_rows);
    ROWS.get(name).map(String::as_str)
}

fn all_rows() -> HashMap<String, String> {
    let program = Cli::command();
    let global_options = Vec::from_iter(program.get_arguments().map(|option| option_word(option, &[]))).join(" ");
    let mut rows = HashMap::from([
        ("soulfs".to_owned(), format!("+safe subcommand {global_options} --soul=vault --vault=vault")),
        ("soulfs/exec".to_owned(), "+safe command".to_owned()),
        ("soulfs/*".to_owned(), "+owner text*".to_owned()),
    ]);
    rows.extend(ABOUT_MEMORY.map(|name| (format!("soulfs/{name}"), "text* +soul +filtered --soul=vault".to_owned())));
    for command in program.get_subcommands().cloned().chain([Command::new("help")]) {
        let name = command.get_name();
        let of_steps = ABOUT_STEPS.iter().find(|(listed, _)| *listed == name).map(|(_, words)| *words);
        let has_no_acts = HARMLESS.contains(&name) || of_steps.is_some();
        if let Some(acts) = acts_of(name).or(has_no_acts.then_some(&[])) {
            rows.insert(format!("soulfs/{name}"), row_of(command, acts) + of_steps.unwrap_or_default());
        }
    }
    rows
}

fn row_of(mut command: Command, acts: &[Act]) -> String {
    command.build();
    let mut roles = acts.iter().map(|&act| role_and_traits(act).0);
    let role_of = |operand: &Arg| SUBJECTS.contains(&operand.get_id().as_str()).then(|| roles.next()).flatten();
    let operands: Vec<_> = command.get_positionals().map(role_of).map(|role| role.unwrap_or("text")).collect();
    let mut words = vec![if operands.is_empty() { "text*".to_owned() } else { operands.join(" ") + "*" }];
    words.push("+safe".to_owned());
    words.extend(acts.iter().map(|&act| role_and_traits(act).1.to_owned()));
    if acts.iter().any(|act| act.is_filtered()) {
        words.push("+filtered".to_owned());
    }
    words.extend(command.get_arguments().filter(|arg| !arg.is_positional()).map(|option| option_word(option, acts)));
    words.retain(|word| !word.is_empty());
    words.join(" ")
}

/// What an act does to the operand that is its subject, and what else then holds.
fn role_and_traits(act: Act) -> (&'static str, &'static str) {
    match act {
        Act::Look => ("look", ""),
        Act::Read => ("read", ""),
        Act::Recall => ("read", "+deep +follows"),
        Act::List => ("read", "+deep +names"),
        Act::Grep => ("read", "+here +deep +no-ignored"),
        Act::Search => ("text", "+searches"),
        Act::Load => ("text", "+soul"),
        Act::Survey => ("read", "+whole-vault"),
        Act::Write => ("write", ""),
        Act::Edit => ("edit", ""),
        Act::Remove => ("remove", ""),
        Act::Move => ("move", ""),
        Act::Restore => ("edit", "+deep +follows"),
        Act::Batch => ("text", "+batch"),
        Act::Review | Act::Rewrite | Act::Administer => ("text", "+owner"),
    }
}

/// An option's names, the role of its value if it takes one, and how it widens what a command with these `acts` does.
fn option_word(option: &Arg, acts: &[Act]) -> String {
    let long = option.get_long().unwrap_or_default();
    let short = option.get_short().map(|short| format!("-{short},")).unwrap_or_default();
    let meaning = match long {
        "soul" | "vault" if !acts.is_empty() => "=vault",
        "rev" => "=text+deep+follows",
        "update-links" => "+whole-vault+edits",
        "no-ignore" => "+ignored",
        "all" | "off" | "on" | "tend" => "+owner",
        "keep-days" | "keep-mib" => "=text+owner",
        _ if option.get_action().takes_values() => "=text",
        _ => "",
    };
    format!("{short}--{long}{meaning}")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use clap::Subcommand;

    use super::*;
    use crate::args::notes::NoteCommand;

    /// The gate's own tests read these rows from the file.
    #[test]
    fn snapshots_have_the_rows() {
        let rows = BTreeMap::from_iter(all_rows());
        let now: String = rows.iter().map(|(name, row)| format!("{name}: {row}\n")).collect();
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/snapshots/gate-rows.txt");
        if std::env::var_os("UPDATE_SNAPSHOTS").is_some_and(|value| value == "1") {
            std::fs::write(file, &now).unwrap();
        }
        assert_eq!(std::fs::read_to_string(file).unwrap(), now, "if that is meant, set UPDATE_SNAPSHOTS=1");
    }

    /// An act without an operand would leave the gate blind to that note.
    #[test]
    fn every_command_on_notes_declares_what_it_does_to_each_id_that_it_takes() {
        for mut command in NoteCommand::augment_subcommands(Command::new("soulfs")).get_subcommands().cloned() {
            command.build();
            let name = command.get_name();
            let acts = acts_of(name).unwrap_or_else(|| panic!("give `{name}` a line in `acts_of`"));
            let subjects = command.get_positionals().filter(|it| SUBJECTS.contains(&it.get_id().as_str())).count();
            let with_a_subject = acts.iter().filter(|&&act| role_and_traits(act).0 != "text").count();
            assert!(subjects == with_a_subject || name == "vaults", "name the ids of `{name}` as in {SUBJECTS:?}");
        }
    }
}
