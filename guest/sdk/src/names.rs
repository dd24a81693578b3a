//! The names of attributes and usage buckets.

use crate::bindings::spantap::plugin::facts as wit;

/// The name of an attribute or a usage bucket: any string, or a constant from [`attribute`] or
/// [`bucket`], which crosses to the host as a number.
#[derive(Debug, Clone, Copy)]
pub struct Name<'a>(Spelling<'a>);

#[derive(Debug, Clone, Copy)]
enum Spelling<'a> {
    Listed(u32),
    Spelled(&'a str),
}

impl<'a> From<&'a str> for Name<'a> {
    fn from(name: &'a str) -> Self {
        Self(Spelling::Spelled(name))
    }
}

impl From<Name<'_>> for wit::Name {
    fn from(name: Name<'_>) -> Self {
        match name.0 {
            Spelling::Listed(position) => Self::Listed(position),
            Spelling::Spelled(name) => Self::Spelled(name.to_owned()),
        }
    }
}

macro_rules! names {
    ($(#[$doc:meta] $module:ident { $($constant:ident = $name:literal,)* })*) => {
        /// Every manifest lists these, in this order.
        pub(crate) const LISTED: &[&str] = &[$($($name,)*)*];

        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Position { $($($constant,)*)* }

        $(#[$doc] pub mod $module {
            use super::{Name, Position, Spelling};
            $(
                #[doc = concat!("`", $name, "`")]
                pub const $constant: Name<'static> = Name(Spelling::Listed(Position::$constant as u32));
            )*
        })*
    };
}

names! {
    /// Common span attributes.
    attribute {
        MAX_TOKENS = "gen_ai.request.max_tokens",
        TEMPERATURE = "gen_ai.request.temperature",
        TOP_P = "gen_ai.request.top_p",
        TOP_K = "gen_ai.request.top_k",
        SEED = "gen_ai.request.seed",
        FREQUENCY_PENALTY = "gen_ai.request.frequency_penalty",
        PRESENCE_PENALTY = "gen_ai.request.presence_penalty",
        STOP_SEQUENCES = "gen_ai.request.stop_sequences",
        CHOICE_COUNT = "gen_ai.request.choice.count",
        REASONING_LEVEL = "gen_ai.request.reasoning.level",
        PREVIOUS_RESPONSE_ID = "gen_ai.request.previous_response.id",
        ENCODING_FORMATS = "gen_ai.request.encoding_formats",
        DIMENSION_COUNT = "gen_ai.embeddings.dimension.count",
        OUTPUT_TYPE = "gen_ai.output.type",
        RESPONSE_STATUS = "gen_ai.response.status",
        CONVERSATION_ID = "gen_ai.conversation.id",
        CONVERSATION_COMPACTED = "gen_ai.conversation.compacted",
        PROMPT_NAME = "gen_ai.prompt.name",
        PROMPT_VERSION = "gen_ai.prompt.version",
        USER_ID = "user.id",
        SESSION_ID = "session.id",
        AGENT_NAME = "gen_ai.agent.name",
        ENVIRONMENT = "deployment.environment.name",
        SERVICE_TIER = "spantap.pricing.service_tier",
        OPENAI_REQUEST_SERVICE_TIER = "openai.request.service_tier",
        OPENAI_SYSTEM_FINGERPRINT = "openai.response.system_fingerprint",
    }
    /// Common usage buckets.
    bucket {
        INPUT_TOKENS = "input_tokens",
        OUTPUT_TOKENS = "output_tokens",
        CACHE_READ_TOKENS = "cache_read_tokens",
        CACHE_WRITE_TOKENS = "cache_write_tokens",
        CACHE_WRITE_5M_TOKENS = "cache_write_5m_tokens",
        CACHE_WRITE_1H_TOKENS = "cache_write_1h_tokens",
        REASONING_TOKENS = "output_reasoning_tokens",
        INPUT_TEXT_TOKENS = "input_text_tokens",
        INPUT_IMAGE_TOKENS = "input_image_tokens",
        INPUT_AUDIO_TOKENS = "input_audio_tokens",
        OUTPUT_TEXT_TOKENS = "output_text_tokens",
        OUTPUT_IMAGE_TOKENS = "output_image_tokens",
        OUTPUT_AUDIO_TOKENS = "output_audio_tokens",
        INPUT_TOOL_TOKENS = "input_tool_tokens",
        WEB_SEARCHES = "web_searches",
    }
}
