//! The Model Context Protocol, over its streamable HTTP transport.

use spantap_guest::loose::{Flag, List, Raw, Text};
use spantap_guest::{Api, Call, Document, Manifest, Media, Owner, Part, Paths, Plugin, Result, payload};

const SESSION_HEADER: &str = "mcp-session-id";
const VERSION_HEADER: &str = "mcp-protocol-version";
const VERSION: &str = "mcp.protocol.version";

payload! {
    /// A JSON-RPC request, notification or response.
    struct Message<'a> {
        id: Raw<'a>,
        method: Text<'a>,
        params: Params<'a>,
        result: Option<Box<Outcome<'a>>>,
        error: Option<Box<Error<'a>>>,
    }

    struct Params<'a> {
        name: Text<'a>,
        uri: Text<'a>,
        arguments: Raw<'a>,
    }

    struct Outcome<'a> {
        version as "protocolVersion": Text<'a>,
        is_error as "isError": Flag,
        content: List<Block<'a>>,
        structured as "structuredContent": Raw<'a>,
    }

    struct Block<'a> {
        r#type: Text<'a>,
        text: Text<'a>,
        data: Text<'a>,
        mime_type as "mimeType": Text<'a>,
    }

    struct Error<'a> {
        code: Raw<'a>,
        message: Text<'a>,
    }
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Mcp {}

spantap_guest::export!(Mcp);

impl Plugin for Mcp {
    fn manifest(&self) -> Manifest {
        let response = Paths::new()
            .fields(["result.protocolVersion", "result.isError", "error.code"])
            .masked(["error.message"])
            .content(["result.structuredContent"])
            .under("result.content[]", Paths::new().content(["type", "text", "mimeType"]).media(["data"]));
        let api = Api::new("mcp", "mcp")
            .post("/mcp")
            .post("/mcp/{server}")
            .attribute("network.transport", "tcp")
            .request(
                Paths::new()
                    .fields(["id", "method", "params.name", "params.uri"])
                    .content(["params.arguments"]),
            )
            .response(response)
            .wake_on_keys(["result", "error"])
            .wake_from_start()
            .request_header(SESSION_HEADER)
            .request_header(VERSION_HEADER)
            .response_header(SESSION_HEADER)
            .without_usage()
            .free();
        Manifest::new("mcp", env!("CARGO_PKG_VERSION")).api(api)
    }

    fn read(&self, call: &mut Call<'_>, document: Document<'_>) -> Result {
        match document {
            Document::RequestHeader { name, value } | Document::ResponseHeader { name, value } => {
                call.attribute(if name == SESSION_HEADER { "mcp.session.id" } else { VERSION }, Some(value));
            }
            Document::Request(body) => body.read::<Message<'_>>()?.report_request(call),
            Document::Response(json) | Document::Event { data: json, .. } => {
                json.read::<Message<'_>>()?.report_response(call)
            }
            _ => {}
        }
        Ok(())
    }
}

impl Message<'_> {
    fn report_request(&self, call: &mut Call<'_>) {
        let name = self.params.name.get();
        call.attribute("mcp.method.name", self.method.get());
        call.attribute("jsonrpc.request.id", Some(&*self.id.text()));
        // A URI's user and query may hold credentials.
        let uri = self
            .params
            .uri
            .split(['?', '#'])
            .next()
            .filter(|uri| !uri.contains('@') && !uri.starts_with("data:"));
        call.attribute("mcp.resource.uri", uri);
        match &*self.method {
            "tools/call" => {
                call.operation("execute_tool");
                call.attribute("gen_ai.tool.name", name);
                call.message("assistant", None);
                call.part(Owner::Input, Part::tool_call(None, name, &self.params.arguments.text()));
            }
            "prompts/get" => call.attribute("gen_ai.prompt.name", name),
            _ => {}
        }
        call.span_name([&self.method, name.unwrap_or_default()].join(" ").trim());
    }

    /// A stream may also carry the server's own requests and notifications, which have neither member.
    fn report_response(&self, call: &mut Call<'_>) {
        if let Some(result) = &self.result {
            call.attribute(VERSION, result.version.get());
            if result.is_error.is_set() {
                call.failure(Some("tool_error"), None);
            }
            let text: String = result.content.iter().map(|block| &*block.text).collect();
            if let Some(body) =
                result.structured.json().or(Some(&*text)).filter(|body| call.captures() && !body.is_empty())
            {
                call.part(Owner::Output(0), Part::tool_result(None, body));
            }
            for block in result.content.iter().filter(|block| matches!(&*block.r#type, "image" | "audio")) {
                call.part(
                    Owner::Output(0),
                    Part::media(&block.r#type, block.mime_type.get(), Media::Base64(&block.data)),
                );
            }
            call.end();
        }
        if let Some(error) = &self.error {
            call.attribute("rpc.status_code", Some(&*error.code.text()));
            call.failure(Some(&error.code.text()), error.message.get());
            call.end();
        }
    }
}
