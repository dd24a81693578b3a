# Untested. The Dockerfile's `ext-proc` image, shown the traffic of an Istio egress gateway.
apiVersion: apps/v1
kind: Deployment
metadata: {name: spantap, namespace: istio-system}
spec:
  selector: {matchLabels: {app: spantap}}
  template:
    metadata: {labels: {app: spantap}}
    spec:
      containers:
      - name: spantap
        image: spantap:0.1.0
        args: [--config, /etc/spantap/spantap.toml]
        env:
        - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://otel-collector.monitoring:4318"}
        ports: [{containerPort: 4748}]
        volumeMounts: [{name: config, mountPath: /etc/spantap}]
      volumes: [{name: config, configMap: {name: spantap}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: spantap, namespace: istio-system}
data:
  spantap.toml: |
    # An egress gateway routes by the host that the client names.
    [envoy]
    trusted_authority = true
---
apiVersion: v1
kind: Service
metadata: {name: spantap, namespace: istio-system}
spec:
  selector: {app: spantap}
  ports: [{name: grpc, port: 4748}]
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: {name: spantap, namespace: istio-system}
spec:
  workloadSelector: {labels: {istio: egressgateway}}
  configPatches:
  - applyTo: HTTP_FILTER
    match:
      context: GATEWAY
      listener:
        filterChain:
          filter:
            name: envoy.filters.network.http_connection_manager
            subFilter: {name: envoy.filters.http.router}
    patch:
      operation: INSERT_BEFORE
      value:
        name: spantap
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.filters.http.ext_proc.v3.ExternalProcessor
          grpc_service:
            envoy_grpc:
              cluster_name: outbound|4748||spantap.istio-system.svc.cluster.local
              authority: spantap.istio-system.svc.cluster.local
          observability_mode: true
          deferred_close_timeout: 30s
          failure_mode_allow: true
          processing_mode:
            request_body_mode: STREAMED
            response_body_mode: STREAMED
            request_trailer_mode: SEND
            response_trailer_mode: SEND
          response_attributes:
          - request.host
          - request.url_path
          - response.code_details
          - upstream.address
          - upstream.request_attempt_count
