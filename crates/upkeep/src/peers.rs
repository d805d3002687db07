//! Adding a peer to a home, and removing one.

use std::path::Path;

use soulfs_home::{Footprint, Home, PeerKind, StoreAddress, SyncPeer, lock_home, paths};
use soulfs_vfs::{Error, ErrorCode, Result};

fn refused(message: String, hint: &str) -> Error {
    Error::new(ErrorCode::InvalidConfig, message, hint)
}

/// Where the git remote `url` is, from any folder. A password in it is refused, since the record is no place for one.
pub fn git_place(url: &str) -> Result<String> {
    let authority = url.split_once("://").map(|(_, rest)| rest.split('/').next().unwrap_or_default());
    let user = authority.and_then(|authority| Some(authority.rsplit_once('@')?.0)).unwrap_or_default();
    if user.contains(':') || !soulfs_vault::credentials_in(url).is_empty() {
        let hint = "leave it out, and have git remember it: see `git help credentials`";
        return Err(refused("the URL holds a password or a token".to_owned(), hint));
    }
    if url.is_empty() || url.starts_with('-') || url.contains(char::is_control) {
        return Err(refused(format!("{url:?} is no URL of a git remote"), "give one that `git clone` takes"));
    }
    // As git has it, `host:path` is a URL unless a slash comes before the colon.
    let is_url = url.split('/').next().is_some_and(|start| start.contains(':'));
    if is_url { Ok(url.to_owned()) } else { folder_place(Path::new(url)) }
}

/// The folder `dir`, from the root and through no link.
pub fn folder_place(dir: &Path) -> Result<String> {
    let folder =
        paths::absolute(dir)?.canonicalize().map_err(|cause| Error::io(format!("use {}", dir.display()), &cause))?;
    let text = folder.to_str().filter(|text| folder.is_dir() && !text.contains(char::is_control));
    let unusable =
        || Error::new(ErrorCode::InvalidPath, format!("{folder:?} is no folder with a name in UTF-8"), "name another");
    text.map(str::to_owned).ok_or_else(unusable)
}

/// Puts `peer` on record, in the place of the entry that it has. A server needs its `address`.
pub fn add_peer(home: &Home, peer: &SyncPeer, address: Option<&StoreAddress>) -> Result<()> {
    let syncer = home.syncer()?;
    syncer.check_store()?;
    let is_replaced = |other: &SyncPeer| other.dir(home.dir()) == peer.dir(home.dir());
    syncer.peers().iter().filter(|other| !is_replaced(other)).try_for_each(|other| check_beside(peer, other))?;
    if peer.is_folder() {
        check_folder(home, Path::new(&peer.place))?;
    }
    if let Some(address) = address {
        address.reach(&home.options().warnings)?;
        let _lock = syncer.lock(peer)?;
        address.save_login_for(home.dir(), peer)?;
    }
    let reached = syncer.reach(peer).and_then(|theirs| {
        let ours = home.vault().vaults()?;
        match peer.vaults.iter().find(|vault| !theirs.contains(vault) && !ours.contains(vault)) {
            Some(vault) => home.vault().check_vault(vault).map_err(|error| error.about("neither side has it")),
            None => Ok(()),
        }
    });
    if reached.is_err() && !syncer.peers().iter().any(is_replaced) {
        syncer.forget(peer)?;
    }
    reached?;
    if !syncer.peers().iter().any(is_replaced) {
        syncer.begin_with(peer)?;
    }
    change_peers(home, |peers| {
        peers.retain(|other| !is_replaced(other));
        peers.push(peer.clone());
    })
}

/// A vault has at most one remote and one folder, so that no batch can go round in a circle.
fn check_beside(peer: &SyncPeer, other: &SyncPeer) -> Result<()> {
    if peer.is_folder() && other.is_folder() {
        let [one, another] = [peer, other].map(|it| Path::new(&it.place));
        if one.starts_with(another) || another.starts_with(one) {
            let message = format!("{} is attached already, as {}", other.place, other.vaults[0]);
            return Err(refused(message, "choose a folder beside it, or detach it with `soulfs sync remove`"));
        }
    }
    let shares_a_vault = peer.vaults.is_empty() || peer.vaults.iter().any(|vault| other.covers(vault));
    if shares_a_vault && !peer.is_folder() && !other.is_folder() {
        let message = format!("a vault has one remote, and {} is that already", other.place);
        return Err(refused(
            message,
            "give each remote its own vaults with --vault, or run `soulfs sync remove` first",
        ));
    }
    Ok(())
}

fn check_folder(home: &Home, folder: &Path) -> Result<()> {
    let is_in_home = paths::resolve(home.dir()).is_ok_and(|home| folder.starts_with(home));
    if is_in_home || Footprint::of(home.dir())?.path_relation(folder)?.is_some() {
        let message = format!("{} holds soulfs's own files, or lies among them", folder.display());
        return Err(Error::new(ErrorCode::InvalidPath, message, "attach the folder that has just your notes"));
    }
    Ok(())
}

/// Stops syncing with the peer that `name` is the place or the attached vault of, or with the only one. No note changes.
pub fn remove_peer(home: &Home, name: Option<&str>) -> Result<SyncPeer> {
    let syncer = home.syncer()?;
    let is_named = |peer: &&SyncPeer| {
        let Some(name) = name else { return true };
        let is_its_vault = peer.kind == PeerKind::Folder && peer.vaults[0].as_str() == name;
        let is_its_path = paths::resolve(Path::new(name)).is_ok_and(|path| path == Path::new(&peer.place));
        is_its_vault || is_its_path || peer.place.trim_end_matches('/') == name.trim_end_matches('/')
    };
    let [peer] = Vec::from_iter(syncer.peers().iter().filter(is_named))[..] else {
        let hint = "name one as `soulfs sync status` does";
        return Err(Error::new(ErrorCode::NotFound, "there is not just one such peer", hint));
    };
    let _no_sync = syncer.lock(peer)?;
    change_peers(home, |peers| peers.retain(|other| other != peer))?;
    syncer.forget(peer).map(|()| peer.clone())
}

fn change_peers(home: &Home, change: impl FnOnce(&mut Vec<SyncPeer>)) -> Result<()> {
    let _lock = lock_home(home.dir())?;
    let record = &home.generation()?.record;
    let mut peers = record.sync.clone();
    change(&mut peers);
    record.write_peers(home.dir(), &peers)
}
