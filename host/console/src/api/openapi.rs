//! What the OpenAPI document says of every route alike.

use serde_json::{Value, json};
use utoipa::PartialSchema;
use utoipa::openapi::OpenApi;

use super::ApiError;
use crate::time::Time;

pub(super) fn complete(routes: OpenApi) -> Value {
    let mut document = json!(routes);
    document["info"] = json!({"title": "spantap console", "version": env!("CARGO_PKG_VERSION")});
    document["security"] = json!([{"key": []}, {"bearer": []}]);
    let components = &mut document["components"];
    components["securitySchemes"] = json!({
        "key": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
        "bearer": {"type": "http", "scheme": "bearer"},
    });
    // A type that refuses unknown fields in a request may be flattened into a response that has more.
    for schema in components["schemas"].as_object_mut().into_iter().flat_map(|schemas| schemas.values_mut()) {
        if schema.get("additionalProperties") == Some(&json!(false)) {
            schema["additionalProperties"] = true.into();
        }
    }
    components["schemas"]["Error"] = json!(ApiError::schema());
    components["schemas"]["Time"] = json!(Time::schema());
    for (path, item) in document["paths"].as_object_mut().into_iter().flatten() {
        let has_both = item
            .get("get")
            .zip(item.get("post"))
            .is_some_and(|(get, post)| get["operationId"] == post["operationId"]);
        for (method, operation) in item.as_object_mut().into_iter().flatten() {
            if has_both {
                as_one_of_two(operation, method);
            }
            add_common(operation, path);
        }
    }
    document
}

/// A route that takes the same parameters as a `GET`'s query or as a `POST`'s body.
fn as_one_of_two(operation: &mut Value, method: &str) {
    let Some(members) = operation.as_object_mut() else { return };
    members.remove(if method == "get" { "requestBody" } else { "parameters" });
    operation["operationId"] =
        format!("{method}_{}", operation["operationId"].as_str().unwrap_or_default()).into();
}

fn add_common(operation: &mut Value, path: &str) {
    let in_path = path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}')).map(|name| {
        json!({"name": name, "in": "path", "required": true, "schema": {"type": if name == "id" { "integer" } else { "string" }}})
    });
    let workspace = json!({
        "name": "X-Workspace-ID",
        "in": "header",
        "description": "The workspace that an admin key acts in, percent-encoded",
        "schema": {"type": "string"},
    });
    let own =
        operation["parameters"].as_array().into_iter().flatten().filter(|it| it["in"] != "path").cloned();
    operation["parameters"] = in_path.chain(own).chain([workspace]).collect();
    operation["responses"]["default"] = json!({
        "description": "Why not. After a 429 or a 503, try again when Retry-After says",
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}},
    });
    for (_, response) in operation["responses"].as_object_mut().into_iter().flatten() {
        if response["description"].as_str().is_none_or(str::is_empty) {
            response["description"] = "Done".into();
        }
    }
}
