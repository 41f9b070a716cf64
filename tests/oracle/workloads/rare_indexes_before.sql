-- The base for rare_indexes.sql. test_redo_rare.py then edits one page of each index.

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
