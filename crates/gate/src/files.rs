//! The gate for soulfs's own file tools: the policy of a namespace, asked file by file.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::{Duration, Instant, SystemTime};

use soulfs_harness::Sought;
use soulfs_rules::{Source, Surface, Verdict};
use soulfs_vfs::{self as vfs, Caller, Detail, Error, ErrorCode, Operation, Policy, Result, locked};

use crate::finding::{self, Finding};
use crate::intent::{Access, AccessIntent, Reach};
use crate::place::{Folder, NOTES};
use crate::policy::USER_POLICY;
use crate::resolver::{AccessPath, Inquiry, Judged, Resolver, Said};
use crate::state::{Approvals, Log, Question, STATE_FOLDER, Scope, StoredQuestions, Waiver};
use crate::{Call, Decision, Objection, Surroundings};

/// Where vaults are mounted.
const VAULTS: &str = "/soul/";
/// Links in patterns, and a project's bounds, can change with no watched file changing.
const MAX_AGE: Duration = Duration::from_secs(2);
/// Two changes this close together can leave a file with one time stamp.
const CLOCK_TICK: Duration = Duration::from_millis(20);
/// How many objections of one call are kept, to word its question.
const MAX_OBJECTIONS: usize = 1000;

type ReadSurroundings = Box<dyn Fn() -> Result<Surroundings> + Send + Sync>;

/// The policy for a namespace. Its clones share one state, and serve one call at a time.
#[derive(Clone)]
pub struct FilePolicy(Arc<SharedPolicy>);

struct SharedPolicy {
    surroundings: ReadSurroundings,
    state: RwLock<PolicyState>,
    noted: Mutex<Noted>,
}

#[derive(Default)]
struct PolicyState {
    /// The first one's project is the project; the others' policies hold within them.
    folders: Vec<PathBuf>,
    loaded: Option<LoadedPolicy>,
    /// A call has looked for changes as it began.
    is_in_call: bool,
    tool: String,
    harness: String,
    has_tool_rule: bool,
    waiver: Waiver,
}

struct LoadedPolicy {
    home: PathBuf,
    resolvers: Vec<Resolver>,
    answers: StoredQuestions,
    /// Empty if a file had only just changed.
    stamps: Vec<(PathBuf, ChangeStamp)>,
    time: Instant,
}

#[derive(Default)]
struct Noted {
    objections: Vec<Finding>,
    /// An edit reads the file that it changes, which needs no allowance of its own.
    being_written: Vec<String>,
}

/// A file's inode and the time of its last change, if it is there.
type ChangeStamp = Option<(u64, SystemTime)>;

fn stamp(path: &Path) -> ChangeStamp {
    let meta = fs::metadata(path).ok()?;
    Some((meta.ino(), SystemTime::UNIX_EPOCH + Duration::new(meta.ctime().try_into().ok()?, meta.ctime_nsec() as u32)))
}

impl FilePolicy {
    /// `surroundings` is asked again whenever the home changes. Until [`refresh`](Self::refresh), everything is denied.
    pub fn new(surroundings: impl Fn() -> Result<Surroundings> + Send + Sync + 'static) -> Self {
        Self(Arc::new(SharedPolicy {
            surroundings: Box::new(surroundings),
            state: RwLock::default(),
            noted: Mutex::default(),
        }))
    }

    fn read(&self) -> RwLockReadGuard<'_, PolicyState> {
        self.0.state.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, PolicyState> {
        self.0.state.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// The absolute folders whose projects' policies hold. There must be one.
    pub fn set_folders(&self, folders: Vec<PathBuf>) {
        let mut state = self.write();
        (state.folders, state.loaded) = (folders, None);
    }

    /// Reads the policies, the mode and the approvals again, if any of them has changed.
    pub fn refresh(&self) -> Result<()> {
        let mut state = self.write();
        if state.is_in_call {
            return Ok(());
        }
        if !state.loaded.as_ref().is_some_and(LoadedPolicy::is_current) {
            // If it cannot be read again, the old one must not go on allowing.
            state.loaded = None;
            state.loaded = Some(self.load(&state.folders)?);
        }
        Ok(())
    }

    fn load(&self, folders: &[PathBuf]) -> Result<LoadedPolicy> {
        let (started, around) = (SystemTime::now(), (self.0.surroundings)()?);
        let mut resolvers: Vec<Resolver> = Vec::new();
        for folder in folders {
            let resolver = Resolver::open(&around, folder)?;
            if resolvers.iter().all(|other| other.project.root() != resolver.project.root()) {
                resolvers.push(resolver);
            }
        }
        let answers = Approvals::of(&around.home).read()?;
        // A file that comes or goes in the home changes the home, so only those that are there need watching.
        let in_home = ["record.toml", USER_POLICY, STATE_FOLDER].map(|name| around.home.join(name));
        let watched = in_home.into_iter().filter(|path| path.symlink_metadata().is_ok()).chain([around.home.clone()]);
        let watched = watched.chain(resolvers.iter().map(|it| it.project.policy_file()));
        let mut stamps: Vec<_> = watched.map(|path| (path.clone(), stamp(&path))).collect();
        if stamps.iter().any(|(_, stamp)| stamp.is_some_and(|(_, changed)| changed + CLOCK_TICK > started)) {
            stamps.clear();
        }
        Ok(LoadedPolicy { home: around.home, resolvers, answers, stamps, time: Instant::now() })
    }

    /// Does `work` as one call of a tool, whose name is also judged as `alias` if there is one.
    ///
    /// If it needs approval, the answer is the question, for [`queue`](Self::queue) or the client's prompt.
    /// `approved` is an earlier question about this call, to which the person has just said yes.
    pub fn call<T>(
        &self,
        call: &Call,
        alias: Option<&str>,
        approved: Option<&Question>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<std::result::Result<T, Box<Question>>> {
        let done = self.begin(call, alias, approved).and_then(|()| work());
        let (mut state, objections) = (self.write(), std::mem::take(&mut *locked(&self.0.noted)).objections);
        let waiver = std::mem::take(&mut state.waiver);
        (state.tool, state.has_tool_rule, state.is_in_call) = (String::new(), false, false);
        let Some(loaded) = state.loaded.as_ref().filter(|_| !objections.is_empty()) else { return done.map(Ok) };
        let with = |verdict| objections.iter().filter(|it| it.verdict == verdict).cloned().collect::<Vec<_>>();
        // These go on after a refusal, which is still worth logging. Any other call that goes on has only left files out of
        // a search or a listing.
        let goes_on = call.script.is_some() || call.tool == "read_multiple_files";
        match done.as_ref().err().map(Error::code) {
            Some(ErrorCode::ApprovalNeeded) if !with(Verdict::Ask).is_empty() => {
                return Ok(Err(Box::new(Question::new(
                    call,
                    loaded.project(),
                    loaded.project(),
                    &with(Verdict::Ask),
                    &waiver,
                ))));
            }
            _ if goes_on && let denials @ [_, ..] = &with(Verdict::Deny)[..] => {
                let decision = Decision { reason: finding::reasons(denials.iter()), ..finding::decision(denials) };
                Log::of(&loaded.home).decided(call, loaded.project(), &decision);
            }
            Some(ErrorCode::Denied) if let Some(last) = with(Verdict::Deny).pop() => {
                Log::of(&loaded.home).decided(call, loaded.project(), &finding::decision(&[last]));
            }
            _ => {}
        }
        done.map(Ok)
    }

    fn begin(&self, call: &Call, alias: Option<&str>, approved: Option<&Question>) -> Result<()> {
        self.write().is_in_call = false;
        self.refresh()?;
        *locked(&self.0.noted) = Noted::default();
        let state = &mut *self.write();
        state.is_in_call = true;
        let Some(loaded) = &state.loaded else { return Ok(()) };
        if loaded.answers != StoredQuestions::default() {
            state.waiver = Approvals::of(&loaded.home).claim_from(&loaded.answers, call, loaded.project())?;
        }
        approved.into_iter().for_each(|question| state.waiver.add_once(question));
        let harness = call.harness.as_deref().map(soulfs_harness::name_in_rules);
        (state.tool, state.harness) = (call.tool.clone(), harness.unwrap_or_default().to_owned());

        let mut inquiry = Inquiry::new(Source { tool: &call.tool, harness: &state.harness });
        if let Some(resolver) = loaded.resolvers.first().filter(|it| it.speaks_on(Surface::Tool, inquiry.source)) {
            for name in [call.tool.as_str()].into_iter().chain(alias) {
                state.has_tool_rule |= !matches!(resolver.judge_tool(name, &mut inquiry), Said::Nothing);
            }
        }
        self.refuse_for(inquiry.findings, &state.waiver)
    }

    /// Fails the call that is under way for `objection`, unless the owner has approved of that.
    pub fn hear(&self, objection: &Objection) -> Result<()> {
        self.refuse_for(vec![objection.finding(&Call::default())], &self.read().waiver)
    }

    fn refuse_for(&self, findings: Vec<Finding>, waiver: &Waiver) -> Result<()> {
        match self.conclude(findings, waiver) {
            vfs::Verdict::Deny(why) => {
                Err(Error::new(ErrorCode::Denied, why, "do the work another way, or ask the user"))
            }
            vfs::Verdict::Ask(why) => Err(Error::new(ErrorCode::ApprovalNeeded, why, "ask the user")),
            _ => Ok(()),
        }
    }

    /// Leaves a question for the owner, and gives the refusal that names it.
    pub fn queue(&self, call: &Call, question: Question) -> Error {
        let queued = self.home().and_then(|home| Ok((Approvals::of(&home).queue(question)?, Log::of(&home))));
        queued.map_or_else(
            |error| error.about("it needs approval, but the question cannot be saved"),
            |(question, log)| {
                log.asked(call, &question);
                Error::new(ErrorCode::ApprovalNeeded, &question.reason, question.next_step())
                    .with("approval", Detail::Text(question.id))
            },
        )
    }

    /// Logs an answer that the person gave through the client, and that is not kept: yes, or with `None` no.
    pub fn log_answer(&self, call: &Call, question: &Question, scope: Option<&Scope>) {
        if let Ok(log) = self.home().map(|home| Log::of(&home)) {
            log.asked(call, question);
            log.answered(question, scope, "the client's prompt");
        }
    }

    /// Whether a `deny` rule keeps the note `id` from the call that is under way. The default is no such rule.
    pub fn denies_note(&self, id: &str) -> bool {
        let state = self.read();
        let source = Source { tool: &state.tool, harness: &state.harness };
        state.loaded.as_ref().is_none_or(|it| it.resolvers.iter().take(1).any(|rules| rules.denies_note(id, source)))
    }

    /// The name by which rules know the harness of the call that is under way.
    pub fn harness(&self) -> String {
        self.read().harness.clone()
    }

    fn home(&self) -> Result<PathBuf> {
        (self.0.surroundings)().map(|around| around.home)
    }

    /// Applies the owner's answers to `findings`, keeps the objections that are left, and gives their verdict.
    fn conclude(&self, mut findings: Vec<Finding>, waiver: &Waiver) -> vfs::Verdict {
        findings.iter_mut().for_each(|finding| waiver.apply(finding));
        findings.retain(|finding| finding.verdict >= Verdict::Ask);
        let verdict = match finding::strictest(&findings) {
            None => return vfs::Verdict::Allow,
            Some(finding) if finding.verdict == Verdict::Deny => vfs::Verdict::Deny(finding.reason()),
            Some(finding) => vfs::Verdict::Ask(finding.reason()),
        };
        let objections = &mut locked(&self.0.noted).objections;
        // Past the bound, only a rule that has not spoken yet matters.
        findings.retain(|it| objections.len() < MAX_OBJECTIONS || objections.iter().all(|other| other.rule != it.rule));
        objections.extend(findings);
        verdict
    }
}

impl LoadedPolicy {
    fn is_current(&self) -> bool {
        !self.stamps.is_empty()
            && self.time.elapsed() < MAX_AGE
            && self.stamps.iter().all(|(path, was)| stamp(path) == *was)
    }

    fn project(&self) -> &str {
        self.resolvers.first().map_or("", |resolver| resolver.project.root())
    }
}

impl Policy for FilePolicy {
    fn check(&self, operation: Operation, path: &str, _: &Caller) -> vfs::Verdict {
        let state = self.read();
        let Some(loaded) = &state.loaded else { return vfs::Verdict::Deny("the policy could not be read".to_owned()) };
        let (access, reach) = match operation {
            Operation::Stat => (Access::Look, Reach::Itself),
            Operation::Read | Operation::List => (Access::Read, Reach::Itself),
            Operation::Mkdir => (Access::Mkdir, Reach::Itself),
            Operation::Chmod => (Access::Write, Reach::Itself),
            // Moving a folder above the home, or making a link there, would take the stores out from under the fence.
            Operation::Remove => (Access::Remove, Reach::Below),
            _ => (Access::Write, Reach::Below),
        };
        let name = || path.strip_prefix(VAULTS).map_or_else(|| path.to_owned(), |id| format!("{NOTES}{id}"));
        let mut inquiry = Inquiry::new(Source { tool: &state.tool, harness: &state.harness });
        let is_concerned =
            |(position, resolver): &(usize, &Resolver)| *position == 0 || Folder::holds(&resolver.project.0, path);
        for (_, resolver) in loaded.resolvers.iter().enumerate().filter(is_concerned) {
            let judge = |access, reach, inquiry: &mut Inquiry<'_>| {
                resolver.judge(AccessIntent { path: AccessPath::as_named(name()), access, reach }, inquiry)
            };
            let Judged { subject, said, .. } = judge(access, reach.clone(), &mut inquiry);
            if operation == Operation::Read {
                resolver.judge_showing(AccessPath::as_named(name()), &reach, &Sought::Everything, &mut inquiry);
            }
            let Some(default) =
                resolver.default.as_ref().filter(|it| it.verdict >= Verdict::Ask && !state.has_tool_rule)
            else {
                continue;
            };
            let is_due = match (said, access) {
                (Said::Nothing, Access::Look) => {
                    let is_writable = || {
                        matches!(
                            judge(Access::Write, Reach::Itself, &mut Inquiry::new(inquiry.source)).said,
                            Said::Yes(_)
                        )
                    };
                    default.verdict == Verdict::Deny && !is_writable()
                }
                (Said::Nothing, Access::Read) => {
                    !locked(&self.0.noted).being_written.iter().any(|written| written == path)
                }
                (said, _) => matches!(said, Said::Nothing),
            };
            if access == Access::Write {
                let written = &mut locked(&self.0.noted).being_written;
                // A path has two spellings at most.
                written.drain(..written.len().saturating_sub(1));
                written.push(path.to_owned());
            }
            if is_due {
                inquiry.findings.push(Finding::by(default, subject));
            }
        }
        if inquiry.findings.is_empty() { vfs::Verdict::Allow } else { self.conclude(inquiry.findings, &state.waiver) }
    }
}
