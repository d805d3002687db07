//! The user's `CLAUDE.md` and rules, and the folders of Claude Code's auto memory.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use crate::config::entry::UserFiles;
use crate::config::portable::expanded;
use crate::config::{file, json};
use crate::own_context::{MemoryFolder, MemoryOwner, OwnContext, OwnFile, OwnMemory};

pub(super) const CONTEXT: OwnContext = OwnContext {
    files,
    project_file: |folder| Some(folder.join("CLAUDE.md")),
    follows_imports: true,
    memory: Some(OwnMemory { all, of_project }),
};

/// A longer name of a project's folder is cut here, and gets a hash.
const NAME_LENGTH: usize = 200;
/// Its rules may lie this deep, which also ends a circle of links.
const RULE_DEPTH: usize = 6;
/// A transcript says within this many bytes where its conversation began.
const TRANSCRIPT_START: u64 = 256 << 10;

fn entries_of(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn files(folder: &Path) -> Vec<OwnFile> {
    let mut files = vec![OwnFile::loaded(folder.join("CLAUDE.md"))];
    add_rules(&folder.join("rules"), RULE_DEPTH, &mut files);
    files
}

fn add_rules(folder: &Path, depth: usize, files: &mut Vec<OwnFile>) {
    for path in entries_of(folder) {
        if path.is_dir() && depth > 0 {
            add_rules(&path, depth - 1, files);
        } else if path.is_file() && path.extension().is_some_and(|ending| ending == "md") {
            files.push(OwnFile { always_loads: !is_for_some_paths(&path), path });
        }
    }
}

/// A rule whose front matter has `paths` loads only once the agent works on such a file.
fn is_for_some_paths(rule: &Path) -> bool {
    let text = file::read(rule).ok().flatten().unwrap_or_default();
    let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim_end);
    lines.next() == Some("---") && lines.take_while(|line| *line != "---").any(|line| line.starts_with("paths:"))
}

fn settings_in(path: &Path) -> Value {
    file::read(path).ok().flatten().and_then(|text| json::value(&text).ok()).unwrap_or_default()
}

/// The folder that the settings at `path` choose for the memory.
fn chosen_folder(path: &Path) -> Option<PathBuf> {
    settings_in(path)["autoMemoryDirectory"].as_str().map(expanded).filter(|folder| folder.is_absolute())
}

/// What it calls the project at `path`: each character but an ASCII letter or digit is a hyphen, and an emoji two.
fn name_of(path: &Path) -> String {
    let spelled = |c: char| if c.is_ascii_alphanumeric() { c.to_string() } else { "-".repeat(c.len_utf16()) };
    path.to_string_lossy().nfc().map(spelled).collect()
}

fn is_name_of(name: &str, path: &Path) -> bool {
    let whole = name_of(path);
    if whole.len() > NAME_LENGTH { name.starts_with(&whole[..NAME_LENGTH]) } else { name == whole }
}

fn name_in(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn of_project(user: &UserFiles, root: &Path) -> MemoryFolder {
    let owner = MemoryOwner::Folder(root.to_owned());
    let mut of_the_project =
        ["settings.local.json", "settings.json"].into_iter().map(|name| root.join(".claude").join(name));
    if let Some(dir) =
        of_the_project.find_map(|settings| chosen_folder(&settings).filter(|_| settings != user.settings))
    {
        return MemoryFolder { dir, owner };
    }
    if let Some(dir) = chosen_folder(&user.settings) {
        return MemoryFolder { dir, owner: MemoryOwner::Everywhere };
    }
    let (projects, name) = (user.settings.with_file_name("projects"), name_of(root));
    let with_hash = || entries_of(&projects).into_iter().find(|folder| is_name_of(&name_in(folder), root));
    let folder = (name.len() > NAME_LENGTH).then(with_hash).flatten().unwrap_or_else(|| projects.join(name));
    MemoryFolder { dir: folder.join("memory"), owner }
}

fn all(user: &UserFiles) -> Vec<MemoryFolder> {
    let state = settings_in(&user.servers);
    let known: Vec<PathBuf> =
        state["projects"].as_object().into_iter().flat_map(|all| all.keys().map(PathBuf::from)).collect();
    let shared = chosen_folder(&user.settings).map(|dir| MemoryFolder { dir, owner: MemoryOwner::Everywhere });
    let mut all = Vec::from_iter(shared);
    for folder in entries_of(&user.settings.with_file_name("projects")).into_iter().filter(|folder| folder.is_dir()) {
        let (name, dir) = (name_in(&folder), folder.join("memory"));
        let roots = roots_of(&folder, &known);
        if roots.is_empty() {
            all.push(MemoryFolder { dir: dir.clone(), owner: MemoryOwner::Gone(name) });
        }
        for root in roots {
            let usual = MemoryFolder { dir: dir.clone(), owner: MemoryOwner::Folder(root.clone()) };
            for memory in [usual, of_project(user, &root)] {
                if !all.contains(&memory) {
                    all.push(memory);
                }
            }
        }
    }
    all
}

/// The folders on this machine that a project's `folder` stands for. Its name is the same for `a/b` and `a-b`, so what
/// Claude Code has on record comes first.
fn roots_of(folder: &Path, known: &[PathBuf]) -> Vec<PathBuf> {
    let name = name_in(folder);
    let mut roots: Vec<_> = known.iter().filter(|root| is_name_of(&name, root)).cloned().collect();
    if roots.is_empty() {
        roots.extend(entries_of(folder).iter().filter_map(|file| begun_in(file)).find(|root| is_name_of(&name, root)));
    }
    if roots.is_empty() {
        search(Path::new("/"), &name, &mut roots);
    }
    roots.retain(|root| root.is_dir());
    roots
}

/// The folder in which the conversation of a transcript began.
fn begun_in(transcript: &Path) -> Option<PathBuf> {
    let is_transcript = transcript.is_file() && transcript.extension()? == "jsonl";
    let lines = BufReader::new(is_transcript.then(|| File::open(transcript))?.ok()?.take(TRANSCRIPT_START)).lines();
    lines
        .map_while(Result::ok)
        .find_map(|line| serde_json::from_str::<Value>(&line).ok()?["cwd"].as_str().map(PathBuf::from))
}

/// Adds the folders below `folder` that have this `name`. It enters only those with which the name starts.
fn search(folder: &Path, name: &str, found: &mut Vec<PathBuf>) {
    for path in entries_of(folder) {
        let is_on_the_way = || name.strip_prefix(&name_of(&path)).is_some_and(|rest| rest.starts_with('-'));
        if is_name_of(name, &path) {
            found.push(path);
        } else if is_on_the_way() {
            search(&path, name, found);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_projects_folder_is_found_by_the_record_a_transcript_or_a_search() {
        let scratch = tempfile::tempdir().unwrap();
        let [dashed, nested] = ["my-app", "my/app"].map(|name| scratch.path().join(name));
        let folder = scratch.path().join("projects").join(name_of(&dashed));
        [&dashed, &nested, &folder].iter().for_each(|dir| fs::create_dir_all(dir).unwrap());
        assert_eq!(roots_of(&folder, &[]), [nested.clone(), dashed.clone()]);
        fs::write(folder.join("a.jsonl"), format!("{{}}\n{}\n", serde_json::json!({ "cwd": nested }))).unwrap();
        assert_eq!(roots_of(&folder, &[]), [nested]);
        assert_eq!(roots_of(&folder, std::slice::from_ref(&dashed)), [dashed]);
    }
}
