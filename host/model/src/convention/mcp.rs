//! OpenTelemetry's metrics for the Model Context Protocol.

use super::otel::{ADDRESS, ERROR_TYPE, OPERATION, PORT};
use super::{Attribute, Instrument, Labels, Metric, once, seconds};

static LABELS: Labels = Labels {
    of_call: &[&[
        reported!("mcp.method.name"),
        reported!("gen_ai.tool.name"),
        reported!("gen_ai.prompt.name"),
        reported!("rpc.status_code"),
        OPERATION,
        ADDRESS,
        PORT,
        ERROR_TYPE,
    ]],
    service: None,
};

pub(super) const METRICS: &[Metric] = &[Metric {
    name: "mcp.client.operation.duration",
    description: "Duration of requests and notifications to MCP servers",
    unit: "s",
    instrument: Instrument::Histogram(&[
        0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0,
    ]),
    labels: &LABELS,
    measure: |call, record| once(record, seconds(call.timing.duration).filter(|_| call.is_mcp())),
}];
