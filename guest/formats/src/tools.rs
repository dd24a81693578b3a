//! Tool definitions, which most APIs spell in nearly the same way.

use spantap_guest::loose::{Object, Raw, Text};
use spantap_guest::{Call, Owner, Part};

use crate::payload;

payload! {
    /// A tool, with its definition at the top level or one level down.
    pub struct Tool<'a> {
        r#type: Text<'a>,
        name: Text<'a>,
        description: Raw<'a>,
        parameters: Raw<'a>,
        #[serde(alias = "input_schema", alias = "inputSchema", alias = "parameter_definitions")]
        #[serde(alias = "parametersJsonSchema", alias = "parameters_json_schema")]
        schema: Raw<'a>,
        #[serde(alias = "custom", alias = "toolSpec")]
        function: Option<Box<Object<Tool<'a>>>>,
    }
}

/// Reports the tools that a request offers.
pub fn report(call: &mut Call<'_>, tools: &[Tool<'_>]) {
    for tool in tools {
        let definition = tool.function.as_deref().and_then(Object::get).unwrap_or(tool);
        let kind = match (tool.r#type.get(), definition.name.get()) {
            (None, None) => continue,
            (None | Some("custom"), _) => "function",
            (Some(kind), _) => kind,
        };
        let [description, parameters] = [definition.description, definition.parameters.or(definition.schema)]
            .map(|raw| raw.json().unwrap_or("null"));
        let details = format!(r#"{{"description":{description},"parameters":{parameters}}}"#);
        call.part(Owner::Tools, Part::tool_definition(kind, definition.name.get().or(Some(kind)), &details));
    }
}
