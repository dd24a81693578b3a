//! Items: the messages, calls and results that input and output are lists of.

use std::borrow::Cow;

use spantap_guest::loose::{Either, List, Raw, Text};
use spantap_guest::{Call, Media, Owner, Part, Paths, payload};

payload! {
    pub(super) struct Item<'a> {
        r#type: Text<'a>,
        /// Who runs a tool search: `client` or `server`.
        execution: Text<'a>,
        id: Text<'a>,
        call_id: Text<'a>,
        role: Text<'a>,
        name: Text<'a>,
        content: Either<Text<'a>, List<Block<'a>>>,
        summary: List<Block<'a>>,
        encrypted_content: Text<'a>,
        arguments as "arguments" | "input" | "action" | "operation" | "code": Raw<'a>,
        output: Raw<'a>,
        /// A generated image.
        result: Text<'a>,
    }

    struct Block<'a> {
        r#type: Text<'a>,
        text: Text<'a>,
        refusal: Text<'a>,
        image_url: Text<'a>,
        file_url: Text<'a>,
        file_data: Text<'a>,
        file_id: Text<'a>,
    }
}

/// What shows whether an item is a tool call.
pub(super) fn kind_paths() -> Paths {
    Paths::new().fields(["type", "execution"]).content([""]).and(media_paths())
}

/// What shows whether an item holds output.
pub(super) fn output_paths() -> Paths {
    kind_paths().masked([
        "name",
        "content[].text",
        "content[].refusal",
        "summary[].text",
        "encrypted_content",
    ])
}

pub(super) fn media_paths() -> Paths {
    Paths::new().media([
        "content[].image_url",
        "content[].file_data",
        "output[].image_url",
        "output[].file_data",
        "output.image_url",
        "result",
    ])
}

/// Reports a request's items. The model's items in a row are one message, as they were one turn.
pub(super) fn report_input(call: &mut Call<'_>, items: &[Item<'_>]) {
    let mut previous_role = "";
    for (key, item) in (0..).zip(items) {
        let role = item.role.get().unwrap_or(if item.is_result() { "tool" } else { "assistant" });
        if role != "assistant" || previous_role != role {
            call.message(role, None);
        }
        item.report(call, Owner::Input, key);
        previous_role = role;
    }
}

impl Item<'_> {
    pub(super) fn is_client_call(&self) -> bool {
        match &*self.r#type {
            "function_call" | "custom_tool_call" | "computer_call" | "local_shell_call"
            | "apply_patch_call" => true,
            "shell_call" => &*self.execution != "server",
            _ => &*self.execution == "client" && !self.is_result(),
        }
    }

    fn is_result(&self) -> bool {
        self.r#type.ends_with("_output")
    }

    pub(super) fn has_opaque_reasoning(&self) -> bool {
        !self.encrypted_content.is_empty()
    }

    /// Reports the item's parts under `key`, in place of any that were streamed.
    pub(super) fn report(&self, call: &mut Call<'_>, owner: Owner, key: u32) {
        let id = self.call_id.get().or(self.id.get());
        let tool = self.r#type.strip_suffix("_call");
        let name = self.name.get().or(tool);
        match &*self.r#type {
            "message" | "" => self.report_message(call, owner, key),
            "reasoning" => {
                let blocks =
                    if self.content.nested.is_empty() { &self.summary } else { &self.content.nested };
                call.replace(owner, key, Part::reasoning(&joined(blocks, |block| &block.text, "\n\n")));
            }
            "compaction" => call.replace(owner, key, Part::other("compaction", "")),
            "image_generation_call" if !self.result.is_empty() => {
                call.replace(owner, key, Part::media("image", None, Media::Base64(&self.result)));
            }
            _ if self.is_client_call() => {
                call.replace(owner, key, Part::tool_call(id, name, &self.arguments.text()));
            }
            _ if self.is_result() => self.report_result(call, owner, key, id),
            _ if tool.is_some() => {
                call.replace(owner, key, Part::server_tool_call(id, name, &self.arguments.text()));
            }
            kind => call.replace(owner, key, Part::other(&format!("openai.{kind}"), "")),
        }
    }

    fn report_message(&self, call: &mut Call<'_>, owner: Owner, key: u32) {
        let blocks = &self.content.nested;
        let text = self
            .content
            .scalar
            .get()
            .map_or_else(|| joined(blocks, |block| &block.text, "").into(), Cow::from);
        call.replace(owner, key, Part::text(&text));
        let refusal = joined(blocks, |block| &block.refusal, "");
        if !refusal.is_empty() {
            call.replace(owner, key, Part::other(REFUSAL, &refusal));
        }
        for part in blocks.iter().filter_map(Block::attachment) {
            call.part(owner, part);
        }
    }

    /// A result may hold media, which follows it as parts of its own.
    fn report_result(&self, call: &mut Call<'_>, owner: Owner, key: u32, id: Option<&str>) {
        let blocks: List<Block<'_>> = self.output.read();
        let media: Vec<_> = blocks.iter().filter_map(Block::attachment).collect();
        let text = if media.is_empty() {
            self.output.text()
        } else {
            joined(&blocks, |block| &block.text, "").into()
        };
        call.replace(owner, key, Part::tool_result(id, &text));
        media.into_iter().for_each(|part| call.part(owner, part));
    }
}

pub(super) const REFUSAL: &str = "openai.refusal";

fn joined<'b>(blocks: &'b [Block<'b>], text: fn(&'b Block<'b>) -> &'b str, separator: &str) -> String {
    blocks.iter().map(text).collect::<Vec<_>>().join(separator)
}

impl Block<'_> {
    fn attachment(&self) -> Option<Part<'static>> {
        let modality = if &*self.r#type == "input_file" { "document" } else { "image" };
        let inline = self.image_url.get().or(self.file_url.get()).or(self.file_data.get());
        let media = inline.map(Media::inline).or(self.file_id.get().map(Media::File))?;
        Some(Part::media(modality, None, media))
    }
}
