-- A schema of the kind that Rails' migrations leave, with rows, and with what is hard to read in a
-- dump: names that need quotes, SQL that looks like data, and data that looks like SQL.
CREATE EXTENSION citext;
CREATE TYPE order_state AS ENUM ('cart', 'paid', 'shipped');
CREATE TABLE schema_migrations (version varchar PRIMARY KEY);
CREATE TABLE users (
    id bigserial PRIMARY KEY, email citext NOT NULL, name varchar(255) DEFAULT '' NOT NULL,
    token uuid DEFAULT gen_random_uuid() NOT NULL, settings jsonb DEFAULT '{}' NOT NULL,
    roles varchar[] DEFAULT '{}', last_ip inet, obsolete int, deleted_at timestamp(6),
    created_at timestamp(6) NOT NULL DEFAULT now());
ALTER TABLE users DROP COLUMN obsolete;
CREATE UNIQUE INDEX index_users_on_email ON users (email) WHERE deleted_at IS NULL;
CREATE INDEX index_users_on_settings ON users USING gin (settings);
CREATE TABLE orders (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, user_id bigint NOT NULL REFERENCES users,
    state order_state DEFAULT 'cart', net numeric(10,2) CHECK (net >= 0),
    gross numeric GENERATED ALWAYS AS (net * 2) STORED, note text, scan bytea, wait interval,
    placed timestamptz, ratio float8);
CREATE INDEX index_orders_on_user_id ON orders (user_id, placed DESC);
CREATE TABLE events (id serial, day date NOT NULL, payload json, PRIMARY KEY (id, day))
    PARTITION BY RANGE (day);
CREATE TABLE events_old PARTITION OF events FOR VALUES FROM (MINVALUE) TO ('2024-02-01');
CREATE TABLE events_new (payload json, day date NOT NULL, id int NOT NULL);
ALTER TABLE events ATTACH PARTITION events_new DEFAULT;
CREATE SCHEMA "It's (odd). ""Yes""";
CREATE TABLE "It's (odd). ""Yes"""."größe
\." ("a, b" text, "select" serial);
CREATE TABLE lines (line text);
CREATE TABLE no_columns ();
CREATE TABLE no_rows (id serial);
CREATE SEQUENCE countdown INCREMENT -1;
CREATE MATERIALIZED VIEW totals AS SELECT user_id, sum(net) FROM orders GROUP BY 1;

CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $body$
BEGIN NEW.note = NEW.note || '!'; RETURN NEW; END;
/* $$ ';
COPY public.lines (line) FROM stdin;
INSERT INTO public.lines VALUES ('not data');
*/ $body$;
CREATE TRIGGER stamp BEFORE INSERT ON orders FOR EACH ROW EXECUTE FUNCTION stamp();
CREATE RULE twice AS ON UPDATE TO no_rows
    DO ALSO (INSERT INTO lines VALUES ('a'); INSERT INTO lines VALUES ('b'));
COMMENT ON TABLE lines IS 'it''s;
COPY public.lines (line) FROM stdin;
';

INSERT INTO schema_migrations SELECT 20240101000000 + g FROM generate_series(1, 30) g;
INSERT INTO users (email, name, settings, roles, last_ip, deleted_at)
SELECT 'User' || g % 1900 || '@example.org', 'Zoë ' || g, jsonb_build_object('n', g, 'a', '[]'),
       ARRAY['a b', NULL, g::text], '10.0.0.1'::inet + g,
       CASE WHEN g <= 100 THEN timestamp '2024-03-01' END
FROM generate_series(1, 2000) g;
INSERT INTO orders (user_id, state, net, note, scan, wait, placed, ratio)
SELECT 1 + g % 2000, (enum_range(NULL::order_state))[1 + g % 3], g / 7.0,
       CASE WHEN g % 1000 = 0
            THEN (SELECT string_agg(md5(n::text || g), E'\n') FROM generate_series(1, 900) n)
            WHEN g % 2 = 0 THEN E'tab\t\\.\n\\.\n' END,
       sha256(g::text::bytea), make_interval(0, g % 14, 0, -g % 3, 0, 0, g / 8.0),
       timestamptz '2024-01-01 00:00+02' + g * interval '97 min', 1.0 / g
FROM generate_series(1, 5000) g;
INSERT INTO events (day, payload)
SELECT date '2024-01-01' + g % 60, json_build_object('g', g) FROM generate_series(1, 500) g;
INSERT INTO "It's (odd). ""Yes"""."größe
\." VALUES ('ä'), (NULL);
INSERT INTO lines VALUES ('PGDMP'), (''), (' '), ('\.'), (NULL), ('line'), ('-- PostgreSQL database dump');
INSERT INTO no_columns SELECT FROM generate_series(1, 3);
SELECT nextval('countdown'), nextval('countdown');
REFRESH MATERIALIZED VIEW totals;
SELECT lo_from_bytea(7000, 'large'), lo_from_bytea(7001, '');
COMMENT ON LARGE OBJECT 7000 IS 'a scan';
