//! The rules that no policy can override.
//!
//! | What | Verdict |
//! |---|---|
//! | Any access to a store's folders, also by a recursive read, listing, move or removal that starts above one and would reach into it | `deny` |
//! | Reading a bundle file that holds no denied note; with `--soul`, only that soul's | `allow` |
//! | Changing a bundle, `record.toml`, `policy.toml` or a `.soulfs.toml` | `deny` |
//! | Reading or changing `agents/`, `changes/`, `gate/`, `imports/`, `relays/`, `retired/` or `runs/` in the home | `deny` |
//! | With `--soul`: another vault's notes, or changing the doctrine | `deny` |
//! | Replacing or removing a file with work that the agent has not seen, until it reads the file | `deny` |
//! | Discarding such work wholesale, or destroying what the project's history cannot save first | `ask` |
//! | Changing a harness's hook or MCP settings, also by `claude mcp add` and the like, or the soulfs binary | `ask` |
//! | A `soulfs` command other than those that read or write notes, list or undo its own steps, `check`, `fence` and help | `ask` |
//! | A `soulfs` command that would take the agent for someone else | `ask` |
//!
//! In soulfs's own tools the mounts decide which vaults are reached, so `--vault shared` makes the doctrine writable.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use soulfs_harness::{AGENTS_FOLDER, HARNESSES, WRAPPERS_FOLDER};
use soulfs_rules::{Case, Pattern, Rule, Rules, Surface, Verdict};

use crate::Surroundings;
use crate::finding::BUILT_IN;
use crate::place::{Folder, NOTES, PROJECT_POLICY, Project, text};
use crate::policy::{Anchors, READ_AND_WRITE, USER_POLICY};
use crate::state::{CHANGES_FOLDER, GrantedVaults, STATE_FOLDER};

const WRITE: &[Surface] = &[Surface::Write];
/// In the home: the name of each project's folder, as it was when last seen.
pub const KNOWN_FOLDERS: &str = "folders";
/// In the home: these hold other souls' names, other conversations' commands and copies of any file.
pub const PRIVATE_FOLDERS: [&str; 9] =
    [STATE_FOLDER, AGENTS_FOLDER, CHANGES_FOLDER, KNOWN_FOLDERS, "imports", "relays", "retired", "runs", "secrets"];
/// In the home: which soul works in which project.
pub const PROJECT_CHOICES: &str = "projects.json";
/// In the home: these say where the stores are and what is allowed, and start an agent's commands.
const SETTINGS: [&str; 5] = ["record.toml", "migration.json", USER_POLICY, PROJECT_CHOICES, WRAPPERS_FOLDER];

pub(super) struct BuiltIn {
    pub(super) fence: Rule,
    /// The bundles that may be read, whatever the policy says.
    pub(super) bundles: Rule,
    /// Worth a look below a folder.
    pub(super) searched: Rules,
    /// The same, for changes alone. Their links are followed only once a call could change something.
    pub(super) guarded: LazyLock<Rules, Box<dyn FnOnce() -> Rules + Send>>,
    /// Judged only where a call names them, since they could be anywhere.
    pub(super) named: Rules,
}

fn rule(name: &str, verdict: Verdict, surfaces: &'static [Surface], patterns: Vec<Pattern>, why: &str) -> Rule {
    Rule {
        reason: Some(why.to_owned()),
        is_built_in: true,
        ..Rule::new(format!("{BUILT_IN}{name}"), verdict, surfaces, patterns)
    }
}

fn globs(prefixes: impl IntoIterator<Item = String>, rest: &str, case: Case) -> Vec<Pattern> {
    prefixes.into_iter().map(|prefix| Pattern::glob(&prefix, rest, case).expect("the glob is a constant")).collect()
}

fn trees(prefixes: impl IntoIterator<Item = String>) -> Vec<Pattern> {
    globs(prefixes, "**", Case::Folded)
}

const OWNERS: &str = "only the owner may change it";

/// The folders whose links have been followed already, below which most of soulfs's files lie.
struct Known {
    home: Folder,
    user_home: Option<Folder>,
    project: Folder,
}

impl Known {
    fn spellings(&self, path: &Path) -> Vec<String> {
        let mut known = [Some(&self.home), self.user_home.as_ref()].into_iter().flatten();
        match known.find_map(|folder| Some((folder, path.strip_prefix(&folder.named).ok()?))) {
            Some((folder, rest)) => folder.spellings(&text(rest), true),
            None if path.is_absolute() => Folder::root().spellings(&text(path), true),
            None => self.project.spellings(&text(path), true),
        }
    }

    fn guarded(&self, configs: &[PathBuf]) -> Rules {
        let settings = SETTINGS.iter().flat_map(|name| self.home.spellings(name, true));
        let settings = trees(settings.chain(self.project.spellings(PROJECT_POLICY, true)));
        let configs = trees(configs.iter().flat_map(|file| self.spellings(file)));
        Rules(vec![
            rule("settings", Verdict::Deny, WRITE, settings, OWNERS),
            rule("harness config", Verdict::Ask, WRITE, configs, "it decides whether soulfs checks this agent"),
        ])
    }
}

impl BuiltIn {
    pub(super) fn new(around: &Surroundings, project: &Project, anchors: &Anchors) -> Self {
        let home = Folder::at(&around.home);
        let known = Known { home: home.clone(), user_home: anchors.user_home.clone(), project: project.0.clone() };
        let in_home = |names: &[&str]| names.iter().flat_map(|name| home.spellings(name, true)).collect::<Vec<_>>();
        let fence = rule(
            "fence",
            Verdict::Deny,
            READ_AND_WRITE,
            trees(around.stores.iter().flat_map(|store| known.spellings(store))),
            "soulfs keeps notes there. Reach them by their soul:// ids, with the soulfs MCP tools or with `soulfs ls`, \
             `soulfs read`, `soulfs grep` and `soulfs write`",
        );
        let own = around.soul.as_ref().map_or_else(|| "bundles".to_owned(), |soul| format!("bundles/{soul}"));
        let own = globs(in_home(&[&own]), "**", Case::Exact);
        let bundles = rule("bundles", Verdict::Allow, &[Surface::Read], own.clone(), "it is this agent's identity");

        let all_bundles = trees(in_home(&["bundles"]));
        let others =
            rule("bundles", Verdict::Deny, &[Surface::Read], all_bundles.clone(), "it is another soul's identity");
        let searched = vec![
            fence.clone(),
            Rule { except: own, ..others },
            rule("bundles", Verdict::Deny, WRITE, all_bundles, "soulfs writes it from the notes; change those instead"),
            rule(
                "soulfs's own files",
                Verdict::Deny,
                READ_AND_WRITE,
                trees(in_home(&PRIVATE_FOLDERS)),
                "it is for the owner alone",
            ),
        ];
        let anywhere = globs([String::new()], &format!("**/{PROJECT_POLICY}"), Case::Folded);
        let the_home = globs(in_home(&[""]), "", Case::Folded);
        let mut named = vec![rule("settings", Verdict::Deny, WRITE, [anywhere, the_home].concat(), OWNERS)];
        if let Some(soul) = around.soul.as_ref().filter(|_| !around.mounts_confine) {
            let vault = |name: &str| globs([format!("{NOTES}{name}")], "**", Case::Exact);
            let why = format!("this agent is {soul}, and has only its own notes and the doctrine");
            let others = rule("other souls", Verdict::Deny, READ_AND_WRITE, trees([NOTES.to_owned()]), &why);
            let granted = around.granted_vaults.names().filter(|name| name != soul && *name != around.doctrine);
            let mut except = [vault(soul), vault(&around.doctrine)].concat();
            for name in granted {
                except.extend(vault(name));
                named.extend(granted_only(&others, name, vault(name), &around.granted_vaults));
            }
            named.push(Rule { except, ..others });
            named.push(rule("doctrine", Verdict::Deny, WRITE, vault(&around.doctrine), OWNERS));
        }
        let configs = around.guarded.clone();
        let guarded = LazyLock::new(Box::new(move || known.guarded(&configs)) as Box<_>);
        Self { fence, bundles, searched: Rules(searched), guarded, named: Rules(named) }
    }
}

/// Has the rule about `other_souls` hold in the vault `name` for each caller that is not connected with it, and lets only
/// some of the rest change it.
fn granted_only(other_souls: &Rule, name: &str, patterns: Vec<Pattern>, granted: &GrantedVaults) -> [Rule; 2] {
    // A caller that is no harness has no name, so neither list is ever empty.
    let all_but = |is_let: &dyn Fn(&str) -> bool| {
        HARNESSES.into_iter().chain([""]).filter(|harness| !is_let(harness)).map(str::to_owned).collect()
    };
    let read_only =
        rule("read-only vault", Verdict::Deny, WRITE, patterns.clone(), "this agent may only read that vault");
    [
        Rule { patterns, harnesses: all_but(&|harness| granted.lets_read(harness, name)), ..other_souls.clone() },
        Rule { harnesses: all_but(&|harness| granted.lets_write(harness, name)), ..read_only },
    ]
}
