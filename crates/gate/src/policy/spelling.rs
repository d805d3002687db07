//! Rules as people write them for other programs. Each is understood, or refused with the spelling that works here.
//!
//! A rule that is accepted and can never match is the worst kind: its owner believes that it holds.
//!
//! | Written | What happens |
//! |---|---|
//! | `git push:*` in `[shell]` | It also means `git push *` |
//! | Quotes, `{a,b}`, `~` and `$HOME` in `[shell]` | They are read as the shell reads them |
//! | `mcp__github` in `[tool]` | It also means `mcp__github__*` |
//! | `Bash(git push *)`, `Read(./.env)`, `Edit(src/**)` | Refused. Write the pattern alone, in `[shell]`, `[read]` or `[write]` |
//! | `curl * \| sh`, `a && b`, `* > file`, `echo $KEY` | Refused. A rule is about one command, after expansion; name a file in `[write]` |
//! | `WebFetch`, `mcp__github` in `[shell]` | Refused. A tool goes in `[tool]` |
//! | `!name`, `^regex`, `Edit\|Write`, `dir\file`, `/soul/ada` | Refused. Use `except`, `*`, a list, `/` and `soul://` |

use soulfs_rules::{Pattern, alternatives};

use crate::place::NOTES;

/// Where soulfs's own tools show vaults. Rules know a note only by its id.
const VAULT_MOUNT: &str = "/soul/";
const SHELL_TOOLS: [&str; 6] = ["Bash", "Shell", "PowerShell", "ShellTool", "run_shell_command", "bash"];
const READING_TOOLS: [&str; 5] = ["Read", "Grep", "Glob", "LS", "NotebookRead"];
const WRITING_TOOLS: [&str; 4] = ["Edit", "Write", "MultiEdit", "NotebookEdit"];
const OTHER_TOOLS: [&str; 5] = ["WebFetch", "WebSearch", "Task", "Agent", "TodoWrite"];

/// Why a pattern cannot be used, and what to write instead.
pub(super) struct BadPattern {
    pub(super) why: &'static str,
    pub(super) hint: String,
}

fn refuse<T>(why: &'static str, hint: impl Into<String>) -> Result<T, BadPattern> {
    Err(BadPattern { why, hint: hint.into() })
}

impl From<&'static str> for BadPattern {
    fn from(why: &'static str) -> Self {
        Self { why, hint: "correct it; a backslash makes the next character plain".to_owned() }
    }
}

/// The tool and the text between the parentheses of `Tool(text)`.
pub(super) fn tool_call(text: &str) -> Option<(&str, &str)> {
    let (tool, inner) = text.trim().strip_suffix(')')?.split_once('(')?;
    let is_name = !tool.is_empty() && tool.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    is_name.then_some((tool, inner.trim()))
}

/// The table and the pattern that say what a harness's `tool(inner)` does, if that is a shell or a file tool.
pub(super) fn translated(tool: &str, inner: &str) -> Option<(&'static str, String)> {
    if SHELL_TOOLS.contains(&tool) {
        return Some(("shell", with_arguments(inner).unwrap_or_else(|| inner.to_owned())));
    }
    // Claude Code's paths are those of a .gitignore, with `//` for the root of the disk.
    let path = match inner.strip_prefix('/').or(inner.strip_prefix("./")) {
        Some(anchored) => anchored.to_owned(),
        None if inner.trim_end_matches('/').contains('/') => inner.to_owned(),
        None => format!("**/{inner}"),
    };
    match tool {
        _ if READING_TOOLS.contains(&tool) => Some(("read", path)),
        _ if WRITING_TOOLS.contains(&tool) => Some(("write", path)),
        _ => None,
    }
}

/// `takes_any_tool` is false for a path, since `Photos(2020)` is a name.
fn check_not_a_tool_call(text: &str, takes_any_tool: bool) -> Result<(), BadPattern> {
    const WHY: &str = "it is a harness's own spelling, which never matches here";
    let Some((tool, inner)) = tool_call(text) else { return Ok(()) };
    match translated(tool, inner) {
        Some((table, pattern)) => refuse(WHY, format!("write {pattern:?} in [{table}]")),
        None if takes_any_tool || inner.starts_with("domain:") => {
            refuse(WHY, format!("write {tool:?} in [tool], which holds for all its calls; no rule sees its arguments"))
        }
        None => Ok(()),
    }
}

fn check_not_a_regex(text: &str) -> Result<(), BadPattern> {
    if text.starts_with('^') {
        return refuse("it is a regular expression", "leave out `^` and `$`, and write `*` for `.*`");
    }
    Ok(())
}

/// Refuses a tool's name where a command is wanted.
fn check_not_a_tools_name(text: &str) -> Result<(), BadPattern> {
    let is_built_in = [&SHELL_TOOLS[..], &READING_TOOLS, &WRITING_TOOLS, &OTHER_TOOLS].concat().contains(&text);
    if text.starts_with("mcp__") || (is_built_in && text != "bash") {
        return refuse("it is a tool's name, and no command", format!("put {text:?} in [tool]"));
    }
    Ok(())
}

/// `git push *` for Claude Code's `git push:*`.
fn with_arguments(text: &str) -> Option<String> {
    let start = text.strip_suffix(":*")?;
    let ends_in_word = !start.is_empty() && !start.ends_with([' ', '*']);
    ends_in_word.then(|| format!("{start} *"))
}

/// The patterns of a `[shell]` rule. They meet a command after the shell has read it, so they are read likewise.
pub(super) fn command_patterns(written: &str, user_home: Option<&str>) -> Result<Vec<Pattern>, BadPattern> {
    let text = written.split_whitespace().collect::<Vec<_>>().join(" ");
    check_not_a_tool_call(&text, true)?;
    check_not_a_regex(&text)?;
    check_not_a_tools_name(&text)?;
    // As it stands it still counts: `npm run test:*` also means `npm run test:unit`.
    let mut texts = vec![text.clone()];
    if text.contains(['\'', '"', '\\', '~', '$', '|', '&', ';', '<', '>']) {
        texts.push(as_the_shell_reads(&text, user_home)?);
    }
    let with_lists = texts.iter().filter(|text| text.contains('{') && text.contains(','));
    let listed: Vec<_> = with_lists.flat_map(|text| alternatives(text).unwrap_or_default()).collect();
    texts.extend(listed);
    let open_ended: Vec<_> = texts.iter().filter_map(|text| with_arguments(text)).collect();
    texts.extend(open_ended);
    texts.dedup();
    Ok(texts.iter().map(|text| Pattern::wildcard(text)).collect())
}

/// Without its quotes, and with the home folder written out.
fn as_the_shell_reads(text: &str, user_home: Option<&str>) -> Result<String, BadPattern> {
    let (mut plain, mut quote, mut rest) = (String::new(), None, text);
    while let Some(c) = rest.chars().next() {
        let starts_word = plain.is_empty() || plain.ends_with([' ', '=']);
        let names_home = match c {
            '~' => quote.is_none() && starts_word,
            _ => quote != Some('\''),
        };
        if let Some((home, after)) = user_home.zip(after_home(rest)).filter(|_| names_home) {
            plain.push_str(&home.replace('*', r"\*"));
            rest = after;
            continue;
        }
        rest = &rest[c.len_utf8()..];
        match (c, quote) {
            ('\'' | '"', None) if rest.contains(c) => quote = Some(c),
            (_, Some(open)) if c == open => quote = None,
            ('\\', None) if rest.starts_with([' ', ';', '|', '&', '<', '>', '(', ')', '$', '\'', '"']) => {
                plain.push_str(&rest[..1]);
                rest = &rest[1..];
            }
            ('$', None | Some('"')) if starts_word && is_expansion(rest) => {
                let why = "a command is judged once its variables and substitutions are worked out";
                return refuse(why, "write the value, or `*`; only `~` and `$HOME` are expanded");
            }
            ('|' | '&' | ';' | '<' | '>', None) => {
                check_not_an_operator(c, &plain, rest)?;
                plain.push(c);
            }
            _ => plain.push(c),
        }
    }
    Ok(plain)
}

/// What follows the name of the home folder that `text` starts with.
fn after_home(text: &str) -> Option<&str> {
    let after = ["~", "$HOME", "${HOME}"].iter().find_map(|name| text.strip_prefix(name))?;
    (after.is_empty() || after.starts_with(['/', ' ', '"', '*'])).then_some(after)
}

/// Whether a `$` before `text` starts a substitution or a variable of the environment.
fn is_expansion(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_uppercase() || c == '(' || c == '{')
}

fn check_not_an_operator(sign: char, before: &str, after: &str) -> Result<(), BadPattern> {
    let is_inside_word = before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
    let ends_find_action = sign == ';' && before.contains(" -exec");
    match sign {
        _ if is_inside_word || ends_find_action => Ok(()),
        '<' | '>' => refuse(
            "a redirection is no part of a command",
            "name the file in [read] or [write]; if the sign is text, put it in quotes",
        ),
        _ => refuse(
            "each command of a pipeline or a list is judged alone",
            "write a rule for each, such as \"curl *\" and \"sh\"; if the sign is text, put it in quotes",
        ),
    }
}

/// The patterns for a tool's name, in `[tool]` or in a rule's `tools`.
pub(super) fn tool_patterns(written: &str) -> Result<Vec<Pattern>, BadPattern> {
    let text = written.trim();
    check_not_a_tool_call(text, true)?;
    check_not_a_regex(text)?;
    if text.is_empty() {
        return Err("it is empty".into());
    }
    if text.contains(['|', ',']) {
        let names: Vec<_> = text.split(['|', ',']).map(|name| name.trim_matches([' ', '{', '}'])).collect();
        return refuse("it names several tools", format!("list each one: {names:?}"));
    }
    if text.contains(char::is_whitespace) {
        return refuse("no tool's name has a space in it", "a command goes in [shell]");
    }
    if let Some(start) = text.strip_suffix("__.*") {
        return refuse("it is a regular expression", format!("write \"{start}__*\""));
    }
    let mut patterns = vec![Pattern::wildcard(text)];
    // In Claude Code, `mcp__github` is every tool of that server.
    if text.strip_prefix("mcp__").is_some_and(|server| !server.contains("__")) {
        patterns.push(Pattern::wildcard(&format!("{text}__*")));
    }
    Ok(patterns)
}

/// Refuses a path pattern that looks as if it were about something else than it is.
pub(super) fn check_path(text: &str, is_about_outside: bool) -> Result<(), BadPattern> {
    check_not_a_tool_call(text, false)?;
    check_not_a_regex(text)?;
    if text != text.trim() {
        return refuse("it starts or ends with a space", format!("write {:?}; `[ ]` is a space", text.trim()));
    }
    if let Some(kept) = text.strip_prefix('!') {
        return refuse("`!` does not negate", format!("add except = [{kept:?}] to the rule that it narrows"));
    }
    if let Some(id) = text.strip_prefix(VAULT_MOUNT) {
        return refuse("rules know a note by its id", format!("write \"{NOTES}{id}\""));
    }
    if let Some(id) = text.strip_prefix("soul:").filter(|id| !id.starts_with("//") || id.starts_with("///")) {
        return refuse("a note's id starts with soul://", format!("write \"{NOTES}{}\"", id.trim_start_matches('/')));
    }
    if is_about_outside && text.starts_with(NOTES) {
        return refuse("a note is never outside the project", "put it in [path], [read] or [write]");
    }
    let mut after_backslashes = text.split(r"\\").flat_map(|part| part.split('\\').skip(1));
    if after_backslashes.any(|after| after.starts_with(char::is_alphanumeric)) {
        return refuse("a backslash does not part folders", format!("write {:?}", text.replace('\\', "/")));
    }
    Ok(())
}
