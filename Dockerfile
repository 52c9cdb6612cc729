# syntax=docker/dockerfile:1

FROM rust:1.95-trixie AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --bin cartwright \
    && cp target/release/cartwright /usr/local/bin/

FROM debian:trixie-slim
# curl is for the health check. A new volume takes its owner from /data.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /data --no-create-home --shell /usr/sbin/nologin cartwright \
    && install -d -o cartwright -g cartwright /data
COPY LICENSE-APACHE LICENSE-MIT /usr/share/doc/cartwright/
COPY --from=build /usr/local/bin/cartwright /usr/local/bin/

ENV CARTWRIGHT_LISTEN=0.0.0.0:8080 \
    CARTWRIGHT_DATA_DIR=/data \
    CARTWRIGHT_EMBEDDING__CACHE_DIR=/data/models
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8080

# The first start downloads the embedding model.
HEALTHCHECK --interval=10s --timeout=5s --start-period=3m \
    CMD curl -fsS --noproxy '*' "http://127.0.0.1:${CARTWRIGHT_LISTEN##*:}/readyz" || exit 1
ENTRYPOINT ["cartwright"]
CMD ["serve"]
