//! The rules that no policy can override.

use std::path::Path;

use soulfs_rules::{Case, Pattern, Rule, Rules, Surface, Verdict};

use crate::Surroundings;
use crate::place::{Folder, NOTES, PROJECT_POLICY, Project, text};
use crate::policy::{Anchors, READ_AND_WRITE, USER_POLICY};
use crate::state::STATE_FOLDER;

const WRITE: &[Surface] = &[Surface::Write];
/// In the home: these hold other souls' names and other conversations' commands.
const PRIVATE: [&str; 3] = [STATE_FOLDER, "imports", "retired"];
/// In the home: these say where the stores are, and what is allowed.
const SETTINGS: [&str; 3] = ["record.toml", "migration.json", USER_POLICY];

pub(super) struct BuiltIn {
    pub(super) fence: Rule,
    /// The bundles that may be read, whatever the policy says.
    pub(super) bundles: Rule,
    /// Worth a look below a folder.
    pub(super) searched: Rules,
    /// Judged only where a call names them, since they could be anywhere.
    pub(super) named: Rules,
}

fn rule(name: &str, verdict: Verdict, surfaces: &'static [Surface], patterns: Vec<Pattern>, why: &str) -> Rule {
    Rule { reason: Some(why.to_owned()), ..Rule::new(format!("built-in: {name}"), verdict, surfaces, patterns) }
}

fn globs(prefixes: impl IntoIterator<Item = String>, rest: &str, case: Case) -> Vec<Pattern> {
    prefixes.into_iter().map(|prefix| Pattern::glob(&prefix, rest, case).expect("the glob is a constant")).collect()
}

fn trees(prefixes: impl IntoIterator<Item = String>) -> Vec<Pattern> {
    globs(prefixes, "**", Case::Folded)
}

impl BuiltIn {
    pub(super) fn new(around: &Surroundings, project: &Project, anchors: &Anchors) -> Self {
        let (home, root) = (Folder::at(&around.home), Folder::root());
        let in_home = |names: &[&str]| names.iter().flat_map(|name| home.spellings(name, true)).collect::<Vec<_>>();
        // Most lie below a folder whose links have been followed already.
        let spellings = |path: &Path| {
            let mut known = [Some(&home), anchors.user_home.as_ref()].into_iter().flatten();
            match known.find_map(|folder| Some((folder, path.strip_prefix(&folder.named).ok()?))) {
                Some((folder, rest)) => folder.spellings(&text(rest), true),
                None if path.is_absolute() => root.spellings(&text(path), true),
                None => project.0.spellings(&text(path), true),
            }
        };
        let fence = rule(
            "fence",
            Verdict::Deny,
            READ_AND_WRITE,
            trees(around.stores.iter().flat_map(|store| spellings(store))),
            "soulfs keeps notes there. Reach them by their soul:// ids, with the soulfs MCP tools or with `soulfs ls`, \
             `soulfs read`, `soulfs grep` and `soulfs write`",
        );
        let own = around.soul.as_ref().map_or_else(|| "bundles".to_owned(), |soul| format!("bundles/{soul}"));
        let own = globs(in_home(&[&own]), "**", Case::Exact);
        let bundles = rule("bundles", Verdict::Allow, &[Surface::Read], own.clone(), "it is this agent's identity");

        let all_bundles = trees(in_home(&["bundles"]));
        let others =
            rule("bundles", Verdict::Deny, &[Surface::Read], all_bundles.clone(), "it is another soul's identity");
        let owners = "only the owner may change it";
        let project_policy = trees(project.0.spellings(PROJECT_POLICY, true));
        let configs = trees(around.guarded.iter().flat_map(|file| spellings(file)));
        let searched = vec![
            fence.clone(),
            Rule { except: own, ..others },
            rule("bundles", Verdict::Deny, WRITE, all_bundles, "soulfs writes it from the notes; change those instead"),
            rule(
                "soulfs's own files",
                Verdict::Deny,
                READ_AND_WRITE,
                trees(in_home(&PRIVATE)),
                "it is for the owner alone",
            ),
            rule("settings", Verdict::Deny, WRITE, [trees(in_home(&SETTINGS)), project_policy].concat(), owners),
            rule("harness config", Verdict::Ask, WRITE, configs, "it decides whether soulfs checks this agent"),
        ];
        let anywhere = globs([String::new()], &format!("**/{PROJECT_POLICY}"), Case::Folded);
        let the_home = globs(in_home(&[""]), "", Case::Folded);
        let mut named = vec![rule("settings", Verdict::Deny, WRITE, [anywhere, the_home].concat(), owners)];
        if let Some(soul) = around.soul.as_ref().filter(|_| !around.mounts_confine) {
            let vault = |name| globs([format!("{NOTES}{name}")], "**", Case::Exact);
            let why = format!("this agent is {soul}, and has only its own notes and the doctrine");
            let others = rule("other souls", Verdict::Deny, READ_AND_WRITE, trees([NOTES.to_owned()]), &why);
            named.push(Rule { except: [vault(soul), vault(&around.doctrine)].concat(), ..others });
            named.push(rule("doctrine", Verdict::Deny, WRITE, vault(&around.doctrine), owners));
        }
        Self { fence, bundles, searched: Rules(searched), named: Rules(named) }
    }
}
