//! A shell goes on after much that would end a Lua script. This decides whether what it then did can be trusted.

use soulfs_vfs::{Error, ErrorCode, FileChange, Result, StagedView};

use super::limits;

#[derive(Default)]
pub(super) struct Doubts {
    pub(super) refused_change: Option<Error>,
    /// A builtin may have taken the file for absent.
    pub(super) refused_read: Option<Error>,
    /// The words of a builtin that stopped at a cap of its own.
    pub(super) cap: Option<String>,
    /// Many builtins put U+FFFD in place of bytes that are not UTF-8.
    pub(super) has_read_other_bytes: bool,
}

impl Doubts {
    /// A run that has changed nothing has told of its doubts in its warnings, and may keep its status.
    pub(super) fn settle(self, ended: Result<u8>, view: &StagedView) -> Result<u8> {
        let status = match (ended, self.refused_change) {
            // A few builtins end the whole script at a refusal, in words of their own.
            (Err(error), Some(refusal)) if error.code() == ErrorCode::ScriptError => Err(refusal),
            (Ok(_), Some(refusal)) => Err(refusal),
            (ended, _) => ended,
        }?;
        let has_changes = || !view.is_unchanged();
        if let Some(refusal) = self.refused_read.filter(|_| has_changes()) {
            let next = match refusal.code() {
                ErrorCode::Denied | ErrorCode::ReadOnly => "leave it out, as with grep --exclude",
                _ => refusal.hint(),
            };
            let hint = format!("nothing was changed, since the script went on without it; {next}");
            let path = refusal.detail("path").cloned();
            return Err(Error::new(refusal.code(), refusal.message(), hint).with("path", path));
        } else if let Some(words) = self.cap.filter(|_| status != 0 || has_changes()) {
            return Err(limits::fixed(words));
        } else if self.has_read_other_bytes
            && let Some(FileChange { path, .. }) = view.changes().into_iter().find(is_mangled)
        {
            let message = "the script read bytes that are not UTF-8, and would write U+FFFD in their place";
            let hint = "nothing was changed; leave that file out, convert it with iconv, or use Lua, which keeps bytes";
            return Err(Error::new(ErrorCode::NotText, message, hint).about(&path).with("path", path.as_str()));
        }
        Ok(status)
    }
}

fn is_mangled(file: &FileChange) -> bool {
    let [before, after] = [&file.before, &file.after]
        .map(|bytes| bytes.as_deref().unwrap_or_default().windows(3).filter(|it| *it == "\u{fffd}".as_bytes()).count());
    // A binary file that is moved or copied may hold those three bytes by chance.
    after > before && file.moved_from.is_none() && !is_new_binary(file)
}

fn is_new_binary(file: &FileChange) -> bool {
    file.before.is_none() && file.after.as_deref().is_some_and(|bytes| str::from_utf8(bytes).is_err())
}
