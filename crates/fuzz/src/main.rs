//! Properties of the parsers, each a function of any bytes that panics if it does not hold.
//!
//! `run` builds this around libFuzzer. An ordinary build replays files: `soulfs-fuzz TARGET FILE...`.
//!
//! The targets:
//!
//! | Target | What must hold |
//! |---|---|
//! | `ids`, `paths`, `globs` | They agree with a plain reading of the rules. A suggested id is valid |
//! | `policy_globs` | The same, and ignoring case never loses a match |
//! | `front_matter` | Line endings and the body do not matter, and an error names a line that exists |
//! | `old_paths` | Nothing changes but a root before a vault's name |
//! | `edits` | An anchor edit is a plain replacement, in any encoding and with any line ending |
//! | `parts` | An edit of a section or a key is the same with any line ending. An append removes no line |
//! | `secrets` | A credential is where it is said to be, and an erased text is gone |
//! | `merges` | A merge loses no added line and invents none. That of a sync always succeeds |
//! | `links` | A link is where it says and is seen from both ends, with any line ending |
//! | `moves` | After `--update-links` to any name each link leads where it did, or else nothing has changed |
//! | `search` | Any text is a query and hides no word beside it; a snippet is text of the lines that it names |
//! | `recall` | Any text is a prompt, and a passage is text of its note |
//! | `imported_rules` | Any rules of Claude Code's become a policy that loads |
//! | `remotes` | Any remote gives a project a name, and its password does not matter |
//! | `scripts`, `tools` | No script, and no program of `awk`, `sed`, `jq` or the like, panics or makes an unclean path |
//! | `patches` | A header that names the store is denied wherever it stands, and a file's text is never a header |
//! | `hooks` | No harness gets a verdict that it cannot take, and no other field lets a write to the store through |
//! | `shell` | Quoted text is only text, and nothing hides an earlier denied command |
//! | `shell_wrappers` | A denied command does not pass inside any five of 48 ways to wrap it |
//! | `shell_quotes` | Text in double quotes comes out whole, whatever is expanded beside it |
//! | `shell_beside_bash` | What `bash -n --pretty-print` takes for a substitution, the gate does too |

// `instrument` sets `fuzzing`.
#![allow(unexpected_cfgs)]
#![cfg_attr(fuzzing, no_main)]

mod folder;
mod gate;
mod hooks;
mod input;
mod memory;
mod merging;
mod names;
mod notes;
mod scripts;
mod settings;
mod shell;
mod texts;

type Target = fn(&[u8]);

macro_rules! targets {
    ($($(#[$needs:meta])* $module:ident::$name:ident,)*) => {
        fn target(name: &str) -> Target {
            match name {
                $(stringify!($name) => $module::$name,)*
                _ => panic!("the targets are {:?}", [$(stringify!($name)),*]),
            }
        }

        #[cfg(test)]
        mod kept_inputs {
            $(#[test] $(#[$needs])* fn $name() {
                super::replay(stringify!($name), include_str!(concat!("../inputs/", stringify!($name), ".txt")));
            })*
        }
    };
}

targets! {
    names::ids,
    names::paths,
    names::globs,
    names::policy_globs,
    texts::front_matter,
    texts::old_paths,
    texts::edits,
    texts::parts,
    texts::secrets,
    merging::merges,
    notes::links,
    notes::moves,
    notes::search,
    notes::recall,
    settings::imported_rules,
    settings::remotes,
    scripts::scripts,
    scripts::tools,
    gate::patches,
    hooks::hooks,
    shell::shell,
    shell::shell_wrappers,
    shell::shell_quotes,
    #[ignore = "needs bash 5.2"]
    shell::shell_beside_bash,
}

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(init: {
    // libFuzzer's own hook would end the run at a panic that is caught, as the shell parser's are.
    drop(std::panic::take_hook());
}, |input: &[u8]| {
    static TARGET: std::sync::OnceLock<Target> = std::sync::OnceLock::new();
    TARGET.get_or_init(|| target(&std::env::var("TARGET").unwrap()))(input)
});

#[cfg(not(fuzzing))]
fn main() {
    let mut args = std::env::args().skip(1);
    let target = target(&args.next().unwrap_or_default());
    args.for_each(|file| target(&std::fs::read(file).unwrap()));
}

/// Each line is an input, with the escapes `\\`, `\n`, `\r`, `\t` and `\xHH`.
#[cfg(test)]
fn replay(name: &str, lines: &str) {
    assert!(!lines.is_empty());
    for line in lines.lines() {
        let (mut bytes, mut input) = (line.bytes(), Vec::new());
        let digit = |byte: Option<u8>| char::from(byte.unwrap()).to_digit(16).unwrap() as u8;
        while let Some(byte) = bytes.next() {
            input.push(match (byte == b'\\').then(|| bytes.next()) {
                None | Some(Some(b'\\')) => byte,
                Some(Some(b'n')) => b'\n',
                Some(Some(b'r')) => b'\r',
                Some(Some(b't')) => b'\t',
                Some(Some(b'x')) => digit(bytes.next()) * 16 + digit(bytes.next()),
                _ => panic!("an unknown escape in {line}"),
            });
        }
        println!("{line}");
        target(name)(&input);
    }
}
