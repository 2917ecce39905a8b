# From the repository's root: docker build -f k8s/Dockerfile -t adaparl:0.3.0 .

# The binary needs a C library that is no older than the one it was built with, so both are the same Debian release.
ARG BUILD_IMAGE=rust:1-bookworm
ARG RUN_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,id=adaparl-target,target=/source/target \
    cargo build --locked --profile dist --features self-contained \
    && cp target/dist/adaparl /adaparl

# It keeps a shell, which the audit's job needs.
FROM ${RUN_IMAGE}
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -r /var/lib/apt/lists \
    && install --directory --owner 65532 --group 65532 /data
COPY --from=build /adaparl /usr/local/bin/adaparl
USER 65532:65532
WORKDIR /data
ENTRYPOINT ["adaparl"]
