//! The default against changing what runs or loads outside the conversation.

use soulfs_rules::Surface;
use soulfs_vault::NoteId;

use super::{Defaults, LOADING, is_among};
use crate::finding::Subject;
use crate::intent::{Access, Reach};
use crate::place::NOTES;
use crate::resolver::{Inquiry, Resolver};

/// From the user's home folder.
const START_FILES: &str = "
    .profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .zshrc .zshenv .zprofile .zlogin .zlogout
    .kshrc .cshrc .tcshrc .config/zsh/.z* .config/fish/config.fish .config/fish/conf.d/** .oh-my-zsh/custom/*.zsh
    .gitconfig .config/git/config .config/git/hooks/** .git-templates/hooks/** .ssh/authorized_keys .ssh/config .ssh/rc
    .config/autostart/** .config/systemd/user/** Library/LaunchAgents/** CLAUDE.md GEMINI.md .agents/skills/**";
const ANYWHERE: &str = "
    **/.git/hooks/** **/.git/config /etc/profile /etc/profile.d/** /etc/bash.bashrc /etc/bashrc /etc/zshrc /etc/zshenv
    /etc/zprofile /etc/zsh/** /etc/environment";

/// Whether `id` is a soul's identity note, or lies in its `core/`.
fn says_who_the_agent_is(id: &str) -> bool {
    // A folder has no id of its own.
    let Ok(note) = id.parse::<NoteId>().or_else(|_| format!("{id}/any.md").parse()) else { return false };
    let identity = format!("{}.md", note.vault().slug());
    is_among(note.path(), [identity.as_str(), "core/**"].into_iter())
}

impl Defaults {
    fn loads_elsewhere(&self, path: &str) -> bool {
        if path.starts_with(NOTES) {
            return says_who_the_agent_is(path);
        }
        let may_be_listed = path.starts_with("/etc/") || path.to_ascii_lowercase().contains("/.git/");
        self.is_in_home_among(path, START_FILES)
            || (may_be_listed && is_among(path, ANYWHERE.split_whitespace()))
            || is_among(path, self.harness_files().instructions.iter().map(String::as_str))
    }
}

impl Resolver {
    /// Notes in `inquiry` if `access` would change such a file. `values` are the spellings of its path.
    pub(in crate::resolver) fn judge_loading(
        &self,
        values: &[String],
        access: Access,
        reach: &Reach,
        inquiry: &mut Inquiry<'_>,
    ) {
        let Some(defaults) = self.defaults.as_ref().filter(|_| matches!(access, Access::Write | Access::Remove)) else {
            return;
        };
        let is_guarded = values.iter().any(|path| defaults.loads_elsewhere(path));
        if is_guarded && !self.has_rule_on(Surface::Write, values, inquiry.source) {
            inquiry.findings.push(LOADING.asks(Subject::of_path(Surface::Write, values, access, reach)));
        }
    }
}
