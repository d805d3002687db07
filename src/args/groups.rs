//! The list of commands in `soulfs --help`, by task.

use clap::CommandFactory;

use super::Cli;

/// Each task, with its commands in the order in which they are listed.
const GROUPS: [(&str, &str); 9] = [
    ("Start", "setup status console connect disconnect init"),
    ("Memory", "remember forget search tidy project bundle card"),
    ("See and take back changes", "changes undo history diff blame restore redact"),
    ("The gate", "approvals approve reject grants revoke mode policy check trust log exec"),
    ("Notes", "ls read write append edit mv rm grep links stat batch held"),
    ("Vaults", "vaults vault import export attach"),
    ("Other machines", "sync conflicts serve token store"),
    ("Upkeep", "backup doctor probe seal completions"),
    ("For agents and programs", "mcp hook sh run events fence"),
];

/// The grammar, with its commands grouped in its help. That costs time, so it is built only to show the help.
pub(crate) fn grouped_grammar() -> clap::Command {
    let grammar = Cli::command();
    let heading = *grammar.get_styles().get_header();
    let mut listing = String::new();
    for (task, names) in GROUPS {
        listing += &format!("{heading}{task}:{heading:#}\n");
        for command in names.split(' ').filter_map(|name| grammar.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            listing += &format!("  {:12} {about}\n", command.get_name());
        }
        listing += "\n";
    }
    let options = format!("{heading}Options:{heading:#}\n{{options}}");
    grammar.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{listing}{options}{{after-help}}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_is_in_one_group() {
        let grammar = Cli::command();
        let mut shown: Vec<_> =
            grammar.get_subcommands().filter(|it| !it.is_hide_set()).map(|it| it.get_name()).collect();
        let mut grouped: Vec<_> = GROUPS.iter().flat_map(|(_, names)| names.split(' ')).collect();
        shown.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, shown);
    }
}
