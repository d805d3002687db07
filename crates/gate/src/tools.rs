//! The gate for a harness's tools: from a call's actions to findings.

use std::path::Path;

use soulfs_harness::{Harness, Sought};
use soulfs_rules::{Source, Surface, Verdict, alternatives, split_fixed};
use soulfs_vfs::{Mode, Result};

use crate::call::located;
use crate::effects::{EffectKind, Effects};
use crate::finding::{Finding, Subject, clip};
use crate::intent::{Access, AccessIntent, Filter, Reach};
use crate::place::{NOTES, join};
use crate::plan::{Aim, FilePlan};
use crate::resolver::{AccessPath, Inquiry, Judged, Resolver, Said, effects_of, removals_of};
use crate::shell::{self, SeenAs, SideEffect, Simple};
use crate::state::mode_name;
use crate::{Action, Call, patch};

/// The paths that an argument of something unknown could name. Prose and URLs name none.
pub(crate) fn mentioned_paths<'a>(text: &'a str, cwd: &str) -> impl Iterator<Item = &'a str> {
    let value = text.split_once('=').map(|(_, value)| value);
    let forms = [Some(text), value].into_iter().flatten().flat_map(|it| [it, it.trim_start_matches(['@', '<'])]);
    let forms = forms.map(|it| it.strip_prefix("file://").or(it.strip_prefix("file:")).unwrap_or(it));
    // As in a container's `HOST:INSIDE`.
    let forms =
        forms.flat_map(|it| [Some(it), it.split_once(":/").map(|it| it.0).filter(|it| it.contains('/'))]).flatten();
    let is_path = |it: &&str| {
        let is_prose = it.contains(char::is_whitespace) && !it.starts_with('/') && !Path::new(&join(cwd, it)).exists();
        !it.is_empty()
            && it.len() < 4096
            && !it.contains('\n')
            && !is_prose
            && (it.starts_with(NOTES) || !it.contains("://"))
    };
    let mut paths: Vec<_> = forms.filter(is_path).collect();
    paths.dedup();
    paths.into_iter()
}

/// Globs for the paths that a tool's `glob` could match, since some tools try it at any depth. None if it is not understood.
fn at_any_depth(glob: &str) -> Vec<String> {
    let is_extended = glob.starts_with('!') || glob.contains('(') || glob.contains("..");
    let has_dot = glob.split('/').any(|name| name == ".");
    if is_extended || has_dot {
        return Vec::new();
    }
    alternatives(glob).unwrap_or_default().iter().map(|glob| format!("**/{glob}")).collect()
}

/// All that the rules say of a call that is made in `cwd`, and unless they deny it, what it would do to files.
pub(crate) fn hear(resolver: &Resolver, cwd: &str, call: &Call) -> Result<(Vec<Finding>, Option<Effects>)> {
    let inquiry = Inquiry::new(Source { tool: &call.tool, harness: call.harness.as_deref().unwrap_or_default() });
    let (plan, commands) = Default::default();
    let mut hearing = Hearing { resolver, cwd, call, inquiry, has_tool_rule: false, plan, commands };
    let tool = Subject::of_tool(&call.tool);
    if !call.tool.is_empty() {
        let said = resolver.judge_tool(&call.tool, &mut hearing.inquiry);
        hearing.has_tool_rule = hearing.take(said);
    }
    let mut is_judged = false;
    for action in &call.actions {
        is_judged |= hearing.action(action, &tool)?;
    }
    if !is_judged {
        hearing.fall_back(&tool);
        // Another server's tool, or an unknown one that is given a path, may do anything.
        if call.tool.to_ascii_lowercase().starts_with("mcp") || !call.actions.is_empty() {
            hearing.plan.writes_from.push(cwd.to_owned());
        }
    }
    let Hearing { mut inquiry, plan, commands, .. } = hearing;
    if inquiry.findings.iter().any(|finding| finding.verdict == Verdict::Deny) {
        return Ok((inquiry.findings, None));
    }
    let removed = removals_of(&plan);
    let effects = effects_of(plan);
    resolver.judge_destruction(&effects, &removed, &mut inquiry);
    let Inquiry { mut findings, source, .. } = inquiry;
    findings.retain(|finding| !resolver.is_lifted_by_command(finding, &commands, source));
    Ok((findings, Some(effects)))
}

/// One call of a harness's tool, while it is being judged.
struct Hearing<'a> {
    resolver: &'a Resolver,
    cwd: &'a str,
    call: &'a Call,
    inquiry: Inquiry<'a>,
    /// A rule about the tool takes the default's place.
    has_tool_rule: bool,
    plan: FilePlan,
    /// Those of its script.
    commands: Vec<Simple>,
}

impl Hearing<'_> {
    /// Counts what a rule allows or passes. Gives whether any rule spoke.
    fn take(&mut self, said: Said) -> bool {
        match said {
            Said::Nothing => return false,
            Said::No => {}
            Said::Yes(finding) => self.inquiry.findings.push(*finding),
        }
        true
    }

    /// Applies the policy's default to something that no rule matches.
    fn fall_back(&mut self, subject: &Subject) {
        self.inquiry.findings.extend(match &self.resolver.default {
            _ if self.has_tool_rule => None,
            Some(default) => Some(Finding::by(default, subject.clone())),
            None => Some(Finding::pass("no rule matches", subject.clone())),
        });
    }

    /// A note's id as it is, and any other path from the root.
    fn absolute(&self, typed: &str) -> String {
        if typed.starts_with(NOTES) { typed.to_owned() } else { located(self.cwd, typed) }
    }

    /// Notes only the objections to a path.
    fn judge(&mut self, typed: &str, access: Access, reach: Reach) -> Judged {
        self.resolver.judge(AccessIntent::new(&self.absolute(typed), access, reach), &mut self.inquiry)
    }

    /// A path that the call is about, so that its rule, or else the default, counts.
    fn path(&mut self, typed: &str, access: Access, reach: Reach) {
        if typed == "/dev/null" {
            return self
                .inquiry
                .findings
                .push(Finding::pass("it is no file", Subject::new(Surface::Write, &[typed.to_owned()])));
        }
        let Judged { subject, said, .. } = self.judge(typed, access, reach);
        if !self.take(said) {
            self.fall_back(&subject);
        }
    }

    /// Notes whether the agent would be shown a credential there.
    fn showing(&mut self, typed: &str, reach: &Reach, sought: &Sought) {
        self.resolver.judge_showing(AccessPath::new(&self.absolute(typed)), reach, sought, &mut self.inquiry);
    }

    /// Judges one action. Gives whether the default has been applied to it wherever that is due.
    fn action(&mut self, action: &Action, tool: &Subject) -> Result<bool> {
        match action {
            Action::Read(path) => {
                self.plan.add(self.absolute(path), Aim::File(EffectKind::Shows));
                self.path(path, Access::Read, Reach::Itself);
                self.showing(path, &Reach::Itself, &Sought::Everything);
            }
            Action::Write(path) => {
                self.plan.add(self.absolute(path), Aim::File(EffectKind::Replaces));
                self.path(path, Access::Write, Reach::Itself);
            }
            // Leave to read a file is no leave to change it, so the read only tightens.
            Action::Edit(path) => {
                self.plan.add(self.absolute(path), Aim::File(EffectKind::Edits));
                self.path(path, Access::Write, Reach::Itself);
                self.judge(path, Access::Read, Reach::Itself);
                // Its answer has the lines around the change.
                self.showing(path, &Reach::Itself, &Sought::Everything);
            }
            Action::Glob { folder, pattern } => {
                for glob in alternatives(pattern).unwrap_or_else(|_| vec![pattern.clone()]) {
                    let (fixed, rest) = split_fixed(&glob);
                    let start = if fixed.starts_with('~') { fixed } else { join(&self.absolute(folder), &fixed) };
                    let names = Filter { only_paths: at_any_depth(rest), ..Filter::default() };
                    let reach = if rest.is_empty() { Reach::Itself } else { Reach::Names(Box::new(names)) };
                    self.path(&start, Access::Read, reach);
                }
            }
            Action::Search { path, only, kind } => {
                let filter = Filter {
                    globs: only.iter().cloned().collect(),
                    only_paths: only.iter().filter(|glob| glob.contains('/')).flat_map(|it| at_any_depth(it)).collect(),
                    types: kind.iter().cloned().collect(),
                    skips_ignored: true,
                    ..Filter::default()
                };
                let reach = Reach::Files(Box::new(filter));
                self.path(path, Access::Read, reach.clone());
                self.showing(path, &reach, &self.call.sought);
            }
            Action::Patch(patch) => match patch::files(patch) {
                Some(files) => files.into_iter().for_each(|(path, access, kind)| self.patched(path, access, kind)),
                None => self.inquiry.findings.push(Finding::built_in(
                    Verdict::Ask,
                    "unparsed",
                    "its patch names no file",
                    tool.clone(),
                )),
            },
            Action::Shell { command, folder } => self.script(command, folder.as_deref())?,
            Action::Mention(text) => {
                for path in mentioned_paths(text, self.cwd) {
                    self.judge(path, Access::Mention, Reach::Itself);
                    // Another server's tool that is given a file most likely reads it for the agent.
                    if Path::new(&self.absolute(path)).is_file() {
                        self.showing(path, &Reach::Itself, &Sought::Everything);
                    }
                }
                return Ok(false);
            }
            Action::OwnServer { only_notes } => {
                let why = "soulfs's server applies the policy itself";
                self.inquiry.findings.extend(match only_notes {
                    _ if self.has_tool_rule => None,
                    true => Some(Finding::built_in(Verdict::Allow, "own server", why, tool.clone())),
                    false => Some(Finding::pass(why, tool.clone())),
                });
            }
        }
        Ok(true)
    }

    /// One thing that a patch does to a file.
    fn patched(&mut self, path: &str, access: Access, kind: EffectKind) {
        let aim = if access == Access::Remove { Aim::Entry(kind) } else { Aim::File(kind) };
        self.plan.add(self.absolute(path), aim);
        match access {
            Access::Read => drop(self.judge(path, access, Reach::Itself)),
            _ => self.path(path, access, Reach::Itself),
        }
    }

    fn script(&mut self, source: &str, folder: Option<&str>) -> Result<()> {
        let cwd = folder.map_or_else(|| self.cwd.to_owned(), |folder| self.absolute(folder));
        let is_known = self.call.harness.as_deref().and_then(Harness::named).is_some() && !self.call.passes_for_owner;
        let mut script = shell::analyse(
            source,
            &shell::Start {
                cwd: cwd.clone(),
                user_home: self.resolver.user_home.as_ref().map(|home| home.named.clone()),
                own_rows: self.resolver.own_rows,
                shows_agent: is_known && cwd == self.cwd,
                soul: self.resolver.soul.clone().filter(|_| is_known),
            },
        )?;
        self.plan.absorb(script.take_plan(&cwd));
        let whole = Subject::new(Surface::Shell, &[source.to_owned()]);
        if let Some(why) = script.unparsed {
            let why = format!("it cannot be parsed ({})", clip(&why));
            self.inquiry.findings.push(Finding::built_in(Verdict::Ask, "unparsed", why, whole.clone()));
            // Even if nothing could be made of it, a denial of how it starts must still hold.
            self.resolver.judge_command(&whole.values, &[], &mut self.inquiry);
        }
        if script.commands.is_empty() {
            self.fall_back(&whole);
        }
        script.commands.iter().for_each(|command| self.command(command));
        self.commands.append(&mut script.commands);
        let start = folder.map(|_| AccessIntent::new(&cwd, Access::Read, Reach::Itself));
        for intent in start.into_iter().chain(script.paths) {
            self.script_path(intent);
        }
        script.side_effects.iter().for_each(|effect| self.side_effect(effect));
        if self.inquiry.findings.iter().all(|finding| finding.verdict < Verdict::Deny) {
            script.hazards.iter().for_each(|hazard| self.resolver.judge_hazard(hazard, &mut self.inquiry));
        }
        let certain = self.inquiry.findings.len();
        script.suspected.into_iter().for_each(|intent| drop(self.resolver.judge(intent, &mut self.inquiry)));
        // The id may be only read, or a link in a note's text.
        for finding in &mut self.inquiry.findings[certain..] {
            let more = finding.why.take().map(|why| format!("; {why}")).unwrap_or_default();
            finding.why = Some(format!("the script names it, and changes notes that cannot be worked out{more}"));
            finding.verdict = Verdict::Ask;
        }
        Ok(())
    }

    /// A path's rule only tightens a script. Gives what was judged if no rule spoke.
    fn script_path(&mut self, intent: AccessIntent) -> Option<Subject> {
        let Judged { subject, said, is_outside } = self.resolver.judge(intent, &mut self.inquiry);
        match said {
            Said::Yes(finding) if finding.verdict == Verdict::Pass => self.inquiry.findings.push(*finding),
            Said::Nothing => {
                if is_outside {
                    self.inquiry.findings.push(Finding::pass("it is outside the project", subject.clone()));
                }
                return Some(subject);
            }
            Said::Yes(_) | Said::No => {}
        }
        None
    }

    /// Unless a rule was written for it, a change on the side gets the default, as it would from a file tool.
    fn side_effect(&mut self, effect: &SideEffect) {
        let is_covered = self.resolver.has_rule_for(effect, self.inquiry.source);
        if effect.changes().len() == 0 && !is_covered {
            self.fall_back(&Subject::new(Surface::Shell, std::slice::from_ref(&effect.command)));
        }
        for change in effect.changes() {
            if let Some(unmatched) = self.script_path(change).filter(|_| !is_covered) {
                self.fall_back(&unmatched);
            }
        }
    }

    fn command(&mut self, command: &Simple) {
        let Simple { forms, words, folder, stem, soulfs_as, .. } = command;
        let Simple { is_opaque, is_read_only, loads_identity, is_owners, .. } = *command;
        // Run elsewhere, it would not find this project's rules, so it counts as a read of all notes.
        if loads_identity && self.resolver.has_project_rules() && !self.resolver.is_in_project(folder) {
            self.judge(NOTES, Access::Read, Reach::Files(Box::default()));
        }
        let start = self.inquiry.findings.len();
        let Judged { subject, said, .. } = self.resolver.judge_command(forms, words, &mut self.inquiry);
        let is_refused = matches!(said, Said::No);
        if let Said::Nothing = said {
            self.resolver.judge_command_by_default(command, &subject, &mut self.inquiry);
        }
        if !self.take(said) || (is_opaque && !is_refused) {
            self.fall_back(&subject);
        }
        let (findings, mode) = (&mut self.inquiry.findings, self.resolver.mode());
        if is_opaque {
            findings.push(Finding::pass("its name or its paths cannot be worked out", subject.clone()));
        }
        if is_owners {
            findings.push(Finding::built_in(Verdict::Ask, "owner's command", "it is for the owner", subject.clone()));
        }
        let passes_for_another = soulfs_as.as_ref().is_some_and(|SeenAs { is_disguised, actors }| {
            self.call.passes_for_owner || *is_disguised || !actors.iter().all(|actor| self.call.is_by(actor))
        });
        if passes_for_another {
            let why = "soulfs would take this agent for someone else";
            findings.push(Finding::built_in(Verdict::Ask, "another's name", why, subject.clone()));
        }
        if mode != Mode::Agent && !is_read_only {
            let name = format!("{} mode", mode_name(mode));
            findings.push(Finding::built_in(Verdict::Ask, &name, "it is not known to be read-only", subject));
        }
        for finding in &mut findings[start..] {
            finding.subject.stem.clone_from(stem);
            finding.subject.is_elsewhere = finding.verdict == Verdict::Ask && !self.resolver.is_in_project(folder);
        }
    }
}
