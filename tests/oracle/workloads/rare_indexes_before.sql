-- The base for rare_indexes.sql. test_redo_rare.py then edits a page of some indexes.

-- A posting tree with an inner root.
CREATE TABLE deep (id int, tags int[] DEFAULT '{1}');
COPY deep (id) FROM PROGRAM 'seq 1 12000';
CREATE INDEX deep_tags ON deep USING gin (tags);

-- A posting tree of one leaf, with few enough addresses to fit it uncompressed.
CREATE TABLE old_format (id int, tags int[] DEFAULT '{1}');
COPY old_format (id) FROM PROGRAM 'seq 1 4000';
CREATE INDEX old_tags ON old_format USING gin (tags) WITH (fastupdate = off);
DELETE FROM old_format WHERE id % 10 > 0;
VACUUM old_format;

CREATE TABLE chains (id int, key int);
CREATE INDEX chains_key ON chains USING hash (key) WITH (fillfactor = 100);

-- Scans mark dead entries and their pages. That is not logged, so only a base can hold the marks.
CREATE TABLE killed (id int, key int, place point);
CREATE INDEX killed_id ON killed (id);
CREATE INDEX ON killed USING hash (key);
CREATE INDEX ON killed USING gist (place);
INSERT INTO killed SELECT g, 7, point(g, g) FROM generate_series(1, 1200) g;
CREATE TABLE killed_twin (LIKE killed INCLUDING INDEXES);
INSERT INTO killed_twin TABLE killed;
DELETE FROM killed WHERE id % 3 = 0;
DELETE FROM killed_twin WHERE id % 3 = 0;
SET enable_seqscan = off;
SET enable_bitmapscan = off;
SELECT format('SELECT count(ctid) FROM %I WHERE %s', name, condition)
  FROM unnest('{killed,killed_twin}'::text[]) name,
       unnest(ARRAY['id > 0', 'key = 7', $$place <@ box '(0,0),(2000,2000)'$$]) condition \gexec
