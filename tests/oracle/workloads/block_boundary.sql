-- Changes on both sides of a block number. Both tables end just before it, in a hole.

INSERT INTO wide SELECT g, repeat('x', 1000) FROM generate_series(1, 56) g;
INSERT INTO cut SELECT * FROM wide;
VACUUM (FREEZE) wide, cut;

-- The new version goes to the hole, so one record clears bits on both sides.
UPDATE wide SET pad = repeat('y', 1900) WHERE id = 50;
SELECT FROM wide WHERE id IN (9, 37) FOR UPDATE;
DELETE FROM wide WHERE id IN (16, 30);

-- Only the first few blocks stay, so the later pages of each map go too.
DELETE FROM cut WHERE id > 0;
VACUUM cut;
INSERT INTO cut VALUES (0, 'after the cut');
