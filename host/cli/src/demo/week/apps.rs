//! The apps of a made-up shop: their models, and what is said to them.

use super::WORKSPACE;
use super::formats::Format;

pub(super) struct Model {
    pub(super) name: &'static str,
    pub(super) format: Format,
    /// The host says who the provider is, and so whose prices apply. Nothing is sent there.
    pub(super) url: &'static str,
    /// For a host that no plugin knows.
    pub(super) provider: Option<&'static str>,
    pub(super) first_token_seconds: f64,
    pub(super) tokens_per_second: f64,
    pub(super) reasons: bool,
}

const GPT: Model = Model {
    name: "gpt-4.1",
    format: Format::OpenAi,
    url: "https://api.openai.com/v1/chat/completions",
    provider: None,
    first_token_seconds: 0.55,
    tokens_per_second: 90.0,
    reasons: false,
};
const GPT_MINI: Model = Model { name: "gpt-4.1-mini", first_token_seconds: 0.35, ..GPT };
const GPT_5: Model = Model { name: "gpt-5", first_token_seconds: 1.6, reasons: true, ..GPT };
const SONNET: Model = Model {
    name: "claude-sonnet-4-5",
    format: Format::Anthropic,
    url: "https://api.anthropic.com/v1/messages",
    first_token_seconds: 0.9,
    tokens_per_second: 70.0,
    ..GPT
};
const HAIKU: Model =
    Model { name: "claude-haiku-4-5", first_token_seconds: 0.4, tokens_per_second: 150.0, ..SONNET };
const FLASH: Model = Model {
    name: "gemini-2.5-flash",
    format: Format::Gemini,
    url: "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:generateContent",
    tokens_per_second: 210.0,
    reasons: true,
    ..GPT
};
const MISTRAL: Model =
    Model { name: "mistral-large-latest", url: "https://api.mistral.ai/v1/chat/completions", ..GPT };
/// No price list has it.
const SELF_HOSTED: Model = Model {
    name: "sample-triage-8b",
    url: "http://models.example/v1/chat/completions",
    provider: Some("self-hosted"),
    first_token_seconds: 0.12,
    ..GPT
};
pub(super) const EMBEDDER: Model = Model {
    name: "text-embedding-3-small",
    format: Format::Embeddings,
    url: "https://api.openai.com/v1/embeddings",
    first_token_seconds: 0.15,
    ..GPT
};

pub(super) struct App {
    pub(super) name: &'static str,
    pub(super) workspace: &'static str,
    /// How many sessions it has in its busiest hour.
    pub(super) peak_sessions: f64,
    /// A session uses any one of them.
    pub(super) models: &'static [Model],
    pub(super) streams: bool,
    pub(super) agent: Option<&'static str>,
    pub(super) prompt: &'static str,
    pub(super) instructions: &'static str,
    /// The usual sizes of a call, whose texts here are only a taste of it.
    pub(super) input_tokens: f64,
    pub(super) output_tokens: f64,
    /// What its answers are scored for.
    pub(super) score: Option<&'static str>,
    /// A session is the start of one of these.
    pub(super) conversations: &'static [&'static [Turn]],
}

pub(super) struct Turn {
    pub(super) question: &'static str,
    pub(super) steps: &'static [Step],
    pub(super) answer: &'static str,
}

/// What an agent does before it answers.
pub(super) enum Step {
    Search { source: &'static str },
    Tool { name: &'static str, arguments: &'static str, result: &'static str },
}

const fn plain(question: &'static str, answer: &'static str) -> Turn {
    Turn { question, steps: &[], answer }
}

const fn searched(question: &'static str, answer: &'static str) -> Turn {
    Turn { question, steps: &[Step::Search { source: "help-centre" }], answer }
}

pub(super) const ALL: [&App; 6] = [&SUPPORT, &ORDERS, &SEARCH, &SUMMARIES, &TRIAGE, &EVALS];

pub(super) const SUPPORT: App = App {
    name: "support-chat",
    workspace: WORKSPACE,
    peak_sessions: 7.5,
    models: &[SONNET, SONNET, HAIKU],
    streams: true,
    agent: None,
    prompt: "support-reply",
    instructions: "You answer the customers of a sample bicycle shop. Be brief, and keep to its policies.",
    input_tokens: 16_000.0,
    output_tokens: 260.0,
    score: Some("helpfulness"),
    conversations: &[
        &[
            plain(
                "The helmet that I bought is too small. Can I swap it?",
                "Yes, within 30 days, if it is unworn.",
            ),
            plain("Do I pay for the postage?", "No. An exchange comes with a prepaid label."),
            plain("How long will the new one take?", "It leaves when yours is scanned, so about three days."),
        ],
        &[
            plain("My card was charged twice.", "One of the two is a hold, which ends within five days."),
            plain("And if it does not?", "Send us the statement, and we will refund it the same day."),
        ],
        &[
            plain("Which frame suits a rider of 178 cm?", "A 56 cm frame, or 54 cm for a more upright ride."),
            plain("Can I try both?", "Yes. Book a test ride, and both will be ready for you."),
        ],
    ],
};

const FIND_ORDER: Step = Step::Tool {
    name: "find_order",
    arguments: r#"{"order": "A-1042"}"#,
    result: r#"{"status": "shipped", "parcel": "P-77310", "items": ["chain", "rear light"]}"#,
};

pub(super) const ORDERS: App = App {
    name: "order-desk",
    peak_sessions: 2.5,
    models: &[GPT_5, GPT_5, GPT],
    agent: Some("order-agent"),
    prompt: "order-actions",
    instructions: "You handle the orders of a sample bicycle shop. Look an order up before you act on it.",
    input_tokens: 9_000.0,
    output_tokens: 180.0,
    score: Some("task_success"),
    conversations: &[
        &[Turn {
            question: "Where is order A-1042?",
            steps: &[
                FIND_ORDER,
                Step::Tool {
                    name: "track_parcel",
                    arguments: r#"{"parcel": "P-77310"}"#,
                    result: r#"{"last_scan": "local depot", "due": "tomorrow"}"#,
                },
            ],
            answer: "It is at your local depot, and is due tomorrow.",
        }],
        &[Turn {
            question: "The light in order A-1042 came cracked. Please refund it.",
            steps: &[
                Step::Search { source: "returns-policy" },
                FIND_ORDER,
                Step::Tool {
                    name: "refund_item",
                    arguments: r#"{"order": "A-1042", "item": "rear light"}"#,
                    result: r#"{"refunded_usd": 24.5}"#,
                },
            ],
            answer: "I have refunded $24.50. There is no need to send the light back.",
        }],
    ],
    ..SUPPORT
};

const SEARCH: App = App {
    name: "help-search",
    peak_sessions: 4.0,
    models: &[GPT_MINI, GPT_MINI, GPT],
    agent: Some("help-agent"),
    prompt: "grounded-answer",
    instructions: "Answer from the sample help centre's pages alone, and name the page.",
    input_tokens: 5_000.0,
    output_tokens: 150.0,
    score: Some("groundedness"),
    conversations: &[
        &[searched(
            "How hard should 28 mm tyres be?",
            "About 5 bar for a rider of 75 kg. See: Tyre pressure.",
        )],
        &[
            searched("When is a chain worn out?", "When it has stretched by 0.5%. See: Chain care."),
            searched("Does the warranty cover that?", "No, it leaves out parts that wear. See: Warranty."),
        ],
    ],
    ..SUPPORT
};

const SUMMARIES: App = App {
    name: "ticket-summaries",
    peak_sessions: 5.5,
    models: &[FLASH],
    streams: false,
    prompt: "summarise-ticket",
    instructions: "Sum up this sample ticket in one line.",
    input_tokens: 7_000.0,
    output_tokens: 70.0,
    score: None,
    conversations: &[
        &[plain(
            "The brakes squeal in the wet, even with new pads.",
            "Wet brakes squeal; pads already changed.",
        )],
        &[plain("I have moved, and my order went to the old address.", "Order sent to a former address.")],
    ],
    ..SUPPORT
};

const TRIAGE: App = App {
    name: "triage",
    peak_sessions: 1.5,
    models: &[SELF_HOSTED],
    prompt: "route-ticket",
    instructions: "Route this sample ticket: billing, delivery or workshop.",
    input_tokens: 600.0,
    output_tokens: 4.0,
    conversations: &[
        &[plain("The gears slip under load.", "workshop")],
        &[plain("I need a copy of my invoice.", "billing")],
    ],
    ..SUMMARIES
};

const EVALS: App = App {
    name: "answer-grader",
    workspace: "sample-evals",
    peak_sessions: 2.5,
    models: &[MISTRAL, GPT, SONNET],
    prompt: "grade-answer",
    instructions: "Grade this sample answer from 1 to 5, and say why.",
    input_tokens: 3_000.0,
    output_tokens: 120.0,
    conversations: &[&[plain(
        "Q: Can I swap a helmet? A: Yes, within 30 days.",
        "4. It omits that it must be unworn.",
    )]],
    ..SUMMARIES
};
