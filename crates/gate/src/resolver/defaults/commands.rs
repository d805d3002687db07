//! The defaults against a command as such. Each is written as a `[shell]` rule is, and holds in every spelling.

use std::process::Command;

use soulfs_rules::{Pattern, Surface, Text};

use super::{CREDENTIALS, DOWNLOAD, DROPPING, DefaultRule, FORCE_PUSH, LOADING, PUBLISHING};
use crate::finding::Subject;
use crate::place::UNKNOWN_PART;
use crate::resolver::git::output_of;
use crate::resolver::{Inquiry, Resolver, Said};
use crate::shell::{CommandLine, PRINTING_LOGINS, Simple};

const FORCING: &str = "git push --force *, git push --force-with-lease *, git push --prune *";
const DELETING_ON_A_REMOTE: &str = "git push --delete *";
const PUBLISHERS: &str = "npm publish *, npm unpublish *, pnpm publish *, yarn publish *, yarn npm publish *, \
    yarn workspace * publish *, bun publish *, lerna publish *, changeset publish *, deno publish *, jsr publish *, \
    vsce publish *, ovsx publish *, semantic-release *, cargo publish *, cargo yank *, cargo release * --execute *, \
    twine upload *, python* -m twine upload *, python* setup.py * upload *, uv publish *, poetry publish *, \
    flit publish *, hatch publish *, pdm publish *, rye publish *, maturin publish *, maturin upload *, gem push *, \
    gem yank *, pod trunk push *, mix hex.publish *, dart pub publish *, flutter pub publish *, nuget push *, \
    dotnet nuget push *, mvn * deploy *, mvnw * deploy *, gradle * publish *, gradlew * publish *, gradlew * *MavenCentral* *, goreleaser release *, \
    docker push *, docker image push *, docker compose push *, docker build --push *, docker buildx build --push *, \
    podman push *, helm push *, gh release create *, gh release upload *, gh release delete *, glab release create *";
const DROPPERS: &str = "git stash drop *, git stash clear *, git update-ref -d *";
const DROPPING_A_BRANCH: &str = "git branch --delete --force *";
/// Each points the branch that it names somewhere else. The first takes that name last, and the others first.
const RENAMING_OVER_A_BRANCH: &str = "git branch -M *";
const RESETTING_A_BRANCH: [[&str; 2]; 4] =
    [["branch", "-f"], ["branch", "--force"], ["checkout", "-B"], ["switch", "-C"]];
const SETTING_HOOKS: &str = "git config * core.hooksPath *";
const SETTING_A_COMMAND: &str = "git config --global alias.* !*";
/// These also run a program of the project's, given just its name.
const RUNNERS: [&str; 4] = ["yarn", "pnpm", "bun", "corepack"];
/// With one of these a command changes nothing.
const REHEARSING: [&str; 5] = ["--dry-run", "--dry-run=true", "--help", "-h", "--snapshot"];

fn is_any_of(line: &CommandLine<'_>, rules: &str) -> bool {
    rules.split(", ").any(|rule| line.is_a_spelling_of(rule))
}

/// The names of the defaults that a `[shell]` rule with this pattern lifts for some command.
pub(crate) fn lifted_by(pattern: &str) -> Vec<String> {
    let pattern = Pattern::wildcard(pattern);
    let is_matched = |rule: &str| pattern.matches(&Text::new(&rule.replace('*', "x")));
    let defaults =
        [(&FORCE_PUSH, FORCING), (&PUBLISHING, PUBLISHERS), (&DROPPING, DROPPERS), (&CREDENTIALS, PRINTING_LOGINS)];
    let lifted = defaults.into_iter().filter(|(_, rules)| rules.split(", ").any(is_matched));
    lifted.map(|(default, _)| default.name.to_owned()).collect()
}

/// The operands of git's subcommand `name`. There are none after `git -C DIR`, where they are another repository's.
fn operands_of<'c>(command: &'c Simple, name: &str) -> Vec<&'c str> {
    let is_here = command.words.get(1).is_some_and(|word| word == name);
    let args = command.words.iter().skip(2).filter(|_| is_here);
    args.map(String::as_str).filter(|word| !word.starts_with('-')).collect()
}

/// Whether `branches` have a commit that is on no other of their `kind`, which is `heads` or `remotes`, nor in any of the
/// revisions that are `kept`. `None` if git cannot say, as when there is no such branch.
fn have_own_commits(folder: &str, kind: &str, branches: &[String], kept: &[&str]) -> Option<bool> {
    if branches.is_empty() || branches.iter().any(|name| name.contains(UNKNOWN_PART)) {
        return None;
    }
    let mut git = Command::new("git");
    git.arg("-C").arg(folder).args(["rev-list", "--max-count=1"]);
    git.args(branches.iter().map(|name| format!("refs/{kind}/{name}"))).arg("--not").args(kept);
    git.args(branches.iter().map(|name| format!("--exclude=refs/{kind}/{name}")));
    // A remote's `HEAD` is only another name for one of its branches.
    git.args(["--exclude=refs/remotes/*/HEAD", &format!("--glob=refs/{kind}/*"), "--"]);
    git.env("GIT_ALLOW_PROTOCOL", "").env("GIT_NO_LAZY_FETCH", "1");
    output_of(git).ok().map(|unmerged| !unmerged.is_empty())
}

fn are_merged(folder: &str, kind: &str, branches: &[String]) -> bool {
    have_own_commits(folder, kind, branches, &[]) == Some(false)
}

/// Whether it points a branch elsewhere, and so leaves commits on no branch here or on a remote.
fn overwrites_unmerged_branch(command: &Simple, line: &CommandLine<'_>) -> bool {
    let has_word = |wanted: &str| command.words.iter().any(|word| word == wanted);
    let resetting = RESETTING_A_BRANCH
        .iter()
        .find(|[_, option]| command.words.first().is_some_and(|it| it == "git") && has_word(option));
    let mut operands = match resetting {
        _ if line.is_a_spelling_of(RENAMING_OVER_A_BRANCH) => {
            operands_of(command, "branch").into_iter().rev().collect()
        }
        Some([subcommand, _]) => operands_of(command, subcommand),
        None => return false,
    };
    operands.push("HEAD");
    let [branch, new_place, ..] = operands[..] else { return false };
    have_own_commits(&command.folder, "heads", &[branch.to_owned()], &[new_place, "--remotes"]) == Some(true)
}

fn deletes_only_merged_branches(command: &Simple) -> bool {
    let branches: Vec<_> = operands_of(command, "branch").into_iter().map(str::to_owned).collect();
    are_merged(&command.folder, "heads", &branches)
}

/// The same for a push, as far as this clone has fetched them.
fn deletes_only_merged_remote_branches(command: &Simple) -> bool {
    let operands = operands_of(command, "push");
    let Some((remote, names)) = operands.split_first() else { return false };
    let branches: Vec<_> = names.iter().map(|name| format!("{remote}/{}", name.trim_start_matches(':'))).collect();
    are_merged(&command.folder, "remotes", &branches)
}

fn rule_against(command: &Simple) -> Option<&'static DefaultRule> {
    let line = CommandLine::new(&command.words);
    let is_rehearsal = command.words.iter().any(|word| REHEARSING.contains(&word.as_str()));
    let sets_hooks = || {
        let has_value = command.words.last().is_some_and(|last| !last.eq_ignore_ascii_case("core.hooksPath"));
        has_value && line.is_a_spelling_of(SETTING_HOOKS)
    };
    if command.runs_download {
        return Some(&DOWNLOAD);
    }
    if is_rehearsal || command.is_read_only {
        return None;
    }
    let drops_remote_branch =
        line.is_a_spelling_of(DELETING_ON_A_REMOTE) && !deletes_only_merged_remote_branches(command);
    let forces = (drops_remote_branch || is_any_of(&line, FORCING)) && !line.is_a_spelling_of("git push --dry-run *");
    let drops_branch = line.is_a_spelling_of(DROPPING_A_BRANCH) && !deletes_only_merged_branches(command);
    let drops_work = drops_branch || is_any_of(&line, DROPPERS) || overwrites_unmerged_branch(command, &line);
    let run_by_name = command.words.split_first().filter(|(program, _)| RUNNERS.contains(&program.as_str()));
    let publishes = is_any_of(&line, PUBLISHERS)
        || run_by_name.is_some_and(|(_, words)| is_any_of(&CommandLine::new(words), PUBLISHERS));
    let verdicts = [
        (forces, &FORCE_PUSH),
        (publishes, &PUBLISHING),
        (drops_work, &DROPPING),
        (sets_hooks() || line.is_a_spelling_of(SETTING_A_COMMAND), &LOADING),
    ];
    verdicts.into_iter().find_map(|(holds, rule)| holds.then_some(rule))
}

impl Resolver {
    /// Notes in `inquiry` what the defaults have against a command of which no rule of the user's speaks.
    pub(crate) fn judge_command_by_default(&self, command: &Simple, subject: &Subject, inquiry: &mut Inquiry<'_>) {
        let rule = self.defaults.as_ref().and_then(|_| rule_against(command));
        inquiry.findings.extend(rule.map(|rule| rule.asks(subject.clone())));
    }

    /// Has `rule` ask about the command with these words, unless one of the user's speaks of it.
    pub(super) fn ask_about_command(&self, rule: &DefaultRule, words: &[String], inquiry: &mut Inquiry<'_>) {
        let typed = [words.join(" ")];
        if let Said::Nothing = self.judge_command(&typed, words, &mut Inquiry::new(inquiry.source)).said {
            inquiry.findings.push(rule.asks(Subject::new(Surface::Shell, &typed)));
        }
    }
}
