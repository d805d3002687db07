//! Choosing the new store's place, which must be empty or hold an earlier attempt's work.

use soulfs_home::files::unusable;
use soulfs_home::{Attempt, Footprint, Home, Location, Record, StoreAddress};
use soulfs_vfs::{Error, ErrorCode, Result};

use super::MigrateOptions;

pub(super) fn claim_folder(
    home: &Home,
    record: &Record,
    options: &MigrateOptions,
    history: bool,
) -> Result<(Location, Attempt)> {
    if options.to == record.store.kind && options.dir.is_none() {
        let why = format!("already has a {} store", options.to.as_str());
        return Err(unusable(home.dir(), &why, "to move it elsewhere, give --store-dir"));
    }
    let earlier = Attempt::read(home.dir())?;
    let taken = Footprint::of_folders(&record.stores().flat_map(|it| it.footprint(home.dir())).collect::<Vec<_>>())?;
    let mut number = record.generation;
    loop {
        number += 1;
        let target = Location::new(options.to, home.dir(), options.dir.as_deref(), &format!("store-{number}"))?;
        let attempt = Attempt::new(record, &target, history);
        let is_repeat = earlier.as_ref().is_some_and(|earlier| attempt.repeats(earlier, home.dir()));
        let problem = if taken.path_relation(&target.path(home.dir()))?.is_some() {
            "overlaps the current store or a retired one"
        } else if !is_repeat && !target.contents(home.dir())?.is_empty() {
            "is not empty"
        } else {
            return Ok((target, attempt.begin(home.dir(), record, earlier.as_ref())?));
        };
        if options.dir.is_some() || number > record.generation + 100 {
            return Err(unusable(&target.path(home.dir()), problem, "choose a new, empty folder with --store-dir"));
        }
    }
}

pub(super) fn claim_address(
    home: &Home,
    record: &Record,
    to: &StoreAddress,
    history: bool,
) -> Result<(Location, Attempt)> {
    let (earlier, attempt) = (Attempt::read(home.dir())?, Attempt::new(record, &to.location, history));
    let is_repeat = earlier.as_ref().is_some_and(|earlier| attempt.repeats(earlier, home.dir()));
    let (store, doctrine) = to.reach(&home.options().warnings)?;
    let refusal = |why: &str, hint| {
        Err(Error::new(ErrorCode::InvalidConfig, format!("{} {why}", to.location.place(home.dir())), hint))
    };
    if to.location.url == record.store.url || !(is_repeat || store.snapshot()?.vaults()?.is_empty()) {
        return refusal("already holds a store", "choose an empty one, or use this one with `soulfs store connect`");
    }
    if doctrine.is_some_and(|doctrine| doctrine != record.doctrine) {
        return refusal("has another doctrine vault", "set the same `doctrine` in both records");
    }
    to.save_login(home.dir())?;
    Ok((to.location.clone(), attempt.begin(home.dir(), record, earlier.as_ref())?))
}
