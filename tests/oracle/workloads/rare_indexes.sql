-- Index changes that everything.sql does not reach. It runs on rare_indexes_before.sql.

-- GIN: the full root of a posting tree splits, and then its children take downlinks.
COPY deep (id) FROM PROGRAM 'seq 1 16000';
SELECT gin_clean_pending_list('deep_tags');

-- GIN: a leaf in the old format is compressed by its first change.
INSERT INTO old_format (id) SELECT generate_series(1, 30);

-- Hash: more overflow pages than one bitmap covers, which are then freed and used again.
INSERT INTO chains SELECT g, g % 12 FROM generate_series(1, 18000) g;
DELETE FROM chains WHERE key < 3 OR (key < 6 AND id > 5000) OR (key < 9 AND id < 9000);
VACUUM chains;
INSERT INTO chains SELECT g, 0 FROM generate_series(1, 1500) g;

-- Hash: the metapage is sized from an estimate, in finer steps above 512 buckets.
CREATE TABLE guessed AS SELECT 1 AS key;
UPDATE pg_class SET relpages = 1, reltuples = 5000 WHERE oid = 'guessed'::regclass;
CREATE INDEX ON guessed USING hash (key);
UPDATE pg_class SET relpages = 1, reltuples = 200000 WHERE oid = 'guessed'::regclass;
CREATE INDEX ON guessed USING hash (key);

-- Pages with marks of dead entries meet a vacuum, and insertions that need the room.
VACUUM killed;
INSERT INTO killed_twin SELECT g, 7, point(g, g) FROM generate_series(1, 1200) g;

-- GiST: wide tuples make three levels out of few rows, so that inner pages split.
CREATE TABLE wide (place point, pad text);
ALTER TABLE wide ALTER pad SET STORAGE plain;
CREATE INDEX ON wide USING gist (place) INCLUDE (pad);
INSERT INTO wide SELECT point(g, g), repeat('x', 1900) FROM generate_series(1, 900) g;
