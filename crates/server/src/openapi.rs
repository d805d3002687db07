//! The OpenAPI document, made from the operations' own types so that the two cannot drift apart.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};
use soulfs_door::json::Failure;
use soulfs_door::operations::{self, Done, FromOperation, Operation, ReadEvents};

use crate::stream;

/// Adds one operation to the document's paths, and the types of its answer to the generator.
struct Description(fn(&mut Value, &mut SchemaGenerator));

impl FromOperation for Description {
    fn of<O: Operation>() -> Self {
        Self(|paths, answers| {
            let method = if O::DELIVERY.is_post() { "post" } else { "get" };
            let content = as_json::<O::Answer>(answers);
            paths[format!("/v1/{}", O::ROUTE)][method] = operation(&fields_of::<O>(), content, answers);
        })
    }
}

pub(crate) fn document() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
    let (mut paths, mut answers) = (json!({}), settings.for_serialize().into_generator());
    let mut events = fields_of::<ReadEvents>();
    events["description"] = json!("Follow batches; Last-Event-ID resumes.");
    for (route, fields, content) in [
        ("health", json!({ "description": "Whether the process is serving." }), as_json::<Done>(&mut answers)),
        ("openapi.json", json!({ "description": "This document." }), as_json::<Value>(&mut answers)),
        (stream::ROUTE, events, json!({ "text/event-stream": {} })),
    ] {
        paths[format!("/v1/{route}")]["get"] = operation(&fields, content, &mut answers);
    }
    paths["/v1/health"]["get"]["security"] = json!([]);
    for Description(add) in operations::all() {
        add(&mut paths, &mut answers);
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "soulfs", "version": env!("CARGO_PKG_VERSION") },
        "security": [{ "token": [] }],
        "paths": paths,
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "schemas": answers.take_definitions(true),
        },
    })
}

/// The schema of what a client sends, with no references in it.
fn fields_of<O: JsonSchema>() -> Value {
    O::json_schema(&mut SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true).into_generator()).into()
}

fn as_json<T: JsonSchema>(answers: &mut SchemaGenerator) -> Value {
    json!({ "application/json": { "schema": answers.subschema_for::<T>() } })
}

/// Describes a route that takes these `fields`, and answers with `content`.
fn operation(fields: &Value, content: Value, answers: &mut SchemaGenerator) -> Value {
    let parameter = |(name, schema): (&String, &Value)| {
        let is_required = fields["required"].as_array().is_some_and(|required| required.contains(&json!(name)));
        json!({ "name": name, "in": "query", "required": is_required, "explode": false, "schema": schema })
    };
    let in_query = fields["properties"].as_object().into_iter().flatten().filter(|(name, _)| *name != "body");
    let mut operation = json!({
        "summary": fields["description"],
        "parameters": in_query.map(parameter).collect::<Vec<_>>(),
        "responses": {
            "200": { "description": "Done", "content": content },
            "default": { "description": "A named error", "content": as_json::<Failure>(answers) },
        },
    });
    if let Some(body) = fields["properties"].get("body") {
        let is_required = body.get("required").is_some();
        operation["requestBody"] =
            json!({ "required": is_required, "content": { "application/json": { "schema": body } } });
    }
    operation
}
