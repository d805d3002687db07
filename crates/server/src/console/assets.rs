//! The page's files, embedded. They hold nothing of any home, and so need no signing in.

use axum::response::Response;

use crate::reply;

macro_rules! embedded {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("assets/", $name)))),*] };
}

const FILES: &[(&str, &str)] = embedded!(
    "activity.js" "api.js" "changes.js" "clashes.js" "console.css" "diff.js" "dom.js" "drafts.js" "editor.js" "feed.js"
    "finding.js" "gate.js" "icon.svg" "identity.js" "inbox.js" "main.js" "markdown.js" "notes.js" "obsidian.js" "pace.js"
    "parts.js" "scrolling.js" "sign-in.js" "steps.js" "sync.js" "text.js" "tree.js" "trial.js"
);

pub(super) fn at(path: &str) -> Option<Response> {
    if path == "/" {
        return Some(reply::of_type("text/html; charset=utf-8", include_str!("assets/index.html")));
    }
    let (name, text) = FILES.iter().find(|it| path.strip_prefix("/console/") == Some(it.0))?;
    let media_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Some(reply::of_type(media_type, *text))
}
