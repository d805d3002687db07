//! Whether an edit tool's arguments account for what became of a file.

use std::collections::HashMap;

use serde_json::Value;

use crate::action::replacement;

/// Whether a call with this `input` would by itself have made `after` of `before`. In any doubt this says no.
pub fn explains(input: &Value, before: Option<&[u8]>, after: Option<&[u8]>) -> bool {
    // Nobody else makes or removes the very file that a call names in that very moment.
    let Some((before, after)) = before.zip(after) else { return true };
    let [before, after] = [before, after].map(|bytes| String::from_utf8_lossy(bytes).replace("\r\n", "\n"));
    if let Some(content) = input["content"].as_str() {
        return after == content.replace("\r\n", "\n");
    }
    if let Some(patch) = input["command"].as_str() {
        return has_each_changed_line(patch, &before, &after);
    }
    let edits = input["edits"].as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
    let edited =
        edits.iter().try_fold(before, |text, edit| replacement(edit).map(|(old, new)| text.replace(&old, &new)));
    edited == Some(after)
}

/// A patch may match its lines loosely, so their spaces at either end do not count.
fn has_each_changed_line(patch: &str, before: &str, after: &str) -> bool {
    let mut added = HashMap::<&str, i64>::new();
    for (text, count) in [(before, -1), (after, 1)] {
        text.lines().for_each(|line| *added.entry(line.trim()).or_default() += count);
    }
    for line in patch.lines() {
        let signed = line.strip_prefix(['+', '-']).map(str::trim);
        if let Some(count) = signed.and_then(|line| added.get_mut(line)) {
            *count = 0;
        }
    }
    added.values().all(|count| *count == 0)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_the_arguments_say_is_explained() {
        let patch = json!({ "command": "*** Begin Patch\n*** Update File: a\n@@\n one\n-two\n+2\n*** End Patch" });
        let inputs = [
            json!({ "content": "one\n2\n" }),
            json!({ "old_string": "two", "new_string": "2" }),
            json!({ "edits": [{ "oldText": "two", "newText": "2" }] }),
            patch,
        ];
        for input in inputs {
            let gives = |after: &str| explains(&input, Some(b"one\ntwo\n"), Some(after.as_bytes()));
            assert!(gives("one\n2\n") && gives("one\r\n2\r\n"), "{input}");
            assert!(!gives("one\n2\nthree\n") && !gives("2\n"), "{input}");
        }
        assert!(!explains(&json!({ "cell": 1 }), Some(b"a"), Some(b"b")));
    }
}
