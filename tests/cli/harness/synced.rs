//! What a conversation hears of a sync.

use super::user::User;
use crate::support::Scratch;

#[test]
fn what_has_come_in_since_the_start_is_given_at_the_next_prompt_and_only_once() {
    let user = User::of(Scratch::with_ada());
    std::fs::create_dir(user.path("folder")).unwrap();
    user.run(&["attach", "folder", "ada"]).ok();
    user.starts_in("codex", "project", "startup").ok();
    user.put("folder/MEMORY.md", user.read("folder/MEMORY.md") + "- Written elsewhere.\n");
    user.run(&["sync"]).ok();
    assert!(user.prompts("codex", "project", "Hello").context().contains("Written elsewhere."));
    assert_eq!(user.prompts("codex", "project", "Hello").ok(), "");
}
