# From the repository's root: docker build -f k8s/Dockerfile -t adaparl:0.3.0 .

# Both stages are the same Debian release, since the binary links to its OpenSSL.
FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --release --locked \
    && install --strip target/release/adaparl /adaparl

# It keeps a shell, which the audit's job needs.
FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates libcurl4 libssl3 tzdata \
    && rm -r /var/lib/apt/lists \
    && install --directory --owner 65532 --group 65532 /data
COPY --from=build /adaparl /usr/local/bin/adaparl
USER 65532:65532
WORKDIR /data
ENTRYPOINT ["adaparl"]
