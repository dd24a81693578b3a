//! Converse's content blocks. A stream's starts and deltas have the same shape.

use spantap_guest::loose::{List, Raw, Text};
use spantap_guest::{Call, Media, Owner, Part, Paths, payload};

payload! {
    pub(crate) struct Block<'a> {
        text: Text<'a>,
        citations as "citationsContent": Option<Box<Tool<'a>>>,
        reasoning as "reasoningContent": Option<Box<Reasoning<'a>>>,
        tool_use as "toolUse": Option<Box<Tool<'a>>>,
        tool_result as "toolResult": Option<Box<Tool<'a>>>,
        json: Raw<'a>,
        image: Option<Box<Attachment<'a>>>,
        video: Option<Box<Attachment<'a>>>,
        audio: Option<Box<Attachment<'a>>>,
        document: Option<Box<Attachment<'a>>>,
    }

    struct Reasoning<'a> {
        text: Text<'a>,
        whole as "reasoningText": Option<Box<Reasoning<'a>>>,
        redacted as "redactedContent": Text<'a>,
    }

    struct Tool<'a> {
        id as "toolUseId": Text<'a>,
        name: Text<'a>,
        r#type: Text<'a>,
        input: Raw<'a>,
        content: List<Block<'a>>,
    }

    struct Attachment<'a> {
        format: Text<'a>,
        source: Source<'a>,
    }

    struct Source<'a> {
        bytes: Text<'a>,
        uri: Text<'a>,
        location as "s3Location": Option<Box<Source<'a>>>,
    }
}

pub(crate) fn media_paths() -> Paths {
    let media = || Paths::new().media(["image", "video", "audio", "document"]);
    media().under("toolResult.content[]", media())
}

/// What shows whether a start or a delta is output.
pub(crate) fn output_paths() -> Paths {
    Paths::new().content([""]).masked([
        "text",
        "reasoningContent.text",
        "reasoningContent.redactedContent",
        "toolUse.name",
        "toolUse.input",
    ])
}

/// A delta of arguments does not say whose tool it is for, so the start of a call leaves this note.
const IN_SERVER_TOOL_CALL: u8 = 1;

impl Block<'_> {
    /// Blocks with the same `key` add to one part.
    pub(crate) fn report(&self, call: &mut Call<'_>, owner: Owner, key: u32) {
        call.append(owner, key, Part::text(&self.text));
        if let Some(cited) = &self.citations {
            call.append(owner, key, Part::text(&cited.joined_content()));
        }
        if let Some(reasoning) = &self.reasoning {
            call.append(owner, key, Part::reasoning(&reasoning.whole.as_ref().unwrap_or(reasoning).text));
            if !reasoning.redacted.is_empty() && owner != Owner::Input {
                call.output();
            }
        }
        if let Some(tool) = &self.tool_use {
            if call.captures() && !tool.name.is_empty() {
                call.remember(vec![if &*tool.r#type == "server_tool_use" { IN_SERVER_TOOL_CALL } else { 0 }]);
            }
            let part = if call.memory() == Some(&[IN_SERVER_TOOL_CALL]) {
                Part::server_tool_call
            } else {
                Part::tool_call
            };
            call.append(owner, key, part(tool.id.get(), tool.name.get(), &tool.input.text()));
        }
        if let Some(tool) = &self.tool_result {
            let (id, result) = (tool.id.get(), &tool.joined_content());
            let part = if owner == Owner::Input {
                Part::tool_result(id, result)
            } else {
                Part::server_tool_result(id, None, result)
            };
            call.append(owner, key, part);
            tool.content.iter().for_each(|block| block.report_media(call, owner));
        }
        self.report_media(call, owner);
    }

    fn report_media(&self, call: &mut Call<'_>, owner: Owner) {
        for (modality, attachment) in [
            ("image", &self.image),
            ("video", &self.video),
            ("audio", &self.audio),
            ("document", &self.document),
        ] {
            if let Some(Attachment { format, source }) = attachment.as_deref() {
                let mime_type = (modality != "document").then(|| format!("{modality}/{}", &**format));
                let media = source
                    .location
                    .as_ref()
                    .map_or(Media::Base64(&source.bytes), |location| Media::Url(&location.uri));
                call.part(owner, Part::media(modality, mime_type.as_deref(), media));
            }
        }
    }
}

impl Tool<'_> {
    fn joined_content(&self) -> String {
        self.content.iter().map(|block| block.json.json().unwrap_or(&block.text)).collect()
    }
}
