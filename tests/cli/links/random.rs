//! Random vaults and moves: every link still leads to its note, no other byte changes, and `undo` restores all.

use std::cell::Cell;
use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use soulfs_door::vfs::Encoding;
use soulfs_door::{Change, Door, DoorOptions, NoteId, Request, StoreChoice, UndoTarget, VaultName, decode_text};

const FOLDERS: &[&str] = &["", "", "a/", "a/b/", "b/", "my dir/"];
/// The first few are drawn most, so that names collide.
const STEMS: &[&str] = &[
    "Owl",
    "Owl",
    "Owl",
    "Kit",
    "Kit",
    "tea time",
    "50%",
    "a%20b",
    "C# tips",
    "x [1]",
    "(y",
    "Caf\u{e9}",
    "Bob's \"q\"",
    "a|b",
    "v1.2",
    "re: it",
    "a.md",
    "t`ick",
    "<b>",
    "&amp;",
    " lead",
    "*",
    "日記",
];
const FORMS: usize = 14;
/// Parts the pieces of a note. No name has it.
const JOINT: &str = "§";
const PROSE: &str = "Owl `[[Owl]]` Kit.md  \n\n```\n[x](Owl.md) soul://v/Owl.md\n```\n\n";

#[derive(Clone, Debug)]
struct Planned {
    path: String,
    encoding: Encoding,
    crlf: bool,
    /// Each one's target and form. The first is in the front matter.
    links: Vec<(Index, usize)>,
}

fn path() -> impl Strategy<Value = String> + Clone {
    (select(FOLDERS), select(STEMS)).prop_map(|(folder, stem)| format!("{folder}{stem}.md"))
}

fn note() -> impl Strategy<Value = Planned> {
    let encoding = select(&[Encoding::Utf8, Encoding::Utf8Bom, Encoding::Utf16Le, Encoding::Utf16Be][..]);
    let links = prop::collection::vec((any::<Index>(), 0..FORMS), 1..10);
    (path(), encoding, any::<bool>(), links).prop_map(|(path, encoding, crlf, links)| Planned {
        path,
        encoding,
        crlf,
        links,
    })
}

fn encoded(path: &str) -> String {
    let byte = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"/.".contains(&byte) {
            (byte as char).into()
        } else {
            format!("%{byte:02X}")
        }
    };
    path.bytes().map(byte).collect::<Vec<String>>().concat()
}

/// A link from `from` to `to`, and whether it is certain to lead there.
fn link(from: &str, to: &str, form: usize, label: usize) -> (String, bool) {
    let (stem, name) = (&to[..to.len() - 3], to.rsplit('/').next().unwrap());
    let (bare, up) = (&name[..name.len() - 3], "../".repeat(from.matches('/').count()));
    let is_plain = !to.contains(['#', '|', '[', '`', '<']) && !to.contains(".md.") && !name.starts_with(' ');
    match form {
        0 | 1 if is_plain => (format!("[[{bare}]]"), false),
        2 if is_plain => (format!("![[{}#Part|x]]", bare.to_uppercase()), false),
        3 if is_plain => (format!("[[{}\\|x]]", stem.replace('\u{e9}', "e\u{301}")), true),
        4 if is_plain => (format!("[[./{up}{to}]]"), true),
        5 if is_plain => (format!("soul://v/{to}"), true),
        6 if is_plain && !to.contains(['%', '&']) => (format!("[x](<./{up}{to}> \"title\")"), true),
        7 => (format!("[x]({})", encoded(name)), false),
        8 => (format!("[x](/{}#part)", encoded(to)), true),
        9 => (format!("[x](soul://v/{})", encoded(to)), true),
        10 => (format!("[x][r{label}]\n\n[r{label}]: {up}{}\n\n", encoded(to)), true),
        _ => (format!("[*x*]({up}{})", encoded(&to.replace('\u{e9}', "e\u{301}"))), true),
    }
}

/// The note's bytes, and the targets that are certain.
fn written<'a>(note: &Planned, paths: &[&'a str]) -> (Vec<u8>, Vec<Option<&'a str>>) {
    let (mut text, mut targets) = (String::new(), Vec::new());
    for (number, (target, form)) in note.links.iter().enumerate() {
        let to = *target.get(paths);
        let (link, is_certain) =
            link(&note.path, to, if number == 0 { [0, 3, 5, 11][form % 4] } else { *form }, number);
        text += &match number {
            0 if form % 2 == 0 => format!("---\nup: '{JOINT} {} {JOINT}'\n---\n", link.replace('\'', "''")),
            0 => format!("---\nup: \"{JOINT} {} {JOINT}\"\n---\n", link.replace('"', "\\\"")),
            _ => format!("{JOINT} {link} {JOINT} {}", if number % 3 == 0 { PROSE } else { "" }),
        };
        targets.push(is_certain.then_some(to));
    }
    (note.encoding.encode(&if note.crlf { text.replace('\n', "\r\n") } else { text }), targets)
}

/// Each note's bytes, and where its links lead.
fn state(door: &Door, vault: &VaultName) -> BTreeMap<NoteId, (Vec<u8>, Vec<NoteId>)> {
    let read = |id: NoteId| {
        let targets = door.links().of(&id).unwrap().outgoing.into_iter().map(|link| link.target.expect(&link.text));
        (id.clone(), (door.vault().read(&id).unwrap().bytes, targets.collect()))
    };
    door.vault().list(vault, "").unwrap().into_iter().map(|note| read(note.id)).collect()
}

/// Gives the number of links that were rewritten.
fn check(notes: &[Planned], wanted: &[(Index, String)]) -> usize {
    let (dir, vault) = (tempfile::tempdir().unwrap(), VaultName::new("v").unwrap());
    let door = Door::create(&dir.path().join("home"), &StoreChoice::default(), &DoorOptions::default()).unwrap();
    let (id, request) = (|path: &str| vault.note(path).unwrap(), || Request::new("kim").unwrap());
    let notes: BTreeMap<_, _> = notes.iter().map(|note| (note.path.as_str(), note)).collect();
    let paths: Vec<_> = notes.keys().copied().collect();
    let puts: Vec<_> = notes.values().map(|note| Change::put(id(&note.path), written(note, &paths).0)).collect();
    door.vault().create_vault(&vault).unwrap();
    door.vault().write_batch(&request(), &puts).unwrap();
    let before = state(&door, &vault);
    for note in notes.values() {
        let (found, planted) = (&before[&id(&note.path)].1, written(note, &paths).1);
        assert_eq!(found.len(), planted.len(), "{}", note.path);
        found
            .iter()
            .zip(planted)
            .for_each(|(found, planted)| assert_eq!(found.path(), planted.unwrap_or(found.path())));
    }

    let free: BTreeMap<_, _> = wanted.iter().filter(|it| !notes.contains_key(&*it.1)).map(|it| (&it.1, it.0)).collect();
    let moves: BTreeMap<_, _> = free.into_iter().map(|(to, from)| (id(from.get::<&str>(&paths)), id(to))).collect();
    let changes: Vec<_> = moves.iter().map(|(from, to)| Change::rename(from.clone(), to.clone())).collect();
    if changes.is_empty() {
        return 0;
    }
    let moved = door.links().move_notes(&request(), &changes, None).unwrap();
    let (after, now) = (state(&door, &vault), |id: &NoteId| moves.get(id).unwrap_or(id).clone());
    assert_eq!((after.len(), &moved.links.dangling), (before.len(), &Vec::new()));
    for (id, (bytes, targets)) in &before {
        let (new_bytes, new_targets) = &after[&now(id)];
        assert_eq!(*new_targets, targets.iter().map(now).collect::<Vec<_>>(), "{id}");
        assert_eq!(Encoding::of(bytes), Encoding::of(new_bytes));
        let (old, new) = (decode_text(bytes).unwrap(), decode_text(new_bytes).unwrap());
        let (old, new): (Vec<_>, Vec<_>) = (old.split(JOINT).collect(), new.split(JOINT).collect());
        let changed: Vec<_> = (0..old.len().max(new.len())).filter(|at| old.get(*at) != new.get(*at)).collect();
        assert!(changed.iter().all(|at| at % 2 == 1), "only links change: {old:?} {new:?}");
        assert!(changed.len() <= moved.links.updated.iter().filter(|link| link.source == now(id)).count());
    }
    door.vault().undo(&request(), &vault, &UndoTarget::Request(moved.receipt.request_id)).unwrap();
    assert_eq!(state(&door, &vault), before);
    moved.links.updated.len()
}

#[test]
fn a_move_keeps_every_link_and_every_other_byte() {
    let config = Config { cases: 64, failure_persistence: None, max_shrink_iters: 100, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let cases = (prop::collection::vec(note(), 2..8), prop::collection::vec((any::<Index>(), path()), 1..4));
    let rewritten = Cell::new(0);
    let outcome = runner.run(&cases, |(notes, moves)| {
        rewritten.set(rewritten.get() + check(&notes, &moves));
        Ok(())
    });
    outcome.unwrap();
    assert!(rewritten.get() > 300, "{rewritten:?}");
}
