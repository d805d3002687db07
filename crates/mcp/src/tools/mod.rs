//! The tools. Each call gets an access of its own, so separate calls queue and never raise a claim conflict.

mod edit;
mod list;
mod media;
mod moving;
mod notes;
mod read;
mod scripts;
mod search;
mod window;
mod work;
mod write;

use std::collections::VecDeque;

use serde_json::{Map, Value};
use soulfs_door::gate::Staged;
use soulfs_door::{Namespace, Result, Seen};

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
    pub(crate) actor: String,
    pub(crate) budget: Budget,
    /// Where a script tells the gate what it has staged.
    pub(crate) staged: Staged,
}

impl Tools {
    pub(crate) fn new(namespace: Namespace) -> Self {
        Self { namespace, seen: Seen::default(), recent_batches: VecDeque::new() }
    }

    pub(crate) fn call(
        &mut self,
        call: &ToolCall,
        name: &str,
        arguments: Map<String, Value>,
    ) -> Result<Reply, Failure> {
        let (access, args) = (self.namespace.acquire(&call.actor)?, Args::new(name, arguments));
        let (namespace, seen) = (&self.namespace, &mut self.seen);
        let (budget, staged) = (call.budget, &call.staged);
        let work = &mut Work { access, args, budget, namespace, staged, seen, sightings: Vec::new() };
        let offline_age = || self.namespace.door().and_then(|door| door.take_offline_age());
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
            "write_file" => write::write_file(work),
            "edit_file" => edit::edit_file(work),
            "append_file" => write::append_file(work),
            "create_directory" => write::create_directory(work),
            "move_file" => moving::move_file(work),
            "delete_file" => write::delete_file(work),
            "list_directory" => list::list_directory(work),
            "list_directory_with_sizes" => list::list_directory_with_sizes(work),
            "get_file_info" => list::get_file_info(work),
            "list_allowed_directories" => Ok(list::list_allowed_directories(work)),
            "directory_tree" => search::directory_tree(work),
            "search_files" => search::search_files(work),
            "grep" => search::grep(work),
            "bash" => scripts::bash(work),
            "run_lua" => scripts::run_lua(work),
            _ => notes::call(work, name, &mut self.recent_batches)
                .unwrap_or_else(|| Err(Failure::BadCall(format!("Tool {name:.100} not found")))),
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
