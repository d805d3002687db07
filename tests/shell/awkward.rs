//! A seeded generator that gives awkward operands and files to each command that changes files.

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::cases::Case;

/// Files with awkward names, and awkward kinds of file.
const SETUP: &str = r#"mkdir -p e/d 'a dir' && echo keep > e/d/keep && echo 1 > 'a b' && echo 2 > ./-f &&
    echo 3 > $'new\nline' && echo 4 > '*' && echo 5 > $'cafe\u0301' && echo 6 > "it's" && echo 7 > e/a.md &&
    echo 8 > locked && chmod 444 locked && echo 9 > twin && ln twin hard &&
    mkdir links && ln -s ../b.md links/file && ln -s ../d links/folder && ln -s ../none links/gone &&
    tar cf pack.tar d a.md && gzip -k lf.txt && (diff -u a.md b.md --label a --label b > p.diff; true) &&
    find . ! -type l -exec touch -d 2024-05-06 {} +"#;

/// As a script would write them. Real bash gets them too, so none but `/dev/null` may lead out of the temporary folder:
/// `"$unset"/` would be the machine's root.
const OPERANDS: &str = r#""" $unset "$unset" . .. ./ d/. d/.. d/s/../s nope nope/ nope/x nope/.. a.md a.md/ a.md/.
    a.md/x ./a.md ../w/a.md "$PWD"/a.md b.md b.md d d/ d// d/s d/x.md d/* d/.* e e/ e/d e/a.md emptydir emptydir/ emptydir/*
    a\ b a\ dir ./-f $'new\nline' \* $'cafe\u0301' it\'s *.md *.none crlf.txt nonl.txt bom.md bin.dat l1.txt empty.txt
    old.md run.sh locked hard links/file links/folder links/folder/ links/folder/x.md links/folder/.. links/gone
    lf.txt.gz /dev/null"#;

/// Each `%` becomes an operand.
const COMMANDS: &[&str] = &[
    "rm %",
    "rm -f % %",
    "rm -r %",
    "rm -rf % %",
    "rm -d %",
    "rmdir %",
    "rmdir -p %",
    "mkdir %",
    "mkdir -p % %",
    "mv % %",
    "mv -f % % %",
    "mv -n % %",
    "mv -u % %",
    "mv -T % %",
    "mv -t % % %",
    "for f in % %; do mv \"$f\" %; done",
    "cp % %",
    "cp % % %",
    "cp -f % %",
    "cp -n % %",
    "cp -p % %",
    "cp -r % %",
    "cp -a % %",
    "cp -r % % %",
    "cp -rT % %",
    "install -D % %",
    "touch % %",
    "touch -c -d 2021-01-01 %",
    "chmod 600 %",
    "chmod -R go-r %",
    "truncate -s 2 %",
    "echo new > %",
    "echo new >> %",
    "cat % > %",
    "cat % >> %",
    "echo new | tee % %",
    "sed -i s/a/X/ % %",
    "sed -i.bak 1d %",
    "sed -n 'w out' %",
    "awk -v to=% '{ print > to }' %",
    "sort -o % %",
    "uniq % %",
    "split -l 1 % %",
    "find % -delete",
    "find % -name '*.md' -delete",
    "find % -maxdepth 0 -exec rm -r {} +",
    "printf '%s\\0' % % | xargs -0 rm -f",
    "cd % && rm -f x.md a.md",
    "diff -q % % > /dev/null && rm -f b.md",
    "cmp -s % % && rm -f b.md",
    "[ % -ef % ] || rm a.md",
    "patch -s % p.diff",
    "gzip % && gunzip %.gz",
    "gunzip %",
    "tar xf pack.tar -C %",
    "tar cf new.tar % && mkdir out && tar xf new.tar -C out; rm -f new.tar",
    "mktemp -p % > /dev/null && find . -name 'tmp.*' -delete",
];

/// `rounds` cases for each command.
pub(crate) fn cases(seed: u64, rounds: u64) -> Vec<Case> {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
    let spaced = OPERANDS.replace(r"\ ", "\0");
    let operands: Vec<String> = spaced.split_whitespace().map(|operand| operand.replace('\0', r"\ ")).collect();
    let mut cases = Vec::new();
    for command in COMMANDS {
        for _ in 0..rounds {
            let script = fill(command, || &operands[random.random_range(0..operands.len())]);
            // Ending well has the changes applied, so that they are compared also after a failure.
            let script = format!("{script}; echo $?");
            cases.push(Case { file: format!("seed {seed}"), setup: SETUP.to_owned(), script, is_refused: false });
        }
    }
    cases
}

/// Puts an operand in the place of each `%` that starts a word. `%.gz` gets the one before it again.
fn fill<'a>(command: &str, mut pick: impl FnMut() -> &'a String) -> String {
    let mut last = "";
    let mut words = Vec::new();
    for word in command.split(' ') {
        words.push(match word {
            "%.gz" => format!("{last}.gz"),
            "%" | "%;" | "to=%" => {
                last = pick();
                word.replace('%', last)
            }
            _ => word.to_owned(),
        });
    }
    words.join(" ")
}
