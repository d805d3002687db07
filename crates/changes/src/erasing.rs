//! Erasing a text from the histories of projects. The projects' own files are left as they are.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;
use soulfs_vault::{Erasure, Revision};
use soulfs_vfs::Result;

use crate::clock;
use crate::entry::{self, Entry};
use crate::fault::Fallible;
use crate::histories::{Histories, PATIENCE};
use crate::journal::{Journal, path_in};
use crate::project::projects;

/// The columns that hold JSON, each with its table and that table's key.
const RECORDS: [(&str, &str, &str); 4] =
    [("steps", "id", "record"), ("calls", "id", "record"), ("changes", "id", "carried"), ("facts", "name", "value")];
/// The columns that hold an [`Entry`], each with its table.
const STATES: [(&str, &str); 4] =
    [("changes", "before"), ("changes", "after"), ("held", "state"), ("entries", "state")];

/// What one project's history holds of a text.
#[derive(Default)]
pub struct Traces {
    /// The project's folder.
    pub root: PathBuf,
    /// How many saved versions of files.
    pub versions: usize,
    /// How many records, such as a step's command.
    pub records: usize,
    /// The project's own files that hold it now, in their bytes or their names.
    pub files: BTreeSet<PathBuf>,
}

/// Finds what the histories of `home` hold of `erasure`, and with `erase` puts the marker in its place.
pub fn traces_in_histories(home: &Path, erasure: &Erasure, erase: bool) -> Result<Vec<Traces>> {
    let (histories, mut all) = (Histories::of(home)?, Vec::new());
    for project in projects(home) {
        all.push(histories.in_journal(&project, PATIENCE, |journal| {
            let mut traces = Traces { root: project.root.clone(), ..Traces::default() };
            journal.visit_versions(erasure, erase, &mut traces)?;
            journal.visit_records(erasure, erase, &mut traces)?;
            if erase {
                journal.drop_unused_contents()?;
                journal.scrub()?;
            }
            Ok(traces)
        })?);
    }
    Ok(all)
}

impl Journal {
    fn visit_versions(&self, erasure: &Erasure, erase: bool, traces: &mut Traces) -> Fallible<()> {
        let digests = self.all("SELECT digest FROM contents ORDER BY id", [], |row| row.get(0))?;
        let mut last_saved = None;
        for revision in digests.into_iter().map(Revision::from_digest) {
            // A damaged version can be read by nobody.
            let Some(erased) = self.bytes(revision).ok().and_then(|bytes| erasure.in_file(&bytes)) else { continue };
            traces.versions += 1;
            for path in self.paths_of(revision)? {
                let file = self.project.root.join(&path);
                let Some(meta) = entry::metadata(&file)? else { continue };
                let Some(bytes) = entry::read_bytes(&file, &meta) else { continue };
                // Were the marker on record for this file, an undo would write it over the real text.
                if erase && Revision::of(&bytes) == revision {
                    self.unsave(&path, revision, Entry::unsaved(&meta), entry::settled_stamp(&meta, clock::now()))?;
                }
                if erasure.in_file(&bytes).is_some() {
                    traces.files.insert(file);
                }
            }
            if erase {
                let replacement = self.save(&erased, last_saved)?;
                self.replace_version(revision, replacement)?;
                last_saved = Some(replacement);
            }
        }
        let names = self.all("SELECT DISTINCT path FROM changes", [], |row| path_in(row, "path"))?;
        let is_named_by_it = |path: &&PathBuf| erasure.in_file(path.as_os_str().as_encoded_bytes()).is_some();
        traces.files.extend(names.iter().filter(is_named_by_it).map(|path| self.project.root.join(path)));
        Ok(())
    }

    /// Every path at which this version has been.
    fn paths_of(&self, revision: Revision) -> Fallible<BTreeSet<PathBuf>> {
        let changed = "SELECT path FROM changes WHERE ?1 IN (substr(before, 5), substr(after, 5))
                       UNION SELECT path FROM held WHERE substr(state, 5) = ?1";
        let watched = "SELECT folder, name FROM entries WHERE substr(state, 5) = ?";
        let mut paths = self.all(changed, [revision.digest()], |row| path_in(row, "path"))?;
        paths.extend(
            self.all(watched, [revision.digest()], |row| Ok(path_in(row, "folder")?.join(path_in(row, "name")?)))?,
        );
        Ok(BTreeSet::from_iter(paths))
    }

    fn replace_version(&self, old: Revision, new: Revision) -> Fallible<()> {
        for (table, column) in STATES {
            let sql = format!(
                "UPDATE {table} SET {column} = CAST(substr({column}, 1, 4) || ?2 AS BLOB) WHERE substr({column}, 5) = ?1"
            );
            self.run(&sql, [old.digest(), new.digest()])?;
        }
        Ok(())
    }

    fn visit_records(&self, erasure: &Erasure, erase: bool, traces: &mut Traces) -> Fallible<()> {
        for (table, key, column) in RECORDS {
            let sql = format!("SELECT CAST({key} AS TEXT), {column} FROM {table} WHERE {column} IS NOT NULL");
            for (id, json) in self.all::<(String, String)>(&sql, [], |row| row.try_into())? {
                let mut record: Value = serde_json::from_str(&json)?;
                if erasure.in_json(&mut record) {
                    traces.records += 1;
                    if erase {
                        self.run(
                            &format!("UPDATE {table} SET {column} = ? WHERE {key} = ?"),
                            [record.to_string(), id],
                        )?;
                    }
                }
            }
        }
        Ok(())
    }
}
