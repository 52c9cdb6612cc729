# Cartwright on PostgreSQL, Qdrant and OpenSearch: `docker compose up`, then http://localhost:8080.
# Every ${VARIABLE} is optional, and is read from the shell or from a .env file beside this one.
name: cartwright

services:
  cartwright:
    build: .
    # Loads the demo shops on the first start. For your own catalog, change it to `serve`.
    command: demo
    environment:
      CARTWRIGHT_DATABASE_URL: postgres://cartwright:${POSTGRES_PASSWORD:-cartwright}@postgres/cartwright
      CARTWRIGHT_SEARCH__QDRANT_URL: http://qdrant:6334
      CARTWRIGHT_SEARCH__OPENSEARCH_URL: http://opensearch:9200
      # The server treats an empty variable as unset.
      CARTWRIGHT_ADMIN_KEY: ${CARTWRIGHT_ADMIN_KEY:-}
      CARTWRIGHT_ALLOWED_ORIGINS: ${CARTWRIGHT_ALLOWED_ORIGINS:-}
      CARTWRIGHT_MODEL__NAME: ${CARTWRIGHT_MODEL__NAME:-}
      CARTWRIGHT_MODEL__BASE_URL: ${CARTWRIGHT_MODEL__BASE_URL:-}
      CARTWRIGHT_MODEL__API_KEY: ${CARTWRIGHT_MODEL__API_KEY:-}
    ports:
      - "8080:8080"
    volumes:
      - cartwright:/data
    depends_on:
      postgres: { condition: service_healthy }
      qdrant: { condition: service_healthy }
      opensearch: { condition: service_healthy }
    # Longer than tasks.drain_secs, so running turns can finish. The health check is the image's.
    stop_grace_period: 35s
    restart: unless-stopped

  postgres:
    image: postgres:18.6-trixie
    environment:
      POSTGRES_USER: cartwright
      POSTGRES_DB: cartwright
      # Read on the first start only. It also goes into a URL, so keep to letters and digits.
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-cartwright}
    shm_size: 256mb
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, because the temporary server of the first start answers on the Unix socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=cartwright]
      interval: 5s
      timeout: 5s
      start_period: 1m
    restart: unless-stopped

  qdrant:
    # Keep within one minor version of qdrant-client in Cargo.toml.
    image: qdrant/qdrant:v1.20.2
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes:
      - qdrant:/qdrant/storage
    healthcheck:
      # The image has neither curl nor wget.
      test:
        - CMD
        - bash
        - -c
        - >-
          exec 3<>/dev/tcp/127.0.0.1/6333 &&
          printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 &&
          read -r _ status _ <&3 && [[ $$status == 200 ]]
      interval: 5s
      timeout: 5s
      start_period: 1m
    restart: unless-stopped

  opensearch:
    image: opensearchproject/opensearch:3.5.0
    environment:
      discovery.type: single-node
      OPENSEARCH_JAVA_OPTS: -Xms512m -Xmx512m
      # No login, as with Qdrant: never publish either one's port.
      DISABLE_SECURITY_PLUGIN: "true"
      DISABLE_INSTALL_DEMO_CONFIG: "true"
    ulimits:
      nofile: 65536
    volumes:
      - opensearch:/usr/share/opensearch/data
    healthcheck:
      test: [CMD, curl, -fsS, "http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow&timeout=3s"]
      interval: 5s
      timeout: 5s
      start_period: 3m
    restart: unless-stopped

volumes:
  cartwright:
  postgres:
  qdrant:
  opensearch:
