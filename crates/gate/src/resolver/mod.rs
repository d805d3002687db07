//! The resolver: it puts each intent to the user's rules, the built-in ones and the mode.

mod aliases;
mod below;
mod built_in;
mod commands;
mod defaults;
mod denied;
mod git;
mod listing;
mod look;
mod notes;
mod racy;
mod reached;
mod survey;
mod tracked;
mod unwrap;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use soulfs_rules::{Pattern, Rule, Rules, Source, Surface, Text, Verdict};
use soulfs_vfs::{Mode, Operation, Result};

use self::aliases::Aliases;
use self::built_in::BuiltIn;
pub use self::built_in::{KNOWN_FOLDERS, PRIVATE_FOLDERS, PROJECT_CHOICES};
use self::defaults::Defaults;
pub(crate) use self::defaults::lifted_by;
pub use self::denied::{PathDenial, denied_paths};
pub use self::racy::settle_index;
pub(crate) use self::reached::{effects_of, removals_of};
pub use self::tracked::{StagedVersions, git_folder, tracked_names};
pub use self::unwrap::AccessPath;
use crate::finding::{Finding, Subject};
use crate::intent::{Access, AccessIntent, Reach};
use crate::place::{Folder, NOTES, Project};
use crate::policy::{Anchors, Confine, PolicyFile, USER_POLICY};
use crate::shell::OwnRows;
use crate::state::{Settings, mode_name};
use crate::surroundings::{NoteNames, Surroundings};

pub(crate) struct Resolver {
    pub(crate) project: Project,
    /// The folder of the outermost project that it is nested in, or else its own.
    outermost: String,
    pub(crate) user_home: Option<Folder>,
    pub(crate) default: Option<Rule>,
    pub(crate) own_rows: Option<OwnRows>,
    pub(crate) soul: Option<String>,
    /// The user's, and a trusted project's.
    rules: Rules,
    /// These never take the default's place, or an `ask` among them would loosen `default = "deny"`.
    untrusted: Rules,
    built_in: BuiltIn,
    /// `None` where they do not hold.
    defaults: Option<Defaults>,
    confine: Confine,
    aliases: Aliases,
    settings: Settings,
    note_names: Option<Arc<dyn NoteNames>>,
}

/// What lasts through one call.
#[derive(Default)]
pub(crate) struct Inquiry<'a> {
    pub(crate) source: Source<'a>,
    pub(crate) findings: Vec<Finding>,
    entries_seen: Option<Arc<AtomicUsize>>,
}

impl<'a> Inquiry<'a> {
    pub(crate) fn new(source: Source<'a>) -> Self {
        Self { source, ..Self::default() }
    }
}

/// How the name of an MCP tool starts if the harness leaves out its server's, as Cursor does.
const OF_UNNAMED_SERVER: &str = "MCP:";

/// What is left to the gate once every objection to an intent has been noted.
pub(crate) struct Judged {
    pub(crate) subject: Subject,
    pub(crate) said: Said,
    pub(crate) is_outside: bool,
}

pub(crate) enum Said {
    /// No rule of the user's matches.
    Nothing,
    /// One asks or denies, and that has been noted.
    No,
    /// One allows or passes. The gate decides whether that counts.
    Yes(Box<Finding>),
}

impl Resolver {
    pub(crate) fn open(around: &Surroundings, cwd: &Path) -> Result<Self> {
        let settings = if around.skip_policy { Settings::default() } else { Settings::read(&around.home)? };
        let project = aliases::as_saved(Project::around(cwd), &settings);
        let anchors = Anchors::new(&project).with_attached(&around.attached);
        let read = |file: PathBuf| if around.skip_policy { Ok(None) } else { PolicyFile::read(&file, &anchors) };
        let user = read(around.home.join(USER_POLICY))?;
        let (mut default, mut rules, mut switches) =
            user.map(|file| (file.default, file.rules, file.switches)).unwrap_or_default();
        let mut untrusted = Vec::new();
        let own_file = read(project.policy_file())?;
        // Going into a nested repository, or making one, must not shed the rules of the project around it.
        let (mut outer, mut outermost) = (project.enclosing(), project.root().to_owned());
        while let Some(project) = outer {
            project.root().clone_into(&mut outermost);
            let anchors = Anchors::new(&project).with_attached(&around.attached);
            for file in [around.home.join(USER_POLICY), project.policy_file()] {
                let rules = PolicyFile::read(&file, &anchors)?.into_iter().flat_map(|it| it.rules);
                untrusted.extend(rules.filter(|it| it.verdict >= Verdict::Ask && it.surfaces != [Surface::Outside]));
            }
            outer = project.enclosing();
        }
        match own_file {
            Some(file) if settings.trusts(&project, &file) => {
                default = file.default.or(default);
                switches = file.switches.or(switches);
                rules.extend(file.rules);
            }
            Some(file) => {
                switches = switches.or(file.switches.tightening());
                untrusted.extend(file.rules.into_iter().filter(|it| it.verdict >= Verdict::Ask));
            }
            None => {}
        }
        let has_defaults = around.has_home && !around.skip_policy && switches.defaults != Some(false);
        Ok(Self {
            defaults: has_defaults.then(|| Defaults::new(anchors.user_home.clone())),
            confine: switches.confine.unwrap_or_default(),
            built_in: BuiltIn::new(around, &project, &anchors),
            aliases: Aliases::new(around, &project, anchors.user_home.as_ref(), &settings),
            project,
            outermost,
            user_home: anchors.user_home,
            default,
            own_rows: around.own_rows,
            soul: around.soul.clone(),
            rules: Rules(rules),
            untrusted: Rules(untrusted),
            settings,
            note_names: around.note_names.clone(),
        })
    }

    pub(crate) fn mode(&self) -> Mode {
        self.settings.mode(&self.project)
    }

    /// Whether `folder` is certainly in this project, and in none that is nested in it.
    pub(crate) fn is_in_project(&self, folder: &str) -> bool {
        let folder = Path::new(folder);
        folder.is_dir() && Project::around(folder).root() == self.project.root()
    }

    /// Whether the project has a policy file of its own.
    pub(crate) fn has_project_rules(&self) -> bool {
        self.project.policy_file().exists()
    }

    pub(crate) fn speaks_on(&self, surface: Surface, source: Source<'_>) -> bool {
        [&self.rules, &self.untrusted].iter().any(|rules| rules.on(surface, source).next().is_some())
    }

    /// Notes in `inquiry` whatever asks about the tool or denies it.
    pub(crate) fn judge_tool(&self, name: &str, inquiry: &mut Inquiry<'_>) -> Said {
        let source = inquiry.source;
        let subject = Subject::of_tool(name);
        if let Some(tool) = name.strip_prefix(OF_UNNAMED_SERVER) {
            self.judge_for_each_server(tool, &subject, inquiry);
        }
        self.consult(|rules| rules.judge(Surface::Tool, &[Text::new(name)], source), |_| subject.clone(), inquiry)
    }

    /// Asks the user's rules, trusted or not, and notes in `inquiry` what they object. `deciding` picks the rule that
    /// decides among one set of them, and `subject_of` says what that rule has judged.
    fn consult<'r>(
        &'r self,
        deciding: impl Fn(&'r Rules) -> Option<&'r Rule>,
        subject_of: impl Fn(&Rule) -> Subject,
        inquiry: &mut Inquiry<'_>,
    ) -> Said {
        inquiry.findings.extend(deciding(&self.untrusted).map(|rule| Finding::by(rule, subject_of(rule))));
        match deciding(&self.rules).map(|rule| Finding::by(rule, subject_of(rule))) {
            None => Said::Nothing,
            Some(finding) if finding.verdict < Verdict::Ask => Said::Yes(Box::new(finding)),
            Some(finding) => {
                inquiry.findings.push(finding);
                Said::No
            }
        }
    }

    /// Notes each rule that would stop `tool` if it were of the MCP server which that rule names.
    fn judge_for_each_server(&self, tool: &str, subject: &Subject, inquiry: &mut Inquiry<'_>) {
        let source = inquiry.source;
        let rules = [&self.rules, &self.untrusted].into_iter().flat_map(|rules| rules.on(Surface::Tool, source));
        for rule in rules.filter(|rule| rule.verdict >= Verdict::Ask) {
            for written in rule.patterns.iter().filter_map(Pattern::as_wildcard) {
                let Some(named) = written.strip_prefix("mcp__") else { continue };
                let (server, tools) = named.split_once("__").unwrap_or((named, "*"));
                if rule.matches(&Text::new(&format!("mcp__{server}__{tool}"))) {
                    // A rule for a whole server would otherwise deny the tools of every other one too.
                    let verdict = if tools == "*" { Verdict::Ask } else { rule.verdict };
                    inquiry.findings.push(Finding { verdict, ..Finding::by(rule, subject.clone()) });
                }
            }
        }
    }

    /// Each way in which rules may name `path`. The last is where it really is.
    fn spellings(&self, path: AccessPath) -> Vec<String> {
        let mut values = path.into_spellings();
        self.aliases.add_to(&mut values);
        values
    }

    /// Notes in `inquiry` whatever asks about the intent or denies it.
    pub(crate) fn judge(
        &self,
        AccessIntent { path, access, ref reach }: AccessIntent,
        inquiry: &mut Inquiry<'_>,
    ) -> Judged {
        let values = self.spellings(path);
        let (source, real) = (inquiry.source, values.last().map_or("", String::as_str));
        let surface = access.surface();
        let texts: Vec<_> = values.iter().map(|value| Text::new(value)).collect();
        let shown_access = if access == Access::Name { Access::Look } else { access };
        let subject = || Subject::of_path(surface, &values, shown_access, reach);
        // Such a finding does not name the note, so its owner could not tell what a pattern would let through.
        if let Some(mut finding) = self.notes_behind(&values, access, reach, source) {
            finding.may_reach_denied = true;
            finding.subject.is_recursive = true;
            inquiry.findings.push(finding);
        }
        if !access.is_change() && texts.iter().all(|text| self.built_in.bundles.matches(text)) {
            let said = Said::Yes(Box::new(Finding::by(&self.built_in.bundles, subject())));
            return Judged { subject: subject(), said, is_outside: false };
        }
        let is_there = access != Access::Mention || Path::new(real).exists();
        let is_outside = is_there && !real.starts_with(NOTES) && !self.project.0.holds(real);
        let surfaces: &[Surface] = match access {
            Access::Mention => &[Surface::Read, Surface::Write],
            _ => &[surface],
        };
        let surfaces = || surfaces.iter().copied().chain(is_outside.then_some(Surface::Outside));
        // Something unknown may not touch what it names, so only a denial counts, or a question about reading a file.
        let counts = |on: Surface, rule: &Rule| match (access, rule.verdict) {
            (Access::Look | Access::Name, Verdict::Ask) => false,
            (Access::Name, Verdict::Deny) => on == Surface::Outside || rule.is_built_in,
            (Access::Mention, Verdict::Ask) => is_there && (on != Surface::Write || rule.is_built_in),
            _ => true,
        };
        let judge = |rules| {
            let spoken =
                surfaces().filter_map(|on| Rules::judge(rules, on, &texts, source).filter(|it| counts(on, it)));
            spoken.max_by_key(|rule| rule.verdict)
        };
        let guarded = (access.is_change() || access == Access::Mention).then(|| &*self.built_in.guarded);
        let own = [Some(&self.built_in.searched), guarded, Some(&self.built_in.named)].into_iter().flatten();
        // What is only mentioned may be read or changed, and the rule says which of the two it is about.
        let subject_of = |rule: &Rule| {
            let is_about_changes = rule.surfaces == [Surface::Write];
            Subject { surface: if is_about_changes { Surface::Write } else { surface }, ..subject() }
        };
        inquiry.findings.extend(own.filter_map(judge).map(|rule| Finding::by(rule, subject_of(rule))));
        let mut said = Said::Nothing;
        if access != Access::Near {
            said = self.consult(judge, subject_of, inquiry);
            self.judge_mode(&values, access, reach, inquiry);
            self.judge_loading(&values, access, reach, inquiry);
        }
        if *reach != Reach::Itself {
            self.judge_below(&subject(), access, reach, inquiry);
        }
        Judged { subject: subject(), said, is_outside }
    }

    /// A change obeys the mode of the caller's project, and of the one that it lands in.
    fn judge_mode(&self, values: &[String], access: Access, reach: &Reach, inquiry: &mut Inquiry<'_>) {
        let operation = match access {
            Access::Mkdir => Operation::Mkdir,
            Access::Write | Access::Remove => Operation::Write,
            _ => return,
        };
        for (value, mode) in values.iter().flat_map(|it| [(it, self.mode()), (it, self.settings.mode_at(it))]) {
            let (verdict, why) = match mode.verdict(operation, value, "") {
                soulfs_vfs::Verdict::Allow => continue,
                soulfs_vfs::Verdict::Deny(why) => (Verdict::Deny, why),
                _ => (Verdict::Ask, "in ask mode every change does".to_owned()),
            };
            let finding = Finding::built_in(
                verdict,
                &format!("{} mode", mode_name(mode)),
                why,
                Subject::of_path(Surface::Write, values, access, reach),
            );
            if inquiry.findings.last() != Some(&finding) {
                inquiry.findings.push(finding);
            }
        }
    }
}
