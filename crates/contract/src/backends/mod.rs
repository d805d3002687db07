//! One behaviour suite that runs unchanged on every backend, and on a staged view over it.
//!
//! Describe a [`Backend`] and call [`backend_suite!`](crate::backend_suite). Cases use only `Access`, and only `.md`
//! names. Where a backend has no links or modes, a case asserts the refusal instead.

mod action;
mod files;
mod search;

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::ops::Deref;

use soulfs_vfs::backend::RegexEngine;
use soulfs_vfs::{Access, ErrorCode, FileType, Result, StagedView, VfsBuilder, VfsRef};

pub use self::action::{Action, check_seeded};

/// A kind of backend under test.
#[derive(Clone, Copy)]
pub struct Backend {
    /// Mounts an empty one at `/m`, and gives whatever must live as long as it does.
    pub mount: fn(VfsBuilder) -> (VfsBuilder, Box<dyn Any>),
    /// Whether it has links, modes, times and regular expressions of its own.
    pub is_native: bool,
    /// The engine for the namespace.
    pub engine: Option<RegexEngine>,
}

/// An access to a fresh backend, or to a staged view over one.
struct Subject {
    access: Access,
    view: Option<StagedView>,
    base: VfsRef,
    backend: Backend,
    _keep: Box<dyn Any>,
}

impl Deref for Subject {
    type Target = Access;

    fn deref(&self) -> &Access {
        &self.access
    }
}

impl Subject {
    fn new(backend: Backend) -> Self {
        let (builder, keep) = (backend.mount)(VfsRef::builder());
        let base = backend.engine.into_iter().fold(builder, VfsBuilder::regex_engine).build().unwrap();
        Self { access: base.acquire("test"), view: None, base, backend, _keep: keep }
    }

    /// From here on, works in a view if `staged`.
    fn staged_if(mut self, staged: bool) -> Self {
        if staged {
            self.access = self.view.insert(self.base.staged()).vfs().acquire("test");
        }
        self
    }

    fn is_native(&self) -> bool {
        self.backend.is_native && self.view.is_none()
    }

    fn put(&self, files: &[(&str, &str)]) {
        for (path, text) in files {
            self.write(path, text.as_bytes()).unwrap();
        }
    }

    /// Applies the view, if there is one, and checks that the base then shows what the view did.
    fn finish(self) {
        let Some(view) = self.view else { return };
        let expected = tree(&self.access, "/m");
        view.apply("test").unwrap();
        assert_eq!(tree(&self.base.acquire("check"), "/m"), expected);
    }
}

/// Everything below `root`: each file with its bytes, and the rest with `None`.
pub fn tree(access: &Access, root: &str) -> BTreeMap<String, Option<Vec<u8>>> {
    let entries = access.glob(&format!("{root}/**")).unwrap().entries.into_iter();
    entries.map(|(path, kind)| (path.clone(), (kind == FileType::File).then(|| access.read(&path).unwrap()))).collect()
}

/// Asserts that a call failed with `code`.
#[track_caller]
pub fn fails<T: Debug>(result: Result<T>, code: ErrorCode) {
    let error = result.unwrap_err();
    assert_eq!(error.code(), code, "{error}");
}

/// Expands to a module `$name` with each case twice: on a fresh [`Backend`], and on a view that is then applied.
#[macro_export]
macro_rules! backend_suite {
    ($name:ident, $backend:expr) => {
        $crate::with_backend_cases!(backend_suite { @tests $name, $backend; });
    };
    (@tests $name:ident, $backend:expr; $($group:ident { $($case:ident)* })*) => {
        mod $name {
            use super::*;

            $($(#[test]
            fn $case() {
                $crate::backends::run_case($backend, stringify!($case));
            })*)*

            #[test]
            fn random_operations_do_as_in_memory() {
                $crate::backends::compare_with_memory($backend);
            }
        }
    };
    (@runner $($group:ident { $($case:ident)* })*) => {
        /// Runs a case by name. The cases stay private, so that the compiler notices one that the list lacks.
        #[doc(hidden)]
        pub fn run_case(backend: Backend, name: &str) {
            let case = match name {
                $($(stringify!($case) => $group::$case,)*)*
                _ => panic!("there is no case {name}"),
            };
            for staged in [false, true] {
                println!("staged: {staged}");
                let subject = Subject::new(backend).staged_if(staged);
                case(&subject);
                subject.finish();
            }
        }
    };
}

/// Calls one of this crate's macros with `$arguments` and then every backend case.
#[doc(hidden)]
#[macro_export]
macro_rules! with_backend_cases {
    ($callback:ident { $($arguments:tt)* }) => {
        $crate::$callback! {
            $($arguments)*
            files {
                writes_and_appends_make_parents_and_keep_bytes
                a_range_is_clipped
                the_wrong_kind_of_entry_is_named
                a_listing_is_sorted_and_described
                folders_are_made_once_and_removed_when_empty
                moves_replace_only_a_file_with_a_file
                a_name_can_be_moved_away_twice
                a_copy_is_apart_from_its_source
                an_anchor_edit_changes_only_its_match
                an_update_sees_the_file_and_decides
                links_and_modes_work_or_are_refused
            }
            search {
                globs_match_by_segment
                grep_gives_lines_in_order
                grep_says_when_it_stops
                grep_reads_marked_encodings_and_skips_the_rest
                a_regex_needs_an_engine
            }
        }
    };
}

with_backend_cases!(backend_suite { @runner });

#[doc(hidden)]
pub use self::action::compare_with_memory;
