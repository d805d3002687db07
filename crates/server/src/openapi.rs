//! The OpenAPI document, made from the list of routes so that the two cannot drift apart.

use serde_json::{Value, json};
use soulfs_door::Result;

use crate::call::Call;
use crate::routes::{Handler, ROUTES, Route};

pub(crate) fn document(_call: &Call<'_>) -> Result<Value> {
    let components: Value = serde_json::from_str(include_str!("components.json")).expect("the file is JSON");
    let mut paths = json!({});
    for route in ROUTES {
        paths[route.path][if route.body.is_some() { "post" } else { "get" }] = operation(route);
    }
    Ok(json!({
        "openapi": "3.1.0",
        "info": { "title": "soulfs", "version": env!("CARGO_PKG_VERSION") },
        "security": [{ "token": [] }],
        "paths": paths,
        "components": components,
    }))
}

fn schema(name: &str) -> Value {
    json!({ "schema": { "$ref": format!("#/components/schemas/{name}") } })
}

fn operation(route: &Route) -> Value {
    let parameter = |word: &str| {
        let name = word.trim_end_matches('?');
        // In an undo, `since` is a time and not a batch's number.
        let kind = if name == "since" && route.parameters().any(|it| it == "by") { "time" } else { name };
        json!({ "name": name, "in": "query", "required": name == word, "schema": schema(kind)["schema"] })
    };
    let content = match route.handler {
        Handler::EventStream => json!({ "text/event-stream": {} }),
        _ => json!({ "application/json": schema(route.answer) }),
    };
    let mut operation = json!({
        "summary": route.summary,
        "parameters": route.query.split_whitespace().map(parameter).collect::<Vec<_>>(),
        "responses": {
            "200": { "description": "Done", "content": content },
            "default": { "description": "A named error", "content": { "application/json": schema("Error") } },
        },
    });
    if let Some(body) = route.body {
        operation["requestBody"] =
            json!({ "required": matches!(body, "Batch" | "Moves"), "content": { "application/json": schema(body) } });
    }
    if matches!(route.handler, Handler::Health) {
        operation["security"] = json!([]);
    }
    operation
}
