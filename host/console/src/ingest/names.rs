//! The attributes that each field is read from, the preferred name first. They are those of OpenTelemetry's
//! current and older conventions, OpenInference, OpenLLMetry, Relay, Dakora and the tap itself.

type Names = &'static [&'static str];

pub(crate) const WORKSPACE: Names = &["spantap.workspace", "relay.workspace"];
pub(crate) const OPERATION: Names = &["gen_ai.operation.name", "gen_ai.request.type", "llm.request.type"];
pub(crate) const KIND: Names = &["openinference.span.kind", "traceloop.span.kind", "relay.type"];
pub(crate) const SERVICE: Names = &["service.name"];
pub(crate) const PROVIDER: Names = &["gen_ai.provider.name", "gen_ai.system", "llm.provider", "llm.system"];
pub(crate) const REQUEST_MODEL: Names = &["gen_ai.request.model"];
pub(crate) const MODEL: Names = &[
    "gen_ai.response.model",
    "gen_ai.request.model",
    "gen_ai.model.id",
    "llm.model_name",
    "embedding.model_name",
    "reranker.model_name",
];
pub(crate) const OUTCOME: Names = &["spantap.outcome", "relay.status"];
pub(crate) const ERROR_TYPE: Names = &["error.type"];
pub(crate) const FIRST_TOKEN_SECONDS: Names =
    &["gen_ai.response.time_to_first_chunk", "gen_ai.chat_completions.streaming_time_to_first_token"];

pub(crate) const APP: Names = &["spantap.app", "relay.app"];
pub(crate) const USER: Names =
    &["user.id", "gen_ai.user.id", "relay.user", "enduser.id", "traceloop.association.properties.user_id"];
pub(crate) const SESSION: Names = &[
    "session.id",
    "gen_ai.session.id",
    "relay.session",
    "gen_ai.conversation.id",
    "traceloop.association.properties.session_id",
];
pub(crate) const AGENT: Names = &["gen_ai.agent.name", "relay.agent", "agent.name", "gen_ai.agent.id"];
pub(crate) const PROMPT: Names = &["gen_ai.prompt.name", "relay.prompt"];
pub(crate) const PROMPT_VERSION: Names = &["gen_ai.prompt.version"];
pub(crate) const ENVIRONMENT: Names =
    &["deployment.environment.name", "deployment.environment", "relay.environment"];
pub(crate) const REQUEST_ID: Names = &["spantap.request.id", "relay.request_id"];
pub(crate) const PROVIDER_REQUEST_ID: Names = &["spantap.response.request_id", "relay.provider_request_id"];

pub(crate) const INPUT_TOKENS: Names =
    &["gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"];
pub(crate) const OUTPUT_TOKENS: Names =
    &["gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"];
pub(crate) const CACHE_READ_TOKENS: Names = &[
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "llm.token_count.prompt_details.cache_read",
    "relay.tokens.cached",
];
pub(crate) const CACHE_WRITE_TOKENS: Names = &[
    "gen_ai.usage.cache_write.input_tokens",
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.cache_creation_input_tokens",
    "llm.token_count.prompt_details.cache_write",
];
pub(crate) const REASONING_TOKENS: Names = &[
    "gen_ai.usage.reasoning.output_tokens",
    "gen_ai.usage.reasoning_tokens",
    "llm.token_count.completion_details.reasoning",
    "relay.tokens.reasoning",
];
pub(crate) const COST: Names =
    &["spantap.cost.usd", "spantap.cost.billed_usd", "relay.cost.usd", "gen_ai.usage.cost", "llm.cost.total"];
pub(crate) const ESTIMATED_COST: Names = &["spantap.estimated.cost.usd"];
pub(crate) const ESTIMATED_TOKENS: Names = &["spantap.estimated.input_tokens"];

pub(crate) const PLUGIN: Names = &["spantap.plugin.name"];
pub(crate) const FAULT: Names = &["spantap.plugin.fault"];
pub(crate) const INCOMPLETE: &str = "spantap.incomplete";
pub(crate) const CACHE_HIT: Names = &["spantap.gateway.cache_hit", "relay.cache_hit"];
pub(crate) const ATTEMPTS: Names = &["spantap.gateway.attempts", "relay.attempts"];
pub(crate) const FALLBACK: Names = &["spantap.gateway.fallback", "relay.fallback"];

pub(crate) const INSTRUCTIONS: &str = "gen_ai.system_instructions";
pub(crate) const INPUT_MESSAGES: &str = "gen_ai.input.messages";
pub(crate) const OUTPUT_MESSAGES: &str = "gen_ai.output.messages";
/// Where the fields of a direct execution go that no convention has a name for.
pub(crate) const TEMPLATE_USAGES: &str = "spantap.execution.template_usages";
pub(crate) const SOURCE: &str = "spantap.execution.source";
pub(crate) const METADATA: &str = "spantap.execution.metadata";
pub(crate) const PARENT_TRACE: &str = "spantap.execution.parent_trace_id";
