//! Which ignored files a tool makes again, so that losing them is no loss.

use std::path::Path;

use super::Looking;

const REBUILT_FOLDERS: &str = "node_modules target build dist out obj coverage .venv venv __pycache__ .tox .next .nuxt \
    .turbo .svelte-kit .gradle .cache .mypy_cache .pytest_cache .ruff_cache .build _build deps vendor Pods DerivedData \
    .terraform";
/// How the names end of what compilers, editors and servers leave lying about.
const LEFTOVERS: &str = ".log .o .a .so .pyc .class .tmp .swp .pid .tsbuildinfo .eslintcache .coverage .DS_Store ~";

impl Looking<'_> {
    /// Whether `path`, which is ignored as part of `outermost`, is in a folder that a tool makes again.
    pub(crate) fn is_rebuilt(&self, path: &Path, outermost: &Path) -> bool {
        let has_such_name = path.iter().any(|name| REBUILT_FOLDERS.split_whitespace().any(|rebuilt| name == rebuilt));
        has_such_name || self.root().join(outermost).join("CACHEDIR.TAG").exists()
    }

    /// Whether `path` is ignored, and a tool's rather than a person's work.
    pub(crate) fn is_by_product(&self, path: &Path, is_folder: bool) -> bool {
        let Some(outermost) = self.ignoring.first_ignored(path, is_folder) else { return false };
        let name = path.as_os_str().as_encoded_bytes();
        LEFTOVERS.split(' ').any(|end| name.ends_with(end.as_bytes())) || self.is_rebuilt(path, &outermost)
    }
}
