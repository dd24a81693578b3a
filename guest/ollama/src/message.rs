//! A message, or a piece of one.

use spantap_guest::loose::{List, Raw, Text, Texts};
use spantap_guest::{Call, Media, Owner, Part, payload};

payload! {
    pub(crate) struct Message<'a> {
        pub(crate) role: Text<'a>,
        content: Text<'a>,
        thinking: Text<'a>,
        images: Texts,
        tool_calls: List<ToolCall<'a>>,
        tool_call_id: Text<'a>,
    }

    struct ToolCall<'a> {
        id: Text<'a>,
        function: Function<'a>,
    }

    struct Function<'a> {
        name: Text<'a>,
        arguments: Raw<'a>,
    }
}

impl Message<'_> {
    pub(crate) fn report(&self, call: &mut Call<'_>, owner: Owner) {
        if &*self.role == "tool" {
            return call.part(owner, Part::tool_result(self.tool_call_id.get(), &self.content));
        }
        call.append(owner, 0, Part::reasoning(&self.thinking));
        call.append(owner, 0, Part::text(&self.content));
        report_images(call, owner, &self.images);
        for ToolCall { id, function } in self.tool_calls.iter() {
            call.part(owner, Part::tool_call(id.get(), function.name.get(), &function.arguments.text()));
            if let Owner::Output(choice) = owner {
                call.tool_call_seen(choice);
            }
        }
    }
}

pub(crate) fn report_images(call: &mut Call<'_>, owner: Owner, images: &Texts) {
    images.0.iter().for_each(|image| call.part(owner, Part::media("image", None, Media::Base64(image))));
}
