//! One state that the shell could be in.

use std::collections::BTreeMap;
use std::rc::Rc;

use soulfs_harness::{Harness, says_who_runs};

use super::arg::UNKNOWN;
use crate::place::join;

/// Past this many, states that differ only in their variables become one.
const MAX_WORLDS: usize = 16;
/// The shell is likely to have these as this process does.
const INHERITED: [&str; 4] = ["SOULFS_HOME", "TMPDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Either,
    Is(bool),
    Exited,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct World {
    /// Absolute.
    pub(super) cwd: String,
    /// Each is a list, as an array is. `@` holds the arguments. One that is missing is unknown.
    variables: Rc<BTreeMap<String, Vec<String>>>,
    /// What `pushd` has left behind.
    pub(super) folders: Vec<String>,
    pub(super) status: Status,
    /// A `cd` has failed here that most likely did not, as into a folder that `git clone` has just made.
    pub(super) is_astray: bool,
    /// A variable that says who runs a command may have been changed or dropped.
    pub(super) is_disguised: bool,
}

/// Whether `text` has the name of a variable that says who runs a command.
pub(super) fn names_who_runs(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(says_who_runs)
}

impl World {
    pub(super) fn new(cwd: &str, user_home: Option<&str>) -> Self {
        let of_harnesses = Harness::ALL.iter().flat_map(|harness| harness.shell.folder_variables);
        let inherited =
            INHERITED.iter().chain(of_harnesses).filter_map(|name| Some((*name, std::env::var(name).ok()?)));
        let variables = inherited.chain(user_home.map(|home| ("HOME", home.to_owned())));
        let variables = Rc::new(variables.map(|(name, value)| (name.to_owned(), vec![value])).collect());
        Self {
            cwd: cwd.to_owned(),
            variables,
            folders: Vec::new(),
            status: Status::Either,
            is_astray: false,
            is_disguised: false,
        }
    }

    pub(super) fn list(&self, name: &str) -> Option<&[String]> {
        match name.parse::<usize>() {
            Ok(position) => self.variables.get("@")?.get(position.checked_sub(1)?..position).or(Some(&[])),
            Err(_) if name == "PWD" => Some(std::slice::from_ref(&self.cwd)),
            Err(_) => self.variables.get(name).map(Vec::as_slice),
        }
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.list(name).map(|values| values.first().map_or("", String::as_str))
    }

    /// Notes that commands may no longer get this variable as the harness gave it.
    pub(super) fn disturb(&mut self, name: &str) {
        self.is_disguised |= says_who_runs(name) || name.contains(UNKNOWN);
    }

    pub(super) fn set(&mut self, name: &str, values: Option<Vec<String>>) {
        self.disturb(name);
        if self.variables.get(name) != values.as_ref() {
            let variables = Rc::make_mut(&mut self.variables);
            match values {
                Some(values) => variables.insert(name.to_owned(), values),
                None => variables.remove(name),
            };
        }
    }

    pub(super) fn absolute(&self, path: &str) -> String {
        join(&self.cwd, path)
    }

    pub(super) fn with(mut self, status: Status) -> Self {
        self.status = status;
        self
    }

    pub(super) fn size(&self) -> usize {
        self.variables.len()
    }
}

/// Drops repeats, and keeps the number of states bounded by forgetting what they disagree on.
pub(super) fn merge(worlds: Vec<World>, is_hurried: bool) -> Vec<World> {
    let (mut merged, is_crowded) = (Vec::<World>::new(), is_hurried || worlds.len() > MAX_WORLDS);
    let most = if is_hurried { MAX_WORLDS / 4 } else { MAX_WORLDS };
    for world in worlds {
        let is_alike = |other: &&mut World| {
            (other.status == Status::Exited) == (world.status == Status::Exited)
                && other.cwd == world.cwd
                && (is_crowded || (other.variables == world.variables && other.folders == world.folders))
        };
        let position = merged.iter_mut().position(|other| is_alike(&other));
        let Some(position) = position.or((merged.len() == most).then_some(0)) else {
            merged.push(world);
            continue;
        };
        let other = &mut merged[position];
        if other.status != world.status {
            other.status = Status::Either;
        }
        other.is_astray &= world.is_astray;
        other.is_disguised |= world.is_disguised;
        if other.cwd != world.cwd && !other.cwd.ends_with(UNKNOWN) {
            other.cwd = join(&other.cwd, &UNKNOWN.to_string());
        }
        if other.variables != world.variables {
            Rc::make_mut(&mut other.variables).retain(|name, value| world.variables.get(name) == Some(value));
        }
    }
    merged
}
