//! Tool definitions, which most APIs spell in nearly the same way.

use spantap_guest::loose::{Raw, Text};
use spantap_guest::{Call, Owner, Part, payload};

payload! {
    /// A tool, with its definition at the top level or one level down.
    pub struct Tool<'a> {
        r#type: Text<'a>,
        name: Text<'a>,
        description: Raw<'a>,
        parameters as "parameters" | "input_schema" | "inputSchema" | "parameter_definitions"
            | "parametersJsonSchema" | "parameters_json_schema": Raw<'a>,
        function as "function" | "custom" | "toolSpec": Option<Box<Tool<'a>>>,
    }
}

/// Reports the tools that a request offers.
pub fn report(call: &mut Call<'_>, tools: &[Tool<'_>]) {
    for tool in tools {
        let definition = tool.function.as_deref().unwrap_or(tool);
        let kind = match (tool.r#type.get(), definition.name.get()) {
            (None, None) => continue,
            (None | Some("custom"), _) => "function",
            (Some(kind), _) => kind,
        };
        let [description, parameters] =
            [definition.description, definition.parameters].map(|raw| raw.json().unwrap_or("null"));
        let details = format!(r#"{{"description":{description},"parameters":{parameters}}}"#);
        call.part(Owner::Tools, Part::tool_definition(kind, definition.name.get().or(Some(kind)), &details));
    }
}
