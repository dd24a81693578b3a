//! Content and its parts. Requests may spell keys in either case, as protobuf's JSON allows.

use spantap_guest::loose::{Flag, List, Raw, Text};
use spantap_guest::{Call, Media, Owner, Part, Paths, payload};

payload! {
    pub(crate) struct Content<'a> {
        pub(crate) role: Text<'a>,
        parts: List<Piece<'a>>,
    }

    struct Piece<'a> {
        text: Text<'a>,
        thought: Flag,
        call as "functionCall" | "function_call": Option<Box<Tool<'a>>>,
        result as "functionResponse" | "function_response": Option<Box<Tool<'a>>>,
        server_call as "executableCode" | "executable_code" | "toolCall": Option<Box<Tool<'a>>>,
        server_result as "codeExecutionResult" | "code_execution_result" | "toolResponse": Option<Box<Tool<'a>>>,
        data as "inlineData" | "inline_data" | "fileData" | "file_data": Option<Box<Data<'a>>>,
    }

    struct Tool<'a> {
        id: Text<'a>,
        name as "name" | "toolType": Text<'a>,
        body as "args" | "response" | "code" | "output": Raw<'a>,
    }

    struct Data<'a> {
        mime_type as "mimeType" | "mime_type": Text<'a>,
        data: Text<'a>,
        uri as "fileUri" | "file_uri": Text<'a>,
    }
}

pub(crate) fn input_paths() -> Paths {
    Paths::new().content([""]).media(["parts[].inlineData", "parts[].inline_data"])
}

/// What shows whether a part is output, and whether it calls a tool.
pub(crate) fn output_paths() -> Paths {
    input_paths().under(
        "parts[]",
        Paths::new().masked([
            "text",
            "functionCall.name",
            "executableCode",
            "toolCall",
            "inlineData.mimeType",
        ]),
    )
}

impl Content<'_> {
    pub(crate) fn report(&self, call: &mut Call<'_>, owner: Owner) {
        for piece in self.parts.iter() {
            let text =
                if piece.thought.is_set() { Part::reasoning(&piece.text) } else { Part::text(&piece.text) };
            // A stream sends its text in pieces, and everything else whole.
            if matches!(owner, Owner::Output(_)) {
                call.append(owner, 0, text)
            } else {
                call.part(owner, text)
            }

            if let Some(tool) = &piece.call {
                call.part(owner, Part::tool_call(tool.id.get(), tool.name.get(), &tool.body.text()));
                if let Owner::Output(choice) = owner {
                    call.tool_call_seen(choice);
                }
            }
            if let Some(tool) = &piece.result {
                call.part(owner, Part::tool_result(tool.id.get(), &tool.body.text()));
            }
            if let Some(tool) = &piece.server_call {
                call.part(
                    owner,
                    Part::server_tool_call(tool.id.get(), tool.server_name(), &tool.body.text()),
                );
            }
            if let Some(tool) = &piece.server_result {
                call.part(
                    owner,
                    Part::server_tool_result(tool.id.get(), tool.server_name(), &tool.body.text()),
                );
            }
            if let Some(data) = &piece.data {
                let modality = data
                    .mime_type
                    .split('/')
                    .next()
                    .filter(|kind| matches!(*kind, "image" | "audio" | "video"));
                let media = data.uri.get().map_or(Media::Base64(&data.data), Media::Url);
                call.part(owner, Part::media(modality.unwrap_or("document"), data.mime_type.get(), media));
            }
        }
    }
}

impl Tool<'_> {
    fn server_name(&self) -> Option<&str> {
        self.name.get().or(Some("code_execution"))
    }
}
