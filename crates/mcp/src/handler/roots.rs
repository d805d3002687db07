//! The client's roots, which replace the mounted folders.

// Roots are deprecated in the newest protocol, but today's clients give their project by them.
#![expect(deprecated)]

use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use rmcp::model::{CallToolRequestParams, InputRequest, InputRequiredResult, ListRootsResult};
use rmcp::service::RequestContext;
use rmcp::{Peer, RoleServer};
use serde::Deserialize;

use super::{ClientState, Handler};
use crate::client::is_stateless;

/// Calls wait this long for a client that has roots to name them.
const ROOTS_PATIENCE: Duration = Duration::from_secs(3);

const ROOTS: &str = "roots";

impl Handler {
    pub(super) async fn ask_for_roots(&self, peer: &Peer<RoleServer>) {
        if self.options.ignore_roots || peer.peer_info().is_none_or(|client| client.capabilities.roots.is_none()) {
            return;
        }
        let mut state = self.state.lock().await;
        state.roots_asked += 1;
        let (question, mut asking) = (state.roots_asked, pin!(peer.list_roots()));
        let answer = match tokio::time::timeout(ROOTS_PATIENCE, &mut asking).await {
            Ok(answer) => answer,
            Err(_) => {
                self.options.warnings.warn("the client has not named its roots, so the folders stay as they are");
                drop(state);
                let late = asking.await;
                state = self.state.lock().await;
                late
            }
        };
        match answer {
            Ok(roots) if question == state.roots_asked => self.use_roots(&mut state, &roots),
            // Overtaken by a later question.
            Ok(_) => {}
            Err(cause) => self.options.warnings.warn(&format!("the client did not name its roots: {cause}")),
        }
        let is_list_outdated = state.has_short_list && !state.tools.namespace.folders().is_empty();
        if is_list_outdated {
            state.has_short_list = false;
            if let Err(cause) = peer.notify_tool_list_changed().await {
                self.options.warnings.warn(&format!("the client was not told of the tools for folders: {cause}"));
            }
        }
    }

    /// The client's roots replace the folders, unless none of them is one.
    fn use_roots(&self, state: &mut ClientState, roots: &ListRootsResult) {
        let mut folders = Vec::new();
        for root in &roots.roots {
            match folder_of(&root.uri).filter(|folder| folder.is_dir()) {
                Some(folder) => folders.push(folder),
                None => self.options.warnings.warn(&format!("the root {} is not a folder", root.uri)),
            }
        }
        if !folders.is_empty()
            && let Err(error) = state.tools.namespace.set_folders(&folders)
        {
            self.options.warnings.warn(&format!("the folders stay as they were: {error}"));
        }
    }

    pub(super) fn needs_roots(
        &self,
        state: &mut ClientState,
        request: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> bool {
        if state.has_roots {
            return false;
        }
        if are_offered_in_calls(context) && request.input_responses.is_none() && request.request_state.is_none() {
            return true;
        }
        let answer = request.input_responses.as_ref().and_then(|responses| responses.get(ROOTS));
        if let Some(roots) = answer.and_then(|answer| ListRootsResult::deserialize(answer).ok()) {
            self.use_roots(state, &roots);
        }
        state.has_roots = true;
        false
    }
}

/// Whether the client has roots, and speaks the protocol in which it is asked for them by the answer to a call.
pub(super) fn are_offered_in_calls(context: &RequestContext<RoleServer>) -> bool {
    is_stateless(context) && context.client_capabilities().is_some_and(|client| client.roots.is_some())
}

fn folder_of(uri: &str) -> Option<PathBuf> {
    let Some(url) = uri.strip_prefix("file://") else {
        return Some(PathBuf::from(uri)).filter(|path| path.is_absolute());
    };
    let path = url.strip_prefix("localhost").unwrap_or(url);
    path.starts_with('/')
        .then(|| std::ffi::OsString::from_vec(percent_encoding::percent_decode_str(path).collect()).into())
}

/// Asks for them in the newest protocol's way, as the answer to a call.
pub(super) fn request() -> InputRequiredResult {
    let wanted = [(ROOTS.to_owned(), InputRequest::ListRoots(Default::default()))].into();
    InputRequiredResult::new(Some(wanted), Some(ROOTS.to_owned()))
}
