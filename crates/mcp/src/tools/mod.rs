//! The tools. Each call gets an access of its own, so separate calls queue and never raise a claim conflict.

mod changes;
mod edit;
mod effects;
mod expecting;
mod list;
mod media;
mod memory;
mod moving;
mod notes;
mod read;
mod request;
mod scripts;
mod search;
mod window;
mod work;
mod write;

use std::collections::VecDeque;

use serde_json::{Map, Value};
use soulfs_door::changes::Author;
use soulfs_door::gate::Staged;
use soulfs_door::{Namespace, OwnCall, Result, Seen};

use self::work::{Work, for_notes};
use crate::args::Args;
use crate::reply::{Budget, Failure, Reply};

/// What lasts from call to call.
pub(crate) struct Tools {
    pub(crate) namespace: Namespace,
    seen: Seen,
    recent_batches: VecDeque<notes::SentBatch>,
}

/// Who is calling.
pub(crate) struct ToolCall {
    pub(crate) author: Author,
    pub(crate) budget: Budget,
    /// Where a script tells the gate what it has staged.
    pub(crate) staged: Staged,
    /// The harness's hook has judged the tool by its full name.
    pub(crate) is_hooked: bool,
}

impl Tools {
    pub(crate) fn new(namespace: Namespace) -> Self {
        Self { namespace, seen: Seen::default(), recent_batches: VecDeque::new() }
    }

    /// What its calls have shown the client.
    pub(crate) fn seen(&self) -> &Seen {
        &self.seen
    }

    /// Runs a tool. What it changes in a project is one step of that project's history.
    pub(crate) fn call(
        &mut self,
        call: &ToolCall,
        name: &str,
        arguments: Map<String, Value>,
    ) -> Result<Reply, Failure> {
        let (namespace, seen, recent_batches) = (&self.namespace, &mut self.seen, &mut self.recent_batches);
        let targets = effects::targets_of(name, &arguments);
        let run = || Self::run(namespace, seen, recent_batches, call, name, arguments);
        let reply = if targets.is_empty() {
            run()
        } else {
            let access = namespace.acquire(&call.author.actor)?;
            let effects = move || effects::effects_of(&targets, namespace, &access);
            namespace.recorded(OwnCall { author: &call.author, tool: name, command: "" }, effects, run)
        };
        let fresh = self.seen.take_fresh();
        // An edit shows nothing of what others did to the file before it.
        if !matches!(name, "edit_file" | "append_file") {
            self.namespace.note_shown(&call.author, &fresh);
        }
        reply
    }

    fn run(
        namespace: &Namespace,
        seen: &mut Seen,
        recent_batches: &mut VecDeque<notes::SentBatch>,
        call: &ToolCall,
        name: &str,
        arguments: Map<String, Value>,
    ) -> Result<Reply, Failure> {
        let (access, args) = (namespace.acquire(&call.author.actor)?, Args::new(name, arguments));
        let (author, budget, staged) = (&call.author, call.budget, &call.staged);
        let work = &mut Work { access, author, args, budget, namespace, staged, seen, sightings: Vec::new() };
        let offline_age = || namespace.door().and_then(|door| door.take_offline_age());
        // Earlier reads have no bearing on this reply.
        offline_age();
        let answer = match name {
            "read_file" | "read_text_file" => read::read_text_file(work),
            "read_media_file" => match (media::read_media_file(work), offline_age()) {
                (Ok(_), Some(age)) => return Err(media::cannot_mark(age).into()),
                (media, _) => {
                    work.record_sightings()?;
                    return media.map(Reply::Media);
                }
            },
            "read_multiple_files" => read::read_multiple_files(work),
            "write_file" | "edit_file" | "append_file" | "move_file" | "delete_file" => {
                request::change_file(work, name, recent_batches)
            }
            "create_directory" => write::create_directory(work),
            "list_directory" => list::list_directory(work),
            "list_directory_with_sizes" => list::list_directory_with_sizes(work),
            "get_file_info" => list::get_file_info(work),
            "list_allowed_directories" => Ok(list::list_allowed_directories(work)),
            "directory_tree" => search::directory_tree(work),
            "search_files" => search::search_files(work),
            "grep" => search::grep(work),
            "bash" => scripts::bash(work),
            "run_lua" => scripts::run_lua(work),
            "list_changes" if namespace.door().is_some() => changes::list_changes(work),
            "undo_changes" if namespace.door().is_some() => changes::undo_changes(work),
            _ => notes::call(work, name, recent_batches).unwrap_or_else(|| Err(Failure::no_such_tool(name))),
        };
        work.record_sightings()?;
        let mark = offline_age().map(|age| format!("[{}]", soulfs_door::offline_notice(age)));
        match (answer, mark) {
            (Ok(text), None) => Ok(Reply::Text(text)),
            (Ok(text), Some(mark)) => Ok(Reply::Text(format!("{mark}\n{text}"))),
            // A copy may lack the very text or folder that was asked for.
            (Err(Failure::Named(error)), Some(mark)) => Err(for_notes(error).about(mark).into()),
            (Err(Failure::Named(error)), None) => Err(for_notes(error).into()),
            (Err(other), _) => Err(other),
        }
    }
}
