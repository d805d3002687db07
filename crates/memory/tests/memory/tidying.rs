//! Staying small.

use soulfs_memory::{Tidied, TidyOptions};
use soulfs_vault::UndoTarget;
use soulfs_vfs::{ErrorCode, Result};

use crate::{Ada, OWN, SHOP, request};

const OWN_ARCHIVE: &str = "soul://ada/MEMORY-archive.md";
const SHOP_ARCHIVE: &str = "soul://ada/projects/github.com+acme+shop/MEMORY-archive.md";

fn facts(year: usize, count: usize) -> String {
    (0..count)
        .map(|number| format!("- {year}-01-01: Fact {number} of {year} takes up some room in the note.\n"))
        .collect()
}

impl Ada {
    fn tidy(&self, options: TidyOptions) -> Result<Tidied> {
        self.in_shop(|memory| memory.tidy(&request(), &options))
    }
}

#[test]
fn the_oldest_lines_of_both_memories_go_in_one_batch_and_none_is_lost() {
    let ada = Ada::new();
    let (own, of_shop) = (format!("# Memory\n\nProse stays.\n\n{}", facts(2020, 60)), facts(2021, 120));
    ada.put(OWN, own.clone());
    ada.put(SHOP, of_shop.clone());
    let crowding =
        ada.in_shop(|memory| memory.remember(&request(), "Fact 0 of 2021 takes up some room in the note", None));
    assert_eq!(crowding.unwrap().crowding.unwrap().to_string().matches(SHOP).count(), 1);

    let preview = ada.tidy(TidyOptions { dry_run: true, ..TidyOptions::default() }).unwrap();
    assert!(
        preview.receipt.is_none() && ada.text(OWN) == own && preview.moves[0].diff.contains("-- 2021-01-01: Fact 0 ")
    );
    let done = ada.tidy(TidyOptions { confirm: Some(preview.confirm), ..TidyOptions::default() }).unwrap();
    assert!(done.crowding.is_none() && (5900..=6000).contains(&done.bytes_after), "{done:?}");
    assert!(ada.text(OWN).starts_with("# Memory\n\nProse stays.\n\n- 2020-01-01: Fact 50 "));
    let without_title = |id| ada.text(id).replace("# Memory\n\n", "");
    assert_eq!(without_title(SHOP_ARCHIVE) + &ada.text(SHOP), of_shop);
    assert_eq!(without_title(OWN_ARCHIVE), facts(2020, 50));
    assert!(ada.tidy(TidyOptions::default()).unwrap().moves.is_empty());

    let batch = UndoTarget::Request(done.receipt.unwrap().request_id);
    ada.home.vault().undo(&request(), &"ada".parse().unwrap(), &batch).unwrap();
    assert_eq!([ada.text(OWN), ada.text(SHOP)], [own, of_shop]);
}

#[test]
fn by_date_only_dated_lines_go_and_each_keeps_its_heading() {
    let ada = Ada::new();
    ada.put(
        OWN,
        "- Undated\r\n## Staging\r\n- 2020-01-01: Port 80\r\n- 2031-01-01: New\r\n## Live\r\n- 2020-01-01: Port 81",
    );
    ada.tidy(TidyOptions { before: "2030-01-01".parse().ok(), ..TidyOptions::default() }).unwrap();
    assert_eq!(ada.text(OWN), "- Undated\r\n## Staging\r\n- 2031-01-01: New\r\n## Live\r\n");
    assert_eq!(
        ada.text(OWN_ARCHIVE),
        "# Memory\n\n\n## Staging\n\n- 2020-01-01: Port 80\n\n## Live\n\n- 2020-01-01: Port 81\n"
    );
    assert_eq!(ada.in_shop(|memory| memory.forget(&request(), "Port 81", None)).unwrap().id.to_string(), OWN_ARCHIVE);
}

#[test]
fn a_stale_preview_and_an_archive_that_would_load_are_refused() {
    let ada = Ada::new();
    ada.put(OWN, facts(2020, 200));
    let confirm = Some(ada.tidy(TidyOptions { dry_run: true, ..TidyOptions::default() }).unwrap().confirm);
    ada.put(OWN, facts(2019, 200));
    assert_eq!(
        ada.tidy(TidyOptions { confirm, ..TidyOptions::default() }).unwrap_err().code(),
        ErrorCode::RevisionConflict
    );
    ada.put("soul://ada/Ada.md", "---\nload: ['*.md']\n---\n");
    assert_eq!(ada.tidy(TidyOptions::default()).unwrap_err().code(), ErrorCode::InvalidIdentity);
    assert_eq!(ada.text(OWN), facts(2019, 200));
}

#[test]
fn standing_rules_stay_an_archived_fact_can_come_back_and_a_rule_of_the_policy_is_not_shed() {
    let ada = Ada::new();
    let rules = "- Be brief\n\nNever:\n- force push\n";
    ada.put(OWN, rules.to_owned() + &facts(2020, 200));
    let policy = ada.home.dir().join("policy.toml");
    std::fs::write(&policy, format!("[read]\ndeny = [{{ match = '{OWN}', harnesses = ['pi'] }}]")).unwrap();
    assert_eq!(ada.tidy(TidyOptions::default()).unwrap_err().code(), ErrorCode::Denied);
    std::fs::remove_file(policy).unwrap();
    ada.tidy(TidyOptions::default()).unwrap();
    assert!(ada.text(OWN).starts_with(rules));

    let first = "Fact 0 of 2020 takes up some room in the note.";
    ada.in_project(None, |memory| memory.remember(&request(), first, None)).unwrap();
    assert!(ada.text(OWN).contains(first) && !ada.text(OWN_ARCHIVE).contains(first));
}
