-- One dialect that both SQLite and PostgreSQL read. Times are milliseconds since the epoch; documents are JSON.

CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE locks (name TEXT PRIMARY KEY, holder TEXT NOT NULL, expires_at BIGINT NOT NULL);

-- The catalog. An import writes rows under a new revision, which count once the shop's revision reaches it.
CREATE TABLE catalog (id BIGINT PRIMARY KEY, last_revision BIGINT NOT NULL, last_change BIGINT NOT NULL);
INSERT INTO catalog VALUES (1, 0, 0);
CREATE TABLE shops (name TEXT PRIMARY KEY, revision BIGINT NOT NULL, outline TEXT);
CREATE TABLE products (
    id TEXT NOT NULL,
    revision BIGINT NOT NULL,
    shop TEXT NOT NULL,
    hash BIGINT NOT NULL,
    facets TEXT NOT NULL,
    doc TEXT, -- NULL: removed
    PRIMARY KEY (id, revision)
);
CREATE INDEX products_by_revision ON products (shop, revision, id);
CREATE VIEW live_products AS
    SELECT p.id, p.revision, p.shop, p.hash, p.facets, p.doc FROM products p
    WHERE p.revision <= (SELECT s.revision FROM shops s WHERE s.name = p.shop) AND NOT EXISTS (
        SELECT 1 FROM products n WHERE n.id = p.id AND n.revision > p.revision
        AND n.revision <= (SELECT s.revision FROM shops s WHERE s.name = p.shop)
    );
-- What the search indexes must catch up with: a whole revision, or one product.
CREATE TABLE changes (seq BIGINT PRIMARY KEY, shop TEXT NOT NULL, revision BIGINT NOT NULL, product_id TEXT);
CREATE TABLE product_groups (product_id TEXT PRIMARY KEY, group_id TEXT NOT NULL);
CREATE INDEX product_groups_by_group ON product_groups (group_id);
CREATE TABLE vectors (product_id TEXT PRIMARY KEY, hash BIGINT NOT NULL, vector BYTEA NOT NULL);
-- Units sold since the shop last gave the count `counted`.
CREATE TABLE sales (
    product_id TEXT NOT NULL,
    variant_id TEXT NOT NULL,
    counted BIGINT NOT NULL,
    sold BIGINT NOT NULL,
    PRIMARY KEY (product_id, variant_id)
);
CREATE TABLE imports (id TEXT PRIMARY KEY, doc TEXT NOT NULL, updated_at BIGINT NOT NULL);

CREATE TABLE shoppers (id TEXT PRIMARY KEY, token_hash TEXT UNIQUE, seen_at BIGINT NOT NULL);
CREATE TABLE preferences (
    id TEXT PRIMARY KEY,
    shopper_id TEXT NOT NULL REFERENCES shoppers ON DELETE CASCADE,
    doc TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX preferences_by_shopper ON preferences (shopper_id);
CREATE TABLE threads (
    id TEXT PRIMARY KEY,
    shopper_id TEXT NOT NULL REFERENCES shoppers ON DELETE CASCADE,
    title TEXT NOT NULL,
    updated_at BIGINT NOT NULL
);
CREATE INDEX threads_by_shopper ON threads (shopper_id);
CREATE TABLE snapshots (
    thread_id TEXT PRIMARY KEY REFERENCES threads ON DELETE CASCADE,
    format BIGINT NOT NULL,
    doc TEXT NOT NULL
);
CREATE TABLE results (
    thread_id TEXT NOT NULL REFERENCES threads ON DELETE CASCADE,
    id TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (thread_id, id)
);

CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    thread_id TEXT NOT NULL REFERENCES threads ON DELETE CASCADE,
    shopper_id TEXT NOT NULL,
    place BIGINT NOT NULL,
    request_id TEXT,
    request TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    status TEXT NOT NULL,
    node TEXT,
    epoch BIGINT NOT NULL,
    due_at BIGINT NOT NULL, -- when its lease or its wait ends
    crashes BIGINT NOT NULL DEFAULT 0,
    cancelled BIGINT NOT NULL DEFAULT 0,
    pruned BIGINT NOT NULL DEFAULT 0, -- 1: its trace is gone; 2: its events too
    stop_reason TEXT,
    degraded BIGINT NOT NULL DEFAULT 0,
    duration_ms BIGINT NOT NULL DEFAULT 0,
    tokens BIGINT NOT NULL DEFAULT 0,
    cost DOUBLE PRECISION NOT NULL DEFAULT 0,
    cards BIGINT NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX tasks_by_thread ON tasks (thread_id, place);
CREATE UNIQUE INDEX tasks_by_request ON tasks (shopper_id, request_id) WHERE request_id IS NOT NULL;
CREATE INDEX open_tasks ON tasks (thread_id, place) WHERE status <> 'done';
-- One commit of a task: the inputs that it took and the events that they gave, one a line.
CREATE TABLE steps (
    task_id TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    number BIGINT NOT NULL,
    last_seq BIGINT NOT NULL,
    events TEXT NOT NULL,
    inputs TEXT NOT NULL,
    PRIMARY KEY (task_id, number)
);
CREATE TABLE images (task_id TEXT PRIMARY KEY REFERENCES tasks ON DELETE CASCADE, doc TEXT NOT NULL);
CREATE TABLE questions (
    task_id TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    answer TEXT,
    request_id TEXT,
    PRIMARY KEY (task_id, id)
);
CREATE INDEX questions_by_request ON questions (request_id) WHERE request_id IS NOT NULL;
CREATE TABLE misses (
    task_id TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    query TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (task_id, query)
);
CREATE TABLE spend (day BIGINT PRIMARY KEY, tokens BIGINT NOT NULL, cost DOUBLE PRECISION NOT NULL);

CREATE TABLE confirmations (
    id TEXT PRIMARY KEY,
    shopper_id TEXT NOT NULL REFERENCES shoppers ON DELETE CASCADE,
    doc TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX confirmations_by_shopper ON confirmations (shopper_id);
CREATE TABLE orders (
    id TEXT PRIMARY KEY,
    shopper_id TEXT, -- NULL: the shopper was erased
    doc TEXT NOT NULL,
    taken TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX orders_by_shopper ON orders (shopper_id);
CREATE INDEX orders_by_time ON orders (created_at);
CREATE TABLE outbox (
    id TEXT PRIMARY KEY,
    order_id TEXT NOT NULL REFERENCES orders,
    kind TEXT NOT NULL,
    tries BIGINT NOT NULL,
    due_at BIGINT NOT NULL
);
