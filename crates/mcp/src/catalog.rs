//! What the tools are called, and how they are described to a model.
//!
//! Every word here costs context in every conversation. Schemas keep to what all clients take: an object at the top,
//! a plain `type` on each property, and no `oneOf` or `$ref`.
//!
//! A server with vaults and no folder does not list `read_file`, `read_media_file`, `get_file_info`,
//! `list_directory_with_sizes`, `directory_tree` and `create_directory`. They still answer. If the client's roots then
//! add a folder, the server sends `notifications/tools/list_changed` and lists them all. A client of 2026-07-28 that
//! has roots gets the whole list from the start, since it names them only in a call.

use rmcp::ErrorData;
use rmcp::model::{Implementation, ListToolsResult, ServerCapabilities, ServerConfig};
use serde_json::{Map, Value, json};
use soulfs_door::{Change, Namespace};

#[derive(Clone, Copy)]
enum Effect {
    Reads,
    Changes { idempotent: bool, destructive: bool },
}

use Effect::{Changes, Reads};

const ALTERS: Effect = Changes { idempotent: false, destructive: true };

/// A property whose name ends in `!` is required.
fn object(properties: &[(&str, Value)]) -> Value {
    let named: Map<_, _> =
        properties.iter().map(|(name, schema)| (name.trim_end_matches('!').to_owned(), schema.clone())).collect();
    let required: Vec<_> = properties.iter().filter_map(|(name, _)| name.strip_suffix('!')).collect();
    let mut schema = json!({ "type": "object", "properties": named });
    if !required.is_empty() {
        schema["required"] = json!(required);
    }
    schema
}

fn tool(name: &str, title: &str, effect: Effect, description: &str, properties: &[(&str, Value)]) -> Value {
    let annotations = match effect {
        Reads => json!({ "readOnlyHint": true, "openWorldHint": false }),
        Changes { idempotent, destructive } => {
            json!({ "readOnlyHint": false, "idempotentHint": idempotent, "destructiveHint": destructive, "openWorldHint": false })
        }
    };
    let mut tool = json!({
        "name": name, "title": title, "description": description, "annotations": annotations,
        "inputSchema": object(properties),
    });
    // A schema would oblige a reply to repeat its bytes in a structured part.
    if name != "read_media_file" {
        tool["outputSchema"] = object(&[("content!", text())]);
        tool["outputSchema"]["additionalProperties"] = json!(false);
    }
    tool
}

fn text() -> Value {
    json!({ "type": "string" })
}

fn about(kind: &str, description: &str) -> Value {
    json!({ "type": kind, "description": description })
}

fn list_of(items: Value) -> Value {
    json!({ "type": "array", "items": items })
}

pub(crate) fn tools(with_notes: bool) -> Vec<Value> {
    [reading(), changing(with_notes), scripts(), if with_notes { notes() } else { Vec::new() }].concat()
}

/// The answer to `tools/list`.
pub(crate) fn tool_list(tools: Vec<Value>) -> Result<ListToolsResult, ErrorData> {
    let tools = tools.into_iter().map(serde_json::from_value).collect::<Result<_, _>>();
    tools.map(ListToolsResult::with_all_items).map_err(|cause| ErrorData::internal_error(cause.to_string(), None))
}

/// What the server says of itself.
pub(crate) fn server_info(instructions: Option<String>, list_may_change: bool) -> ServerConfig {
    let mut capabilities = ServerCapabilities::default();
    capabilities.tools.get_or_insert_default().list_changed = list_may_change.then_some(true);
    let mut info =
        ServerConfig::new(capabilities).with_server_info(Implementation::new("soulfs", env!("CARGO_PKG_VERSION")));
    info.instructions = instructions;
    info
}

/// Whether the tool is worth its words to a client that has no folder. The others still answer.
pub(crate) fn serves_notes(tool: &Value) -> bool {
    const FOR_FOLDERS: [&str; 6] = [
        "read_file",
        "read_media_file",
        "list_directory_with_sizes",
        "directory_tree",
        "get_file_info",
        "create_directory",
    ];
    !FOR_FOLDERS.iter().any(|name| tool["name"] == *name)
}

fn reading() -> Vec<Value> {
    let path = || ("path!", text());
    let excludes = || ("excludePatterns", json!({ "default": [], "type": "array", "items": text() }));
    let ends = [
        path(),
        ("tail", about("number", "Only the last N lines")),
        ("head", about("number", "Only the first N lines")),
    ];
    let range = [
        ("start_line", about("integer", "The first line, from 1")),
        ("end_line", about("integer", "The last line, included")),
        ("numbered", about("boolean", "Put each line's number before it")),
        ("skip_bytes", about("integer", "Go on after a cut, as it says")),
    ];
    let grep = [
        ("pattern!", about("string", "A regular expression, in Rust's syntax")),
        ("path", about("string", "A file or folder; by default everything that is mounted")),
        ("glob", about("string", "Only files that match, such as *.rs or src/**/*.md")),
        ("ignore_case", about("boolean", "Ignore case")),
        ("literal", about("boolean", "Take the pattern as plain text")),
        ("include_ignored", about("boolean", "Also search .git and what .gitignore names")),
        ("max_matches", about("integer", "200 by default")),
    ];
    let sort_by = ("sortBy", json!({ "default": "name", "type": "string", "enum": ["name", "size"] }));
    let paths = ("paths!", json!({ "minItems": 1, "type": "array", "items": text() }));
    vec![
        tool("read_file", "Read File (Deprecated)", Reads, "Use read_text_file instead.", &ends),
        tool(
            "read_text_file",
            "Read Text File",
            Reads,
            "Read a text file, whole or some of its lines.",
            &[&ends[..], &range].concat(),
        ),
        tool(
            "read_media_file",
            "Read Media File",
            Reads,
            "Read an image, a sound or any other file as base64.",
            &[path()],
        ),
        tool(
            "read_multiple_files",
            "Read Multiple Files",
            Reads,
            "Read several text files. One that fails does not stop the rest.",
            &[paths],
        ),
        tool("list_directory", "List Directory", Reads, "List a folder, each entry marked [FILE] or [DIR].", &[path()]),
        tool(
            "list_directory_with_sizes",
            "List Directory with Sizes",
            Reads,
            "List a folder with each file's size.",
            &[path(), sort_by],
        ),
        tool("directory_tree", "Directory Tree", Reads, "Everything below a folder, as JSON.", &[path(), excludes()]),
        tool(
            "search_files",
            "Search Files",
            Reads,
            "Find files and folders by a glob on their path below `path`: *.md at its top, **/*.md at any depth.",
            &[path(), ("pattern!", text()), excludes()],
        ),
        tool("grep", "Search Text", Reads, "Find the lines that match, as path:line:text.", &grep),
        tool("get_file_info", "Get File Info", Reads, "A file's or folder's size, times and permissions.", &[path()]),
        tool(
            "list_allowed_directories",
            "List Allowed Directories",
            Reads,
            "The folders and vaults that these tools can reach. Relative paths start from the first.",
            &[],
        ),
    ]
}

fn changing(with_notes: bool) -> Vec<Value> {
    let for_notes = |property| if with_notes { vec![property] } else { Vec::new() };
    let message = for_notes(("message", about("string", "Why, for a note's history")));
    let request_id = for_notes(("request_id", about("string", "Makes a retry on a note apply once")));
    let (path, content) = (|| ("path!", text()), || ("content!", text()));
    let edits =
        list_of(object(&[("oldText!", about("string", "Text that occurs exactly once")), ("newText!", text())]));
    vec![
        tool(
            "write_file",
            "Write File",
            Changes { idempotent: true, destructive: true },
            "Create a file and its folders, or replace it whole. Fails if it has changed since you last read it.",
            &[&[path(), content()], &message[..], &request_id].concat(),
        ),
        tool(
            "edit_file",
            "Edit File",
            ALTERS,
            "Replace texts in a file, in order and all or nothing, and get the diff. Safe beside other writers.",
            &[&[path(), ("edits!", edits), ("dryRun", json!({ "default": false, "type": "boolean" }))], &message[..]]
                .concat(),
        ),
        tool(
            "append_file",
            "Append to File",
            Changes { idempotent: false, destructive: false },
            "Add text to a file's end, creating it if need be. In a note it starts on a new line. Safe beside other writers.",
            &[&[path(), content(), ("raw", about("boolean", "Start no new line"))], &message[..], &request_id].concat(),
        ),
        tool(
            "create_directory",
            "Create Directory",
            Changes { idempotent: true, destructive: false },
            "Make a folder and its parents, unless it exists.",
            &[path()],
        ),
        tool(
            "move_file",
            "Move File",
            ALTERS,
            "Move or rename a file or folder. Fails if the destination exists. Links to a note follow it.",
            &[
                &[
                    ("source!", text()),
                    ("destination!", text()),
                    ("update_links", about("boolean", "False leaves the links to a moved note as they are")),
                ],
                &message[..],
            ]
            .concat(),
        ),
        tool(
            "delete_file",
            "Delete File",
            ALTERS,
            "Delete a file, a link or an empty folder.",
            &[
                &[path(), ("recursive", about("boolean", "Also delete all that a folder holds"))],
                &message[..],
                &request_id,
            ]
            .concat(),
        ),
    ]
}

fn scripts() -> Vec<Value> {
    let options = [
        ("dry_run", about("boolean", "Show the diff and change nothing")),
        ("message", about("string", "Why, for the notes' history")),
    ];
    vec![
        tool(
            "bash",
            "Run Shell Script",
            ALTERS,
            "Run bash on these files, with ls, cat, grep, sed, awk, find, jq and the like built in. No other programs, \
             no network. It starts in the first folder, /tmp is scratch, and nothing lasts between calls. Changes are \
             applied together at the end, and only if the exit status is 0.",
            &[&[("command!", text())], &options[..]].concat(),
        ),
        tool(
            "run_lua",
            "Run Lua Script",
            ALTERS,
            "Run Lua 5.4 on these files; changes are applied together, or not at all on an error. It has print, \
             json.encode/decode, and fs.read(path, first_line?, last_line?), write(path, text), append, \
             str_replace(path, old, new), delete, move, copy, mkdir, exists, stat, list, glob('**/*.md'), \
             grep(path, regex). fanout(list, function(item, i) end) runs arms at once and returns their results; no \
             arm may touch a file that another writes. No io, os or require.",
            &[&[("script!", text())], &options[..]].concat(),
        ),
    ]
}

fn notes() -> Vec<Value> {
    let change = object(&[
        ("op!", json!({ "type": "string", "enum": Change::OPS })),
        ("id!", about("string", "soul://VAULT/PATH.md")),
        ("text", about("string", "For put and append; a section's lines, without its heading; a key's value")),
        ("raw", about("boolean", "For append: start no new line")),
        ("old", about("string", "For edit: text that occurs exactly once")),
        ("new", about("string", "For edit")),
        ("to", about("string", "For move: the new id")),
        ("section", about("string", "A heading, or a path such as Plans > June")),
        ("key", about("string", "A top-level key of the front matter")),
        ("value", json!({ "type": "array", "items": text(), "description": "For set_key: a list, in place of text" })),
        ("expect", about("string", "Go ahead only at this revision, or if \"absent\"")),
    ]);
    let batch = [
        ("changes!", list_of(change)),
        ("message", about("string", "Why, for the history")),
        ("request_id", about("string", "Makes a retry apply once")),
    ];
    let search = [
        ("query!", about("string", "A whole question, or some words")),
        ("vault", about("string", "Only this vault, by its bare name")),
        ("folder", about("string", "Only below this folder of a vault")),
        ("tag", about("string", "Only notes with this tag")),
        ("limit", about("integer", "10 by default")),
    ];
    let history = [
        ("id!", about("string", "soul://VAULT/PATH.md")),
        ("revision", about("string", "Give this revision's text instead")),
        ("limit", about("integer", "Only the newest N")),
        ("skip_bytes", about("integer", "Go on after a cut")),
    ];
    let identity = [
        ("preset", about("string", "Load this preset's notes instead")),
        ("harness", about("string", "Also load harness/NAME.md")),
        ("soul", about("string", "Needed only if several are mounted")),
        ("digest", about("string", "With skip_bytes, as a cut reply gives them")),
        ("skip_bytes", about("integer", "Go on after a cut")),
    ];
    let scope =
        |description| ("scope", json!({ "type": "string", "enum": ["project", "global"], "description": description }));
    vec![
        tool(
            "remember",
            "Remember",
            Changes { idempotent: true, destructive: false },
            "Save a memory: one fact, preference or decision that later conversations should know.",
            &[
                ("text!", about("string", "One sentence that stands on its own")),
                scope("project by default; global for what holds in every project"),
            ],
        ),
        tool(
            "forget",
            "Forget",
            ALTERS,
            "Remove one saved memory that is wrong or out of date.",
            &[("text!", about("string", "Its text, or words that only it has")), scope("Both by default")],
        ),
        tool(
            "write_notes",
            "Write Notes",
            ALTERS,
            "Change notes of one vault, each once and all or nothing: whole, or only a section or a front-matter key. \
             Read a note before you replace it.",
            &batch,
        ),
        tool(
            "search_notes",
            "Search Notes",
            Reads,
            "Find the notes that best answer a question, each with its best passages. Not every word has to match.",
            &search,
        ),
        tool("note_history", "Note History", Reads, "Who changed a note, when and why, newest first.", &history),
        tool(
            "load_identity",
            "Load Identity",
            Reads,
            "Your identity and memory: the notes that you start with.",
            &identity,
        ),
        tool(
            "list_changes",
            "List Changes",
            Reads,
            "Your own steps in this project's files, by any tool, newest first.",
            &[],
        ),
        tool(
            "undo_changes",
            "Undo Changes",
            ALTERS,
            "Undo your latest turn's changes to this project's files, also those by the shell. Others' later work is kept.",
            &[
                ("step", about("integer", "Only this step of list_changes")),
                ("all", about("boolean", "All of this conversation")),
                ("dry_run", about("boolean", "Only show the diffs")),
            ],
        ),
    ]
}

pub(crate) fn instructions(namespace: &Namespace) -> Option<String> {
    let vault = &namespace.vaults().first()?.what;
    Some(format!(
        "Your notes are versioned Markdown under soul://{vault}/. Every tool takes such an id wherever it takes a path. \
         Save a memory with remember, and find one with search_notes."
    ))
}
