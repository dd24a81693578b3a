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
        match &*block.r#type {
            "tool_result" => block.report_result(call, owner),
            _ => call.part(owner, block.part(&block.body())),
        }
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
        self.input.or(self.content).text()
    }

    /// A client's result may hold media, which follows it as parts of its own.
    fn report_result(&self, call: &mut Call<'_>, owner: Owner) {
        let content: Content<'_> = self.content.read();
        let texts: Vec<_> = content
            .scalar
            .get()
            .into_iter()
            .chain(content.nested.iter().filter_map(|block| block.text.get()))
            .collect();
        call.part(owner, Part::tool_result(self.tool_use_id.get(), &texts.join("\n")));
        for block in content.nested.iter().filter(|block| &*block.r#type != "text") {
            call.part(owner, block.part(""));
        }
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
