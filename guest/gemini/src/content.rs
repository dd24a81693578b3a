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
        /// The media in a result.
        parts: List<Piece<'a>>,
    }

    struct Data<'a> {
        mime_type as "mimeType" | "mime_type": Text<'a>,
        data: Text<'a>,
        uri as "fileUri" | "file_uri": Text<'a>,
    }
}

pub(crate) fn input_paths() -> Paths {
    let media = || Paths::new().media(["parts[].inlineData", "parts[].inline_data"]);
    media()
        .content([""])
        .under("parts[].functionResponse", media())
        .under("parts[].function_response", media())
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
                tool.parts
                    .iter()
                    .flat_map(|piece| &piece.data)
                    .for_each(|data| call.part(owner, data.part()));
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
                call.part(owner, data.part());
            }
        }
    }
}

impl Data<'_> {
    fn part(&self) -> Part<'_> {
        let modality =
            self.mime_type.split('/').next().filter(|kind| matches!(*kind, "image" | "audio" | "video"));
        let media = self.uri.get().map_or(Media::Base64(&self.data), Media::Url);
        Part::media(modality.unwrap_or("document"), self.mime_type.get(), media)
    }
}

impl Tool<'_> {
    fn server_name(&self) -> Option<&str> {
        self.name.get().or(Some("code_execution"))
    }
}
