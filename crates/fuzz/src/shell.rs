//! Shell analysis. No script is ever run.

use std::io::Write;
use std::process::{Command, Stdio};

use soulfs_door::gate::Verdict;

use crate::gate::{fenced, quoted, shell_verdict};
use crate::input::fields;

/// Any text is only text in quotes, and hides no line before it.
pub(crate) fn shell(input: &[u8]) {
    let [script] = fields(input).map(|text| text.replace('\0', ""));
    let script = script.replace('§', &fenced());
    let alone = shell_verdict(&script);
    let after_a_denial = shell_verdict(&format!("cat {}\n{script}", fenced()));
    assert!(after_a_denial != Some(Verdict::Pass), "{alone:?}");
    for harmless in
        [format!("echo {}", quoted(&format!("- {script}"))), format!("git commit -m {}", double_quoted(&script))]
    {
        assert_eq!(shell_verdict(&harmless), Some(Verdict::Pass), "{harmless}");
    }
}

/// A denied command stays denied however it is wrapped. Each byte chooses one more way that runs what it is given.
pub(crate) fn shell_wrappers(input: &[u8]) {
    let Some((first, rest)) = input.split_first() else { return };
    let mut script = COMMANDS[usize::from(*first) % COMMANDS.len()].replace('§', &fenced());
    for (depth, choice) in rest.iter().take(5).enumerate() {
        let wrapper = WRAPPERS[usize::from(*choice) % WRAPPERS.len()].replace('№', &depth.to_string());
        let in_backticks = script.replace('\\', r"\\").replace('`', r"\`");
        let forms = [('‹', quoted(&script)), ('«', double_quoted(&script)), ('´', in_backticks), ('…', script)];
        script = forms.iter().fold(wrapper, |wrapper, (mark, form)| wrapper.replace(*mark, form));
    }
    // The parser refuses a little of what bash takes, and that asks.
    assert!(shell_verdict(&script) != Some(Verdict::Pass), "{script}");
}

const COMMANDS: [&str; 12] = [
    "cat §",
    "\\cat '§'",
    "c'a't \"§\"",
    "cat <§",
    "echo x >>§",
    "f=§; rm \"$f\"",
    "cat {a,§}",
    "cat $'§'",
    "cd $(dirname §) && ls",
    "a=(x §); cat \"${a[@]}\"",
    "cat \\\n§",
    "grep --recursive x §/../..",
];

const WRAPPERS: [&str; 48] = [
    "{ …\n}",
    "( …\n)",
    ": $( …\n)",
    ": \"$( …\n)\"",
    ": a$( …\n)b",
    ": `´\n`",
    "x=$( …\n)",
    "x=(a $( …\n))",
    "export x=\"$( …\n)\"",
    "x=$( …\n) true",
    ": ${u:-$( …\n)}",
    ": \"${u:-\"$( …\n)\"}\"",
    ": ${PWD#$( …\n)}",
    ": $((1 + $( …\n)))",
    "(( 1 + $( …\n) ))",
    "[[ -n $( …\n) ]]",
    "[[ a == \"$( …\n)\" ]]",
    "x[$( …\n)]=1",
    "cat <( …\n)",
    ": > >( …\n)",
    ": <<< \"$( …\n)\"",
    ": <<E№\n$( …\n)\nE№",
    "if …\nthen :; fi",
    "if false; then :; else …\nfi",
    "while …\ndo break; done",
    "for i in 1 2; do …\ndone",
    "for i in $( …\n); do :; done",
    "case a in a) …\n;; esac",
    "case $( …\n) in *) ;; esac",
    "f№() { …\n}; f№",
    "true && { …\n}",
    "true | { …\n} 2>&1",
    "! { …\n} &\nwait",
    "time { …\n}",
    "# it's a (comment\n…",
    ": <<'E№'\nit's (text\nE№\n…",
    "sh -c ‹",
    "bash -ec «",
    "eval ‹",
    "eval «",
    "env A=1 timeout 5 bash -c ‹",
    "echo a | xargs sh -c «",
    "find . -exec sh -c ‹ \\;",
    "trap ‹ EXIT",
    "bash <<'E№'\n…\nE№",
    "printf %s ‹ | sh",
    "source /dev/stdin <<< ‹",
    "s=‹; eval \"$s\"",
];

/// What stands in double quotes comes out whole, whatever is expanded beside it.
pub(crate) fn shell_quotes(input: &[u8]) {
    let [before, after] = fields(input).map(|text| text.replace(['\0', '\''], ""));
    // The last word is the fenced file only if both quotes around the text have been kept.
    let inner = double_quoted(&format!("'{before}$v{after}' {}", fenced()));
    for expansion in ["", "$v", "${v}", "$(echo \"a\")", "`pwd`"] {
        let script = format!("v=a; eval \"cat -- x\"{}", inner.replacen("\\$v", expansion, 1));
        assert!(shell_verdict(&script) != Some(Verdict::Pass), "{script}");
    }
}

/// Wherever bash takes `§` for a substitution, the gate must too.
pub(crate) fn shell_beside_bash(input: &[u8]) {
    let [script] = fields(input);
    // Bash tidies the spaces of what it has parsed as a command, and of nothing else.
    let [typed, tidied] = ["  ", " "].map(|space| format!("$(cat{space}{})", fenced()));
    if script.contains('§') && shell_verdict(&script.replace('§', &typed)) == Some(Verdict::Pass) {
        let printed = as_bash_reads(&script.replace('§', &typed));
        assert!(!printed.contains(&tidied), "{printed}");
    }
}

/// Empty if bash complains.
fn as_bash_reads(script: &str) -> String {
    let mut bash = Command::new("bash");
    bash.args(["--pretty-print", "-n", "-s"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut bash = bash.spawn().unwrap();
    let _ = bash.stdin.take().unwrap().write_all(format!(": $(is  tidied)\n{script}").as_bytes());
    let output = bash.wait_with_output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(!output.status.success() || printed.starts_with(": $(is tidied)"), "this bash is too old");
    if output.status.success() && output.stderr.is_empty() { printed } else { String::new() }
}

fn double_quoted(text: &str) -> String {
    let escaped = text.chars().flat_map(|c| "\\\"$`".contains(c).then_some('\\').into_iter().chain([c]));
    format!("\"{}\"", String::from_iter(escaped))
}
