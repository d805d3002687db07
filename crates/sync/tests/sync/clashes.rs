//! What becomes of two changes that were made meanwhile, whichever machine syncs first.

use soulfs_vault::{Change, ClashKind, Request, UndoTarget};

use crate::on_each_peer;
use crate::world::{Kind, Machine, World, ada, id};

on_each_peer!(each_pair_of_changes_has_its_outcome, two_souls_that_grew_apart_can_meet);

const START: &str = "one\ntwo\nthree\n";

fn act(machine: &Machine, action: &str) {
    let words: Vec<_> = action.split(' ').collect();
    match words[..] {
        ["put", path, text] => machine.put(path, &text.replace('/', "\n")),
        ["append", text] => machine.write(Change::append(id("n.md"), text.replace('/', "\n"))),
        ["edit", old, new] => machine.write(Change::edit(id("n.md"), old, new)),
        ["move", to] => machine.write(Change::rename(id("n.md"), id(to))),
        ["delete"] => machine.write(Change::delete(id("n.md"))),
        _ => panic!("{action}"),
    }
}

fn each_pair_of_changes_has_its_outcome(kind: Kind) {
    use ClashKind::{Deleted, Identity, Line, Name, Renamed};
    // What the machine that syncs first has done, and the other; the notes then, but for the identity note; any clash.
    let cases = [
        ("append a/", "append b/", "n.md one/two/three/a/b/", None),
        ("append a/", "append a/", "n.md one/two/three/a/", None),
        ("put m.md a/", "put m.md b/", "m.md a/b/, n.md one/two/three/", None),
        ("edit one 1", "edit three 3", "n.md 1/two/3/", None),
        ("edit two A", "edit two B", "n.md one/A/B/three/", Some(("n.md", Line))),
        ("put n.md new/", "append b/", "n.md new/b/", None),
        ("append a/", "put n.md new/", "n.md new/a/", None),
        ("delete", "edit two 2", "n.md one/2/three/", Some(("n.md", Deleted))),
        ("edit two 2", "delete", "n.md one/2/three/", Some(("n.md", Deleted))),
        ("delete", "delete", "", None),
        ("move m.md", "append b/", "m.md one/two/three/b/", None),
        ("edit two 2", "move m.md", "m.md one/2/three/", None),
        ("move a.md", "move b.md", "a.md one/two/three/", Some(("a.md", Renamed))),
        ("put m.md a/", "put M.md b/", "M (2).md b/, m.md a/, n.md one/two/three/", Some(("M (2).md", Name))),
        ("put x/a.md a/", "put X/b.md b/", "X/a.md a/, X/b.md b/, n.md one/two/three/", None),
        ("put m.md a/", "move m.md", "m (2).md one/two/three/, m.md a/", Some(("m (2).md", Name))),
        (
            "put Ada.md ---/load:\t[a.md]/---/",
            "put Ada.md ---/load:\t[b.md]/---/",
            "n.md one/two/three/",
            Some(("Ada.md", Identity)),
        ),
    ];
    for (first, second, expected, clash) in cases {
        let world = World::new(kind);
        let [one, other] = ["one", "other"].map(|name| world.machine(name));
        one.put("n.md", START);
        one.put("Ada.md", "---\nload: [n.md]\n---\n");
        world.sync(&[&one, &other]);
        act(&one, first);
        act(&other, second);
        let valid_identity = one.texts().remove("Ada.md");
        world.sync(&[&one, &other, &one]);

        assert_eq!(one.everything(), other.everything(), "{first}; {second}");
        let mut notes = one.texts();
        assert_eq!(notes.remove("Ada.md"), valid_identity);
        let notes = Vec::from_iter(notes.iter().map(|(path, text)| format!("{path} {}", text.replace('\n', "/"))));
        assert_eq!(notes.join(", "), expected, "{first}; {second}");
        assert_eq!(
            one.clashes(),
            Vec::from_iter(clash.map(|(path, kind)| (path.to_owned(), kind))),
            "{first}; {second}"
        );
    }
}

fn two_souls_that_grew_apart_can_meet(kind: Kind) {
    let world = World::new(kind);
    let [one, other] = ["one", "other"].map(|name| world.machine(name));
    for machine in [&one, &other] {
        machine.notes.create_soul(&Request::new("you").unwrap(), &ada()).unwrap();
        machine.write(Change::append(id("MEMORY.md"), format!("- from {}\n", machine.name)));
    }
    world.sync(&[&one, &other, &one]);
    assert_eq!(one.everything(), other.everything());
    assert_eq!(one.texts()["MEMORY.md"], "# Memory\n\n- from one\n- from other\n");
    assert_eq!((one.texts()["Ada.md"].matches("You are Ada.").count(), one.clashes()), (1, Vec::new()));
}

#[test]
fn a_batch_keeps_its_author_so_blame_and_undo_work_anywhere() {
    let world = World::new(Kind::Server);
    let [one, other] = ["one", "other"].map(|name| world.machine(name));
    one.notes.write_batch(&Request::new("you").unwrap().with_id("r1"), &[Change::put(id("n.md"), START)]).unwrap();
    other.notes.write_batch(&Request::new("you").unwrap().with_id("r1"), &[Change::put(id("m.md"), "m\n")]).unwrap();
    world.sync(&[&one, &other, &one]);
    act(&one, "append a/");
    act(&other, "append b/");
    world.sync(&[&one, &other, &one]);
    for machine in [&one, &other] {
        let blame = machine.notes.blame(&id("n.md")).unwrap();
        assert_eq!(
            Vec::from_iter(blame.lines.iter().map(|line| line.actor.as_str())),
            ["you", "you", "you", "one", "other"]
        );
    }
    let by_one = UndoTarget::Actor { name: "one".to_owned(), since: None };
    other.notes.undo(&Request::new("you").unwrap(), &ada(), &by_one).unwrap();
    world.sync(&[&other, &one]);
    assert_eq!(one.texts()["n.md"], "one\ntwo\nthree\nb\n");
    // It knows that batch for undone.
    assert!(one.notes.undo(&Request::new("you").unwrap(), &ada(), &by_one).unwrap().changes.is_empty());
}
