//! The steps of adding a store that the compiler cannot ask for.

use soulfs_door::StoreKind;

fn source(path: &str) -> String {
    std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// The variants of `StoreKind`, from its source, since a list in the code could lack one.
fn variants() -> Vec<String> {
    let source = source("crates/home/src/store.rs");
    let body = source.split_once("pub enum StoreKind {").unwrap().1.split_once("\n}").unwrap().0;
    let lines = body.lines().map(str::trim).filter(|line| !line.starts_with("//"));
    lines.filter_map(|line| line.strip_suffix(',')).map(str::to_owned).collect()
}

#[test]
fn each_kind_of_store_has_its_name_its_suites_and_its_place_in_the_manual() {
    let suites = source("crates/stores/tests/contract/main.rs") + &source("tests/cli/remote/contract.rs");
    let fixtures: Vec<_> = suites.split("storage_suite!(").skip(1).map(|call| call.split([',', ')']).nth(1)).collect();
    let manual = source("docs/home.md");
    let columns = manual.lines().find(|line| line.starts_with("| Capability |")).unwrap();

    assert!(variants().contains(&"Delta".to_owned()));
    for variant in variants() {
        let name = variant.to_lowercase();
        let kind = StoreKind::named(&name).unwrap_or_else(|| panic!("add {variant} to `StoreKind::named`"));
        assert!(
            fixtures.iter().flatten().any(|fixture| fixture.trim() == variant),
            "run `storage_suite!` on a fixture named {variant}"
        );
        assert!(
            kind == StoreKind::default() || source("tests/cli/every_store.rs").contains(&format!("run_on(\"{name}\"")),
            "run the agents' tests on {name}, in every_store.rs"
        );
        assert!(columns.contains(&format!("| {name} ")), "give {name} a column in docs/home.md");
    }
}
