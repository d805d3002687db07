//! A message as a route with its query, which is also the key of its kept answer.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use soulfs_vault::messages::Message;

/// Where `message` is sent, below `/v1/`.
pub(super) fn target_of<M: Message>(message: &M) -> String {
    target(M::ROUTE, &json!(message))
}

/// `route`, with those of a message's `fields` that have a value, but for its body.
pub(super) fn target(route: &str, fields: &Value) -> String {
    let Some(fields) = fields.as_object().filter(|fields| !fields.is_empty()) else { return route.to_owned() };
    let parameters = fields.iter().filter(|(name, _)| *name != "body").filter_map(|(name, value)| {
        text_of(value).map(|text| format!("{name}={}", utf8_percent_encode(&text, NON_ALPHANUMERIC)))
    });
    format!("{route}?{}", parameters.collect::<Vec<_>>().join("&"))
}

/// A parameter's value. A list has commas between its items, and an empty one is left out.
fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        Value::Array(items) => items.iter().filter_map(text_of).reduce(|list, item| format!("{list},{item}")),
        number => Some(number.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use soulfs_vault::IdentityRequest;
    use soulfs_vault::messages::ReadNote;

    use super::*;
    use crate::notes::{ListNotes, ListVaults};

    /// These name the files of caches that earlier releases wrote.
    #[test]
    fn the_keys_of_kept_answers_stay_as_they_are() {
        let (id, vault) = ("soul://ada/a b.md".parse().unwrap(), "ada".parse().unwrap());
        assert_eq!(target_of(&ReadNote { id, rev: None }), "note?id=soul%3A%2F%2Fada%2Fa%20b%2Emd");
        assert_eq!(target_of(&ListNotes { vault, filter: "**".into() }), "notes?vault=ada&filter=%2A%2A");
        assert_eq!(target_of(&ListVaults {}), "vaults");
        assert_eq!(target_of(&IdentityRequest::default()), "identity?");
    }
}
