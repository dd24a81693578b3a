//! An Envoy with one worker, one filter and one provider.

use std::env;
use std::net::{SocketAddr, TcpStream};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::collector::Collector;
use super::spantap::isolated;
use super::{Health, Process, free_address, in_repository, wait_until};
use crate::http::Connection;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Filter {
    None,
    Module,
    /// In the modes of `docs/envoy/ext-proc.yaml`, for the processor at this address.
    ExtProc(SocketAddr),
    /// `ai_protocol_manager`, for this protocol.
    Envoys {
        protocol: &'static str,
        reads_requests: bool,
    },
}

pub(crate) struct Envoy {
    pub(crate) address: SocketAddr,
    pub(crate) filter: Filter,
    pub(crate) process: Process,
    admin: SocketAddr,
    collector: Collector,
}

impl Envoy {
    /// The provider goes by the name of `server`, and the module exports in batches of that size.
    pub(crate) fn start(filter: Filter, provider: SocketAddr, server: &str, batch: usize) -> Result<Self> {
        let collector = Collector::start(Health::Healthy)?;
        let (address, admin) = (free_address()?, free_address()?);
        let config =
            json!({"admin": at(admin), "static_resources": filter.resources(address, provider, server)});
        let mut command = isolated(in_repository(".tools/bin/envoy-1.40.2"))?;
        command.args([
            "--concurrency",
            "1",
            "--disable-hot-restart",
            "--log-level",
            "error",
            "--config-yaml",
        ]);
        command.arg(config.to_string());
        command.env("ENVOY_DYNAMIC_MODULES_SEARCH_PATH", env::current_exe()?.with_file_name(""));
        collector.attach(&mut command, Some(batch));
        let process = Process::start(&mut command).context("run tests/install first")?;
        wait_until("Envoy listens", || TcpStream::connect(address).is_ok())?;
        Ok(Self { address, filter, process, admin, collector })
    }

    /// Waits for the work that follows so many calls.
    pub(crate) fn settle(&self, calls: usize) -> Result<()> {
        if self.filter == Filter::Module { self.collector.wait_for_records(calls) } else { Ok(()) }
    }

    /// Its times count only if its filter found each call's usage.
    pub(crate) fn check(&self, calls: usize) -> Result<()> {
        let found = match self.filter {
            Filter::None | Filter::ExtProc(_) => return Ok(()),
            Filter::Module => self.collector.tally().with_usage,
            Filter::Envoys { .. } => self.statistic("token_usage_found")?,
        };
        ensure!(found == calls, "{:?} found usage in {found} calls of {calls}", self.filter);
        Ok(())
    }

    /// The value of the statistic whose name ends so.
    fn statistic(&self, name: &str) -> Result<usize> {
        let mut admin = Connection::new(TcpStream::connect(self.admin)?)?;
        admin.write(format!("GET /stats?filter={name}$ HTTP/1.1\r\nhost: admin\r\n\r\n").as_bytes())?;
        let head = admin.read_head()?;
        let line = String::from_utf8(admin.read_body(&head)?)?;
        Ok(line.split_once(": ").with_context(|| format!("Envoy has no {name}"))?.1.trim().parse()?)
    }
}

impl Filter {
    fn config(self) -> Option<Value> {
        Some(match self {
            Self::None => return None,
            Self::Module => typed(
                "http.dynamic_modules.v3.DynamicModuleFilter",
                json!({"dynamic_module_config": {"name": "spantap_envoy"}, "filter_name": "spantap"}),
            ),
            Self::ExtProc(_) => typed(
                "http.ext_proc.v3.ExternalProcessor",
                json!({
                    "grpc_service": {"envoy_grpc": {"cluster_name": "spantap"}},
                    "observability_mode": true,
                    "processing_mode": {
                        "request_body_mode": "STREAMED", "response_body_mode": "STREAMED",
                        "request_trailer_mode": "SEND", "response_trailer_mode": "SEND",
                    },
                    "response_attributes": [
                        "xds.route_metadata.filter_metadata.spantap.server",
                        "request.host", "request.url_path", "response.code_details", "upstream.address",
                    ],
                }),
            ),
            Self::Envoys { reads_requests, .. } => typed(
                "http.ai_protocol_manager.v3.AiProtocolManager",
                json!({
                    "response_handling": {"token_usage": {}},
                    "request_handling": reads_requests.then(|| json!({})),
                }),
            ),
        })
    }

    fn route(self, server: &str) -> Value {
        let action = json!({"cluster": "provider", "host_rewrite_literal": server, "timeout": "0s"});
        let metadata = json!({"filter_metadata": {"spantap": {"server": server}}});
        let mut route = json!({"match": {"prefix": "/"}, "route": action, "metadata": metadata});
        if let Self::Envoys { protocol, .. } = self {
            let kind = "http.ai_protocol_manager.v3.AiProtocolManagerPerRoute";
            route["typed_per_filter_config"]["tested"] =
                typed(kind, json!({"request": {"llm_protocol": protocol}}));
        }
        route
    }

    fn resources(self, address: SocketAddr, provider: SocketAddr, server: &str) -> Value {
        let tested = self.config().map(|config| json!({"name": "tested", "typed_config": config}));
        let router = json!({"name": "router", "typed_config": typed("http.router.v3.Router", json!({}))});
        let manager = json!({
            "stat_prefix": "llm",
            "route_config": {"virtual_hosts": [{"name": "llm", "domains": ["*"], "routes": [self.route(server)]}]},
            "http_filters": Vec::from_iter(tested.into_iter().chain([router])),
        });
        let manager = typed("network.http_connection_manager.v3.HttpConnectionManager", manager);
        let mut listener = at(address);
        listener["filter_chains"] = json!([{"filters": [{"name": "http", "typed_config": manager}]}]);
        let mut clusters = vec![cluster("provider", provider)];
        if let Self::ExtProc(processor) = self {
            clusters.push(cluster("spantap", processor));
            clusters[1]["http2_protocol_options"] = json!({});
        }
        json!({"listeners": [listener], "clusters": clusters})
    }
}

fn typed(filter: &str, mut config: Value) -> Value {
    config["@type"] = format!("type.googleapis.com/envoy.extensions.filters.{filter}").into();
    config
}

fn at(address: SocketAddr) -> Value {
    json!({"address": {"socket_address": {"address": address.ip(), "port_value": address.port()}}})
}

fn cluster(name: &str, address: SocketAddr) -> Value {
    let endpoints = json!([{"lb_endpoints": [{"endpoint": at(address)}]}]);
    json!({"name": name, "load_assignment": {"cluster_name": name, "endpoints": endpoints}})
}
