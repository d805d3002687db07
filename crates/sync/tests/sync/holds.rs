//! What waits for the owner.

use soulfs_sync::Answer;
use soulfs_vault::Change;
use soulfs_vfs::ErrorCode;

use crate::on_each_peer;
use crate::world::{Kind, World, id};

on_each_peer!(a_mass_deletion_is_held_until_it_is_accepted_or_sent_back);

fn a_mass_deletion_is_held_until_it_is_accepted_or_sent_back(kind: Kind) {
    for (answer, left) in [(Answer::Accept, 2), (Answer::Keep, 14)] {
        let world = World::new(kind);
        let [one, other] = ["one", "other"].map(|name| world.machine(name));
        (0..14).for_each(|number| one.put(&format!("{number}.md"), &format!("note {number}\n")));
        world.sync(&[&one, &other]);
        (0..12).for_each(|number| one.write(Change::delete(id(&format!("{number}.md")))));
        world.sync(&[&one]);

        assert_eq!(world.try_sync(&other, None).unwrap_err().code(), ErrorCode::ApprovalNeeded);
        assert_eq!(other.texts().len(), 14);
        world.try_sync(&other, Some(answer)).unwrap();
        world.sync(&[&one, &other]);
        assert_eq!((one.everything(), one.texts().len()), (other.everything(), left));
    }
}

#[test]
fn a_credential_in_unsent_history_stops_the_push_and_not_the_pull() {
    let world = World::new(Kind::Server);
    let [one, other] = ["one", "other"].map(|name| world.machine(name));
    one.put("key.md", &format!("ghp_{}\n", "aB3dE5gH7jK9".repeat(3)));
    one.write(Change::delete(id("key.md")));
    other.put("n.md", "text\n");
    world.sync(&[&other]);
    let refusal = world.try_sync(&one, None).unwrap_err();
    assert!(refusal.code() == ErrorCode::SecretFound && !refusal.message().contains("ghp_"), "{refusal}");
    assert!(one.texts().contains_key("n.md"));
    world.try_sync(&one, Some(Answer::Send)).unwrap();
}
