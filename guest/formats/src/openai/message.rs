//! A chat message. A stream's deltas have the same shape.

use spantap_guest::loose::{Either, List, Number, Object, Raw, Text};
use spantap_guest::{Call, Media, Owner, Part, Paths, payload};

payload! {
    /// A message, or a delta of one.
    pub struct Message<'a> {
        role: Text<'a>,
        name: Text<'a>,
        content: Either<Text<'a>, List<Block<'a>>>,
        refusal: Text<'a>,
        reasoning: Text<'a>,
        reasoning_content: Text<'a>,
        reasoning_details: List<ReasoningDetail<'a>>,
        audio: Object<Audio<'a>>,
        images: List<Block<'a>>,
        tool_calls: List<ToolCall<'a>>,
        function_call: Object<Function<'a>>,
        tool_call_id: Text<'a>,
    }

    struct Block<'a> {
        r#type: Text<'a>,
        text: Text<'a>,
        refusal: Text<'a>,
        /// Mistral's reasoning.
        thinking: Either<Text<'a>, List<Block<'a>>>,
        image_url: Either<Text<'a>, Link<'a>>,
        input_audio: Object<Audio<'a>>,
        file: Object<File<'a>>,
    }

    struct Link<'a> {
        url: Text<'a>,
    }

    struct Audio<'a> {
        data: Text<'a>,
        format: Text<'a>,
        transcript: Text<'a>,
    }

    struct File<'a> {
        file_id: Text<'a>,
        file_data: Text<'a>,
    }

    struct ReasoningDetail<'a> {
        text: Text<'a>,
        summary: Text<'a>,
        /// Encrypted reasoning.
        data: Text<'a>,
    }

    struct ToolCall<'a> {
        index: Number,
        id: Text<'a>,
        function: Object<Function<'a>>,
        custom: Object<Function<'a>>,
    }

    struct Function<'a> {
        name: Text<'a>,
        arguments as "arguments" | "input": Raw<'a>,
    }
}

/// The paths that show whether a delta holds output.
pub(super) fn output_paths() -> Paths {
    let function = || Paths::new().masked(["name", "arguments", "input"]);
    Paths::new()
        .masked(["content", "content[].text", "content[].thinking", "content[].thinking[].text", "refusal"])
        .masked([
            "reasoning",
            "reasoning_content",
            "audio.data",
            "audio.transcript",
            "images[].image_url.url",
        ])
        .under("reasoning_details[]", Paths::new().masked(["text", "summary", "data"]))
        .under("tool_calls[].function", function())
        .under("tool_calls[].custom", function())
        .under("function_call", function())
}

pub(super) fn media_paths() -> Paths {
    Paths::new().media(["content[].image_url", "content[].input_audio", "content[].file"])
}

/// Reports the messages of a request.
pub fn report_input(call: &mut Call<'_>, messages: &[Message<'_>]) {
    for message in messages {
        call.message(&message.role, message.name.get());
        if matches!(&*message.role, "tool" | "function") {
            call.part(Owner::Input, Part::tool_result(message.tool_call_id.get(), &joined(&message.content)));
        } else {
            message.report(call, Owner::Input, false);
        }
    }
}

fn joined(content: &Either<Text<'_>, List<Block<'_>>>) -> String {
    content.nested.iter().fold(content.scalar.to_string(), |text, block| text + &block.text)
}

impl Message<'_> {
    /// Reports the parts of a whole message or, if `is_delta`, adds to those of a streamed one.
    pub fn report(&self, call: &mut Call<'_>, owner: Owner, is_delta: bool) {
        let add = |call: &mut Call<'_>, key: u32, part: Part<'_>| {
            if is_delta { call.append(owner, key, part) } else { call.part(owner, part) }
        };

        // OpenRouter repeats the reasoning in its details.
        let reasoning = self.reasoning_content.get().or(self.reasoning.get());
        add(call, 0, Part::reasoning(reasoning.unwrap_or_default()));
        for detail in self.reasoning_details.iter().filter(|_| reasoning.is_none()) {
            add(call, 0, Part::reasoning(detail.text.get().unwrap_or(&detail.summary)));
        }
        let is_opaque_output = self.reasoning_details.iter().any(|detail| !detail.data.is_empty());
        if is_delta && (is_opaque_output || !self.audio.data.is_empty()) {
            call.output();
        }

        add(call, 0, Part::text(&self.content.scalar));
        for block in self.content.nested.iter().chain(self.images.iter()) {
            add(call, 0, Part::reasoning(&joined(&block.thinking)));
            match block.attachment() {
                Some(part) => call.part(owner, part),
                None => add(call, 0, Part::text(block.text.get().unwrap_or(&block.refusal))),
            }
        }
        for (kind, text) in [("openai.refusal", &self.refusal), ("openai.transcript", &self.audio.transcript)]
        {
            if let Some(text) = text.get() {
                add(call, 0, Part::other(kind, text));
            }
        }
        if let Some(data) = self.audio.data.get().filter(|_| !is_delta) {
            call.part(owner, Part::media("audio", None, Media::Base64(data)));
        }

        for tool_call in self.tool_calls.iter() {
            let function = tool_call.function.get().unwrap_or(&tool_call.custom);
            let arguments = function.arguments.text();
            let part = Part::tool_call(tool_call.id.get(), function.name.get(), &arguments);
            match tool_call.index.index() {
                Some(index) => add(call, index, part),
                // Servers that give no index send each call whole.
                None => call.part(owner, part),
            }
        }
        if let Some(function) = self.function_call.get() {
            add(call, 0, Part::tool_call(None, function.name.get(), &function.arguments.text()));
        }
    }
}

impl Block<'_> {
    /// The part for a block that is not text.
    fn attachment(&self) -> Option<Part<'_>> {
        if let Some(url) = self.image_url.nested.url.get().or(self.image_url.scalar.get()) {
            return Some(Part::media("image", None, Media::Url(url)));
        }
        if let Some(audio) = self.input_audio.get() {
            let mime_type = audio.format.get().map(|format| format!("audio/{format}"));
            return Some(Part::media("audio", mime_type.as_deref(), Media::Base64(&audio.data)));
        }
        if let Some(file) = self.file.get() {
            let media = file.file_id.get().map_or(Media::inline(&file.file_data), Media::File);
            return Some(Part::media("document", None, media));
        }
        self.r#type
            .get()
            .filter(|kind| !matches!(*kind, "text" | "refusal" | "thinking"))
            .map(|kind| Part::other(kind, ""))
    }
}
