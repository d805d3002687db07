//! Runs each page's fenced blocks in order, in a scratch `HOME` of its own.
//!
//! `reader.sh` says what is done with a block of each language. A page whose examples assume more than the soul Ada
//! has a file in `pages/` that brings it about, such as `guides-team.sh` for `docs/guides/team.md`. A block that cannot
//! be run needs `<!-- not run: REASON -->` before it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::page::{Page, ROOT};
use crate::remote::served::{CLUSTER, private_authority};
use crate::support::{BINARY, Ran, Scratch};

const NEED_MORE_TOOLS: [&str; 5] = [
    "docs/home.md",
    "docs/sharing.md",
    "docs/guides/embedding.md",
    "docs/guides/team.md",
    "docs/guides/two-laptops.md",
];

fn beside_this_file(name: &str) -> PathBuf {
    Path::new(ROOT).join("tests/cli/manual").join(name)
}

/// What went wrong, if anything did.
fn follow(page: &Page, scratch: &Scratch, variables: &[(&str, String)]) -> Option<String> {
    let mut script = String::from("source \"$READER\"\nprepare\n");
    for block in page.blocks.iter().filter(|block| !block.is_excused) {
        scratch.put(&format!("blocks/{}", block.line), &block.text);
        script += &format!("block {} '{}'\n", block.line, block.language);
    }
    for dir in ["bin", "you", "checkout"] {
        fs::create_dir_all(scratch.path(dir)).unwrap();
    }
    symlink(BINARY, scratch.path("bin/soulfs")).unwrap();
    symlink(Path::new(ROOT).join("examples"), scratch.path("checkout/examples")).unwrap();

    let own_setup = page.path.trim_start_matches("docs/").replace('/', "-").replace(".md", ".sh");
    let root = scratch.path("").canonicalize().unwrap();
    let mut bash = scratch.program("bash");
    bash.args(["-c", &script]).current_dir(root.join("checkout")).envs(variables.iter().cloned());
    bash.env("PATH", format!("{}:{}", root.join("bin").display(), std::env::var("PATH").unwrap()));
    bash.env("HOME", root.join("you")).env("SCRATCH", root).env("READER", beside_this_file("reader.sh"));
    bash.env("OWN_SETUP", beside_this_file("pages").join(own_setup)).env("REPOSITORY", ROOT);
    let ran = Ran::of(bash, b"");
    (ran.status != Some(0)).then(|| format!("{}:\n{}{}", page.path, ran.text(), ran.stderr))
}

#[test]
fn every_example_works() {
    let pages = Page::all().into_iter().filter(|page| !NEED_MORE_TOOLS.contains(&&*page.path));
    let pages = pages.filter(|page| page.blocks.iter().any(|block| !block.is_excused));
    let failures = Vec::from_iter(pages.filter_map(|page| follow(&page, &Scratch::new(), &[])));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[ignore = "needs git, curl and PostgreSQL"]
fn every_example_that_needs_more_tools_works() {
    let failures = NEED_MORE_TOOLS.iter().filter_map(|path| {
        let scratch = Scratch::new();
        for (name, pem) in ["ca", "cert", "key"].into_iter().zip(private_authority()) {
            scratch.put(&format!("checkout/{name}.pem"), pem);
        }
        follow(&Page::read(path), &scratch, &[("DATABASE", CLUSTER.database())])
    });
    let failures = Vec::from_iter(failures);
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_wrong_example_is_caught() {
    let outcome = |text: &str| follow(&Page::parse("docs/made-up.md", text), &Scratch::new(), &[]);
    for (text, complaint) in [
        ("```sh\nsoulfs read soul://ada/none.md | cat\nsoulfs vaults\n```", "note_not_found"),
        ("```sh\nsoulfs vaults\n```\n```text\nkit\n```", "did not print"),
        ("```toml\n[shel]\n```", "unknown key"),
        ("```sh\nsoulfs store connect https://elsewhere.invalid\n```", "needs a stand-in"),
        ("<!-- not run: -->\n```ruby\n1\n```", "neither run nor marked"),
        ("<!-- not run: slow -->\n```sh\n```\n```\n1\n```", "neither run nor marked"),
    ] {
        let failure = outcome(text).unwrap_or_else(|| panic!("this passed: {text}"));
        assert!(failure.contains(complaint), "{failure}");
    }
    assert_eq!(outcome("<!-- not run: it fails -->\n```sh\nfalse\n```"), None);
}
