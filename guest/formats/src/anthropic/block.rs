//! Content blocks.

use std::borrow::Cow;

use spantap_guest::loose::{Either, List, Raw, Text};
use spantap_guest::{Call, Media, Owner, Part, payload};

/// Content is a string, or a list of blocks.
pub(super) type Content<'a> = Either<Text<'a>, List<Block<'a>>>;

payload! {
    pub(super) struct Block<'a> {
        pub(super) r#type: Text<'a>,
        text: Text<'a>,
        thinking: Text<'a>,
        id: Text<'a>,
        name: Text<'a>,
        input: Raw<'a>,
        tool_use_id: Text<'a>,
        content: Raw<'a>,
        source: Source<'a>,
    }

    struct Source<'a> {
        r#type: Text<'a>,
        media_type: Text<'a>,
        data: Text<'a>,
        url: Text<'a>,
        file_id: Text<'a>,
    }
}

pub(super) fn report(call: &mut Call<'_>, owner: Owner, content: &Content<'_>) {
    call.part(owner, Part::text(&content.scalar));
    for block in content.nested.iter() {
        call.part(owner, block.part(&block.body()));
    }
}

impl Block<'_> {
    pub(super) fn is_server_tool_call(&self) -> bool {
        self.r#type.ends_with("_tool_use")
    }

    pub(super) fn part<'p>(&'p self, body: &'p str) -> Part<'p> {
        let (id, name, answered) = (self.id.get(), self.name.get(), self.tool_use_id.get());
        match &*self.r#type {
            "text" => Part::text(&self.text),
            "thinking" | "redacted_thinking" => Part::reasoning(&self.thinking),
            "tool_use" => Part::tool_call(id, name, body),
            "tool_result" => Part::tool_result(answered, body),
            "compaction" => Part::other("compaction", body),
            modality @ ("image" | "document") => self.source.part(modality),
            _ if self.is_server_tool_call() => Part::server_tool_call(id, name, body),
            kind => match kind.strip_suffix("_tool_result") {
                Some(tool) => Part::server_tool_result(answered, Some(tool), body),
                None => Part::other(&format!("anthropic.{kind}"), ""),
            },
        }
    }

    /// A tool call's arguments, or a result.
    pub(super) fn body(&self) -> Cow<'_, str> {
        if &*self.r#type != "tool_result" {
            return self.input.or(self.content).text();
        }
        // A client's result may hold images, which must not be exported as text.
        let content: Content<'_> = self.content.read();
        let blocks = content.nested.iter().map(|block| match block.text.get() {
            Some(text) => text.to_owned(),
            None => format!("[{}]", &*block.r#type),
        });
        content.scalar.get().map_or_else(|| blocks.collect::<Vec<_>>().join("\n"), String::from).into()
    }
}

impl Source<'_> {
    fn part(&self, modality: &str) -> Part<'_> {
        let media = match &*self.r#type {
            "text" => return Part::text(&self.data),
            "url" => Media::Url(&self.url),
            "file" => Media::File(&self.file_id),
            _ => Media::Base64(&self.data),
        };
        Part::media(modality, self.media_type.get(), media)
    }
}
