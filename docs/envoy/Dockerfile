# Untested. From the root of the repository:
#
#   docker build -f docs/envoy/Dockerfile --target envoy -t spantap-envoy:0.1.0 .
#   docker build -f docs/envoy/Dockerfile --target ext-proc -t spantap:0.1.0 .

FROM rust:1.100-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --locked --release -p spantap-envoy -p spantap-cli

FROM debian:bookworm-slim AS ext-proc
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/target/release/spantap /usr/local/bin/
USER 65534
ENTRYPOINT ["spantap", "ext-proc", "--listen", "0.0.0.0:4748", "--quiet"]

# Not a distroless image, which may lack libgcc_s.
FROM envoyproxy/envoy:v1.40.2 AS envoy
COPY --from=build /src/target/release/libspantap_envoy.so /usr/local/lib/
ENV ENVOY_DYNAMIC_MODULES_SEARCH_PATH=/usr/local/lib
