# Envoy shows its traffic to `spantap ext-proc`, and never waits for it.
static_resources:
  listeners:
  - name: llm
    address: {socket_address: {address: 127.0.0.1, port_value: 10000}}
    filter_chains:
    - filters:
      - name: http
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          stat_prefix: llm
          route_config:
            virtual_hosts:
            - name: llm
              domains: ["*"]
              routes:
              # Envoy's default time-out of 15 seconds would cut off long answers.
              - match: {prefix: /openai/}
                route: {cluster: openai, prefix_rewrite: /, host_rewrite_literal: api.openai.com, timeout: 0s}
              - match: {prefix: /local/}
                route: {cluster: local, prefix_rewrite: /, timeout: 0s}
                metadata: {filter_metadata: {spantap: {provider: vllm}}}
          http_filters:
          - name: spantap
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.ext_proc.v3.ExternalProcessor
              grpc_service: {envoy_grpc: {cluster_name: spantap}}
              observability_mode: true
              # So long after a call's end, Envoy drops what the processor has not read of it. The default is 5s.
              deferred_close_timeout: 30s
              # Without this, calls fail while the processor is down.
              failure_mode_allow: true
              processing_mode:
                request_body_mode: STREAMED
                response_body_mode: STREAMED
                request_trailer_mode: SEND
                response_trailer_mode: SEND
              request_attributes:
              - xds.cluster_metadata.filter_metadata.spantap.server
              - xds.route_metadata.filter_metadata.spantap.provider
              response_attributes:
              - xds.cluster_metadata.filter_metadata.spantap.server
              - xds.route_metadata.filter_metadata.spantap.provider
              - request.host
              - request.url_path
              - response.code_details
              - upstream.address
              - upstream.request_attempt_count
          - name: router
            typed_config: {"@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router}
  clusters:
  - name: openai
    # Without this the server is an IP address, which has no prices.
    metadata: {filter_metadata: {spantap: {server: api.openai.com}}}
    type: LOGICAL_DNS
    dns_lookup_family: V4_PREFERRED
    load_assignment:
      cluster_name: openai
      endpoints:
      - lb_endpoints:
        - endpoint:
            address: {socket_address: {address: api.openai.com, port_value: 443}}
    transport_socket:
      name: tls
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext
        sni: api.openai.com
        auto_sni_san_validation: true
        common_tls_context: {validation_context: {trusted_ca: {filename: /etc/ssl/certs/ca-certificates.crt}}}
  - name: local
    load_assignment:
      cluster_name: local
      endpoints:
      - lb_endpoints:
        - endpoint:
            address: {socket_address: {address: 127.0.0.1, port_value: 8000}}
  - name: spantap
    # Each call is a request to the processor until that has read it. Past the default of 1,024, records are lost.
    circuit_breakers: {thresholds: [{max_requests: 1000000, max_pending_requests: 1000000}]}
    load_assignment:
      cluster_name: spantap
      endpoints:
      - lb_endpoints:
        - endpoint:
            address: {socket_address: {address: 127.0.0.1, port_value: 4748}}
    typed_extension_protocol_options:
      envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
        "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
        # A processor that hangs would otherwise hold up large bodies, once Envoy's buffer for it is full.
        explicit_http_config: {http2_protocol_options: {connection_keepalive: {interval: 5s, timeout: 10s}}}
