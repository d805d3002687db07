//! The defaults against a command as such. Each is written as a `[shell]` rule is, and holds in every spelling.

use std::process::Command;

use soulfs_rules::Surface;

use super::{DOWNLOAD, DROPPING, DefaultRule, FORCE_PUSH, LOADING, PUBLISHING};
use crate::finding::Subject;
use crate::place::UNKNOWN_PART;
use crate::resolver::git::output_of;
use crate::resolver::{Inquiry, Resolver, Said};
use crate::shell::{CommandLine, Simple};

const FORCING: &str = "git push --force *, git push --force-with-lease *, git push --delete *, git push --prune *";
const PUBLISHERS: &str = "npm publish *, npm unpublish *, pnpm publish *, yarn publish *, yarn npm publish *, \
    yarn workspace * publish *, bun publish *, lerna publish *, changeset publish *, deno publish *, jsr publish *, \
    vsce publish *, ovsx publish *, semantic-release *, cargo publish *, cargo yank *, cargo release * --execute *, \
    twine upload *, python* -m twine upload *, python* setup.py * upload *, uv publish *, poetry publish *, \
    flit publish *, hatch publish *, pdm publish *, rye publish *, maturin publish *, maturin upload *, gem push *, \
    gem yank *, pod trunk push *, mix hex.publish *, dart pub publish *, flutter pub publish *, nuget push *, \
    dotnet nuget push *, mvn * deploy *, mvnw * deploy *, gradle * publish *, gradlew * publish *, goreleaser release *, \
    docker push *, docker image push *, docker compose push *, docker build --push *, docker buildx build --push *, \
    podman push *, helm push *, gh release create *, gh release upload *, gh release delete *, glab release create *";
const DROPPERS: &str = "git stash drop *, git stash clear *, git update-ref -d *";
const DROPPING_A_BRANCH: &str = "git branch --delete --force *";
const SETTING_HOOKS: &str = "git config * core.hooksPath *";
const PRINTING_LOGINS: &str = "gh auth token *, gh auth status --show-token *, gh auth status -t *, \
    git credential fill *, aws configure export-credentials *, aws configure get *secret* *, aws configure get *token* *, \
    aws ecr get-login-password *, aws sts get-session-token *, gcloud auth * print-access-token *, \
    gcloud auth * print-identity-token *, az account get-access-token *, kubectl config view --raw *, \
    npm config get *authToken *, security find-generic-password -w *, security find-internet-password -w *, \
    gpg --export-secret-keys *, heroku auth:token *";
/// With one of these a command changes nothing.
const REHEARSING: [&str; 5] = ["--dry-run", "--dry-run=true", "--help", "-h", "--snapshot"];

fn is_any_of(line: &CommandLine<'_>, rules: &str) -> bool {
    rules.split(", ").any(|rule| line.is_a_spelling_of(rule))
}

/// Whether the command with these words prints a login that it keeps.
pub(crate) fn prints_a_login(words: &[String]) -> bool {
    is_any_of(&CommandLine::new(words), PRINTING_LOGINS)
}

/// Whether git is sure that each commit of the branches that `command` deletes is on another branch.
fn deletes_only_merged_branches(command: &Simple) -> bool {
    let args = command.words.iter().skip_while(|word| *word != "branch").skip(1);
    let branches: Vec<_> = args.filter(|word| !word.starts_with('-')).collect();
    // After `git -C DIR` these are another repository's.
    let is_here = command.words.get(1).is_some_and(|word| word == "branch");
    if !is_here || branches.is_empty() || branches.iter().any(|name| name.contains(UNKNOWN_PART)) {
        return false;
    }
    let mut git = Command::new("git");
    git.arg("-C").arg(&command.folder).args(["rev-list", "--max-count=1"]);
    git.args(branches.iter().map(|name| format!("refs/heads/{name}"))).arg("--not");
    git.args(branches.iter().map(|name| format!("--exclude={name}"))).args(["--branches", "--"]);
    git.env("GIT_ALLOW_PROTOCOL", "").env("GIT_NO_LAZY_FETCH", "1");
    output_of(git).is_ok_and(|unmerged| unmerged.is_empty())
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
    let forces = is_any_of(&line, FORCING) && !line.is_a_spelling_of("git push --dry-run *");
    let drops_branch = line.is_a_spelling_of(DROPPING_A_BRANCH) && !deletes_only_merged_branches(command);
    let verdicts = [
        (forces, &FORCE_PUSH),
        (is_any_of(&line, PUBLISHERS), &PUBLISHING),
        (drops_branch || is_any_of(&line, DROPPERS), &DROPPING),
        (sets_hooks(), &LOADING),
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
