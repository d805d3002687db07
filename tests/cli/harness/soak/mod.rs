//! Two synced homes, in which agents and people work at once while soulfs is killed at random, against a model.
//!
//! The work goes in rounds. After each, both homes sync and must hold just what the model says.
//! `SOAK_SECONDS` is for how long new rounds begin, and `SOAK_SEED` seeds the choices. The timing is not seeded.

mod killer;
mod notes;
mod project;

use std::sync::Mutex;
use std::time::{Duration, Instant};

use fastrand::Rng;

use self::killer::Killer;
use self::notes::NotesModel;
use self::project::ProjectModel;
use super::user::User;
use crate::support::Scratch;

/// How many things each worker does in a round.
const TURNS: usize = 12;
/// One round in so many has a redaction. The first has one.
const REDACTION_EVERY: usize = 4;
const AGENTS: [&str; 2] = ["codex", "pi"];

fn setting(name: &str) -> u64 {
    std::env::var(name).map_or(0, |value| value.parse().unwrap())
}

#[test]
#[ignore = "needs git"]
fn nothing_is_lost_doubled_or_back_whatever_is_killed() {
    let users = [User::of(Scratch::with_ada()), User::of(Scratch::new())];
    let remote = users[0].new_remote();
    for user in &users {
        user.syncing(&format!("sync add {remote}")).ok();
    }
    let mut random = Rng::with_seed(setting("SOAK_SEED"));
    let (killer, notes) = (Killer::default(), Mutex::new(NotesModel::default()));
    let mut projects = [ProjectModel::begin(&users[0]), ProjectModel::begin(&users[1])];
    let end = Instant::now() + Duration::from_secs(setting("SOAK_SECONDS"));

    for round in 0.. {
        let has_redaction = round % REDACTION_EVERY == 0;
        let secret = has_redaction.then(|| notes::plant_secret(&users, &notes, round));
        std::thread::scope(|scope| {
            let (killer, notes) = (&killer, &notes);
            for (place, (user, project)) in users.iter().zip(&mut projects).enumerate() {
                for agent in AGENTS {
                    let mut random = random.fork();
                    scope.spawn(move || {
                        (0..TURNS).for_each(|_| notes::agent_writes(user, agent, notes, killer, &mut random))
                    });
                }
                let mut owners_random = random.fork();
                scope.spawn(move || {
                    for _ in 0..TURNS / 3 {
                        notes::person_types(user, place, notes);
                        killer.finish(|| user.command_with_git("sync"), "", &mut owners_random).ok();
                    }
                });
                let mut projects_random = random.fork();
                scope.spawn(move || (0..TURNS).for_each(|_| project.take_turn(killer, &mut projects_random)));
            }
            if let Some(secret) = &secret {
                let user = &users[random.usize(..users.len())];
                killer.finish(|| user.command_with_git("redact --yes"), secret, &mut random).ok();
            }
        });

        users.iter().for_each(notes::accept_held_typing);
        for user in users.iter().chain(&users) {
            killer.spare(|| user.command_with_git("sync"), "").ok();
        }
        for user in &users {
            notes.lock().unwrap().check(user);
            user.line("doctor").ok();
        }
        if let Some(secret) = &secret {
            notes::check_erased(&users, secret);
        }
        println!("round {round}: {}; {} lines in the notes", killer.tally(), notes.lock().unwrap().count());
        if Instant::now() >= end {
            break;
        }
    }
    assert!(killer.has_killed());
}
