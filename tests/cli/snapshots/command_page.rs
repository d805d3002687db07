//! Makes `docs/commands.md` from the binary's help: an entry for each command, in the groups of `soulfs --help`.

use super::assert_kept_at;
use crate::support::Scratch;

const OPENING: &str = "\
# Commands

<!-- Generated from the binary's help by tests/cli/snapshots/command_page.rs. Do not edit. -->

Each command's `--help` explains its options and gives an example. [Reference](reference.md) has the options that all share.
";

/// The parts of a help text that list no commands.
const OTHER_HEADINGS: [&str; 2] = ["Options:", "Example:"];

/// The lines below a heading such as `Commands:`, each as a name and what it does.
fn listed(section: &str) -> impl Iterator<Item = (&str, &str)> {
    let rows = section.lines().skip(1).filter_map(|line| line.trim().split_once("  "));
    rows.map(|(name, summary)| (name, summary.trim())).filter(|(name, _)| *name != "help")
}

/// A command's own options with their values, such as `--limit N`.
fn options(help: &str) -> Vec<String> {
    let (own, _) = help.split_once("Global options:").unwrap();
    let lines = own.lines().map(str::trim).filter(|line| line.starts_with('-'));
    let spellings = lines.filter_map(|line| line.split("  ").next()?.rsplit(", ").next());
    spellings.filter(|option| *option != "--help").map(|option| option.replace(['<', '>'], "")).collect()
}

/// The entry for `command`, and then those for its subcommands.
fn entries(scratch: &Scratch, command: &str, summary: &str) -> String {
    let help = scratch.line(&format!("{command} -h")).ok();
    let usage = help.lines().find_map(|line| line.strip_prefix("Usage: ")).unwrap();
    let mut text = format!("- **`{}`**  \n  {summary}.", usage.replace(" [OPTIONS]", ""));
    let mut options = options(&help);
    options.retain(|option| !usage.contains(option.split(' ').next().unwrap()));
    if !options.is_empty() {
        text += &format!("  \n  `{}`", options.join("`, `"));
    }
    text += "\n";
    let subcommands = help.split("\n\n").find(|section| section.starts_with("Commands:"));
    for (name, summary) in listed(subcommands.unwrap_or_default()) {
        text += &entries(scratch, &format!("{command} {name}"), summary);
    }
    text
}

#[test]
fn the_page_of_commands_is_up_to_date() {
    let scratch = Scratch::new();
    let help = scratch.line("--help").ok();
    let mut page = OPENING.to_owned();
    for section in help.split("\n\n") {
        let heading = section.lines().next().unwrap();
        let is_group = heading.ends_with(':') && !OTHER_HEADINGS.contains(&heading);
        if !is_group {
            continue;
        }
        page += &format!("\n## {}\n\n", heading.trim_end_matches(':'));
        for (name, summary) in listed(section) {
            page += &entries(&scratch, name, summary);
        }
    }
    assert_kept_at("docs/commands.md", &page);
}
