//! Folders of notes to start from, and ways to see what a command left behind.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Ran, Scratch};

pub(crate) const STORES: [&str; 2] = ["delta", "folder"];

pub(crate) type Files = BTreeMap<String, Vec<u8>>;

/// Every file below `dir` by its path there; a link counts as the text of its target.
pub(crate) fn files_below(dir: &Path) -> Files {
    let mut files = Files::new();
    for entry in fs::read_dir(dir).unwrap().map(Result::unwrap) {
        let (name, path) = (entry.file_name().into_string().unwrap(), entry.path());
        if let Ok(target) = fs::read_link(&path) {
            files.insert(name, target.into_os_string().into_encoded_bytes());
        } else if path.is_dir() {
            files.extend(files_below(&path).into_iter().map(|(rest, bytes)| (format!("{name}/{rest}"), bytes)));
        } else {
            files.insert(name, fs::read(path).unwrap());
        }
    }
    files
}

/// One text field of each item in a JSON list.
pub(crate) fn column<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap()).collect()
}

/// The titles of a bundle's sections, in order, without `soul://`.
pub(crate) fn sections(bundle: &str) -> Vec<&str> {
    let titles = bundle.lines().filter_map(|line| line.strip_prefix("===== ")?.strip_suffix(" ====="));
    titles.map(|title| title.trim_start_matches("soul://")).collect()
}

pub(crate) fn put_change(path: &str, text: &str) -> Value {
    json!({ "op": "put", "id": format!("soul://ada/{path}"), "text": text, "expect": "any" })
}

impl Scratch {
    /// No home yet, and these files in the folder `src`.
    pub(crate) fn with_source(files: &[(&str, &str)]) -> Self {
        let scratch = Self::new();
        fs::create_dir(scratch.path("src")).unwrap();
        for (path, text) in files {
            scratch.put(&format!("src/{path}"), text);
        }
        scratch
    }

    /// The soul `ada` in a store of this kind, made from these files.
    pub(crate) fn with_soul(store: &str, files: &[(&str, &str)]) -> Self {
        let scratch = Self::with_source(files);
        scratch.run(&["init", "ada", "--from", "src", "--store", store]).ok();
        scratch
    }

    /// Runs a command whose arguments have no spaces in them.
    pub(crate) fn line(&self, args: &str) -> Ran {
        self.run(&args.split(' ').collect::<Vec<_>>())
    }

    pub(crate) fn send_batch(&self, changes: impl IntoIterator<Item = Value>) -> Ran {
        self.feed(&["batch", "--json"], json!({ "changes": Value::from_iter(changes) }).to_string())
    }

    /// A vault's notes, by way of `export`.
    pub(crate) fn exported(&self, vault: &str) -> Files {
        let dir = tempfile::tempdir().unwrap();
        self.run(&["export", vault, dir.path().to_str().unwrap()]).ok();
        files_below(dir.path())
    }

    pub(crate) fn replace_in_record(&self, old: &str, new: &str) {
        let record = fs::read_to_string(self.path("home/record.toml")).unwrap();
        assert!(record.contains(old), "{record}");
        self.put("home/record.toml", record.replacen(old, new, 1));
    }
}

impl Ran {
    /// Asserts the named error in its JSON form, and gives it.
    #[track_caller]
    pub(crate) fn fails_as_json(&self, code: &str) -> Value {
        let error = serde_json::from_slice::<Value>(&self.stdout).unwrap()["error"].take();
        assert_eq!((self.status, error["code"].as_str()), (Some(1), Some(code)), "{error}");
        assert!(["message", "hint"].iter().all(|key| !error[key].as_str().unwrap().is_empty()), "{error}");
        error
    }
}
