//! `remember` and `forget`.

use soulfs_memory::{MemoryScope, Remembered};
use soulfs_vault::IdentityRequest;
use soulfs_vfs::{Encoding, ErrorCode, Result};

use crate::{Ada, OWN, SHOP, request, shop};

impl Ada {
    fn remember(&self, text: &str, scope: Option<MemoryScope>) -> Remembered {
        self.in_shop(|memory| memory.remember(&request(), text, scope)).unwrap()
    }

    fn forget(&self, text: &str) -> Result<String> {
        self.in_shop(|memory| memory.forget(&request(), text, None)).map(|forgotten| forgotten.line)
    }
}

#[test]
fn a_fact_is_one_dated_line_and_is_stored_once() {
    let ada = Ada::new();
    let saved = ada.remember("- Deploys are\r\non Tuesdays.\n# Heading\u{1b}[2J", None);
    let today = jiff::ZonedDateTime::now().date();
    assert_eq!(ada.text(SHOP), format!("# Memory\n\n- {today}: Deploys are on Tuesdays. # Heading [2J\n"));
    assert!(saved.receipt.is_some() && saved.loads);
    assert!(ada.remember("deploys are on  tuesdays. # heading [2j", None).receipt.is_none());
    assert_eq!(ada.text(SHOP).lines().count(), 3);
}

#[test]
fn what_holds_everywhere_is_not_saved_again_for_a_project_but_a_projects_fact_can_become_global() {
    let ada = Ada::new();
    ada.remember("Short answers.", Some(MemoryScope::Global));
    let again = ada.remember("Short answers", None);
    assert!(again.receipt.is_none() && again.id.to_string() == OWN);
    ada.remember("Use tabs.", None);
    let widened = ada.remember("Use tabs.", Some(MemoryScope::Global));
    assert!(widened.receipt.is_some() && widened.close_matches[0].id.to_string() == SHOP);
}

#[test]
fn the_reply_shows_what_a_new_fact_contradicts() {
    let ada = Ada::new();
    ada.put(OWN, "- Deploys are on Tuesdays.\n- The user drinks tea.");
    let reply = ada.remember("Deploys moved to Thursdays.", None).to_string();
    assert!(reply.contains("Deploys are on Tuesdays.") && !reply.contains("tea"), "{reply}");
}

#[test]
fn writers_at_once_store_each_fact_once() {
    let ada = Ada::new();
    std::thread::scope(|scope| {
        for writer in 0..8 {
            let ada = &ada;
            scope.spawn(move || [ada.remember("Shared.", None), ada.remember(&format!("Own {writer}."), None)]);
        }
    });
    let text = ada.text(SHOP);
    assert_eq!(["# Memory", "Shared.", "Own "].map(|part| text.matches(part).count()), [1, 1, 8], "{text}");
}

#[test]
fn bad_facts_are_refused_by_name() {
    let ada = Ada::new();
    let refusal = |text: &str| ada.in_shop(|memory| memory.remember(&request(), text, None)).unwrap_err().code();
    assert_eq!(["", " \n\0", "- ", "..."].map(refusal), [ErrorCode::InvalidAnchor; 4]);
    assert_eq!(refusal(&"long ".repeat(500)), ErrorCode::TooLarge);
    let outside = |scope| ada.in_project(None, |memory| memory.remember(&request(), "Fact.", scope));
    assert_eq!(outside(Some(MemoryScope::Project)).unwrap_err().code(), ErrorCode::NotFound);
    assert_eq!(outside(None).unwrap().id.to_string(), OWN);
}

#[test]
fn a_memory_note_that_does_not_load_is_said_not_to() {
    let ada = Ada::new();
    ada.put("soul://ada/Ada.md", "---\nload: [core/**]\n---\n");
    assert!(!ada.remember("Fact.", Some(MemoryScope::Global)).loads);
}

#[test]
fn forgetting_changes_no_other_byte_however_the_note_is_saved() {
    for encoding in [Encoding::Utf8, Encoding::Utf8Bom, Encoding::Utf16Le] {
        for ending in ["\n", "\r\n"] {
            let ada = Ada::new();
            let saved = |text: &str| encoding.encode(&text.replace('\n', ending));
            ada.put(OWN, saved("# Memory\n\n- One\n- 2030-01-01: Cafe\u{301} at nine\n  or ten\n\n- Last"));
            assert!(ada.remember("CAFÉ at nine or ten.", None).receipt.is_none());
            ada.forget("café at nine").unwrap();
            assert_eq!(ada.bytes(OWN), saved("# Memory\n\n- One\n\n- Last"));
        }
    }
}

#[test]
fn forgetting_takes_one_memory_or_none() {
    let ada = Ada::new();
    let text = "# Port\n- Port 80\n- Port 8080 is the proxy\n- Port 8080 is closed at night\n```\n- in code\n```\n";
    ada.put(SHOP, text);
    let refusal = |text| ada.forget(text).unwrap_err().code();
    assert_eq!(refusal("port 8080"), ErrorCode::AnchorAmbiguous);
    assert_eq!(["prox", "in code", "Port 8081 is the proxy"].map(refusal), [ErrorCode::AnchorNotFound; 3]);
    assert_eq!(ada.text(SHOP), text);
    assert_eq!(ada.forget("port 80").unwrap(), "- Port 80");
    assert_eq!(ada.forget("the proxy").unwrap(), "- Port 8080 is the proxy");
}

#[test]
fn a_wide_glob_loads_no_other_projects_notes() {
    let ada = Ada::new();
    ada.put("soul://ada/Ada.md", "---\nload: [MEMORY.md, 'projects/**']\n---\n");
    for id in [SHOP, "soul://ada/projects/github.com+acme+blog/MEMORY.md", "soul://ada/projects/plans/a.md"] {
        ada.put(id, "text");
    }
    let mut wanted = IdentityRequest::default();
    wanted.project = Some(shop().name);
    let identity = ada.home.vault().load_identity(&wanted).unwrap();
    let loaded: Vec<_> = identity.documents.iter().skip(2).map(|document| document.id.to_string()).collect();
    assert_eq!(loaded, [OWN, SHOP, "soul://ada/projects/plans/a.md"]);
}

#[test]
fn forgetting_takes_no_other_fact_along_and_no_half_of_one() {
    let ada = Ada::new();
    let text = "Never\nrun the script\nunwatched.\n\n- Databases\n  - Staging is 5433\n  - Live is 5432\n## A\n- Slow\n## B\n- Slow\n";
    ada.put(SHOP, text);
    let refusals = ["run the script", "databases", "slow"].map(|text| ada.forget(text).unwrap_err().code());
    assert_eq!(refusals, [ErrorCode::InvalidEdit, ErrorCode::InvalidEdit, ErrorCode::AnchorAmbiguous]);
    ada.forget("5433").unwrap();
    assert_eq!(ada.text(SHOP), text.replace("  - Staging is 5433\n", ""));
}

#[test]
fn a_date_that_was_typed_is_part_of_the_fact_and_a_new_line_ends_as_the_notes_do() {
    let ada = Ada::new();
    ada.put(SHOP, "# Memory\r\n");
    assert!(["2090-03-01: Freeze", "2090-06-01: Freeze"].iter().all(|text| ada.remember(text, None).receipt.is_some()));
    assert!(ada.forget("2090-03-01: Freeze").unwrap().ends_with("2090-03-01: Freeze"));
    assert!(ada.text(SHOP).ends_with(": 2090-06-01: Freeze\r\n"));
}
