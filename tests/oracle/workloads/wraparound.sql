-- Uses up xids and multixacts, on a cluster whose counters are about to wrap around.

CREATE TABLE t (id int PRIMARY KEY, n int);
INSERT INTO t SELECT g, 0 FROM generate_series(1, 300) g;
BEGIN; SELECT FROM t WHERE id <= 10 FOR KEY SHARE; PREPARE TRANSACTION 'from the old epoch';
CHECKPOINT;
SELECT pg_switch_wal();

-- The xid counter wraps inside one of these trees of subtransactions.
DO $$ BEGIN
  FOR i IN 1..40 LOOP
    PERFORM FROM t WHERE id = i % 10 + 1 FOR SHARE;
    FOR j IN 1..3 LOOP
      BEGIN
        UPDATE t SET n = n + 1 WHERE id IN (i % 10 + 1, 100 + i);
        IF j = 2 THEN RAISE division_by_zero; END IF;
      EXCEPTION WHEN division_by_zero THEN NULL;
      END;
    END LOOP;
    COMMIT;
  END LOOP;
END $$;

BEGIN; DELETE FROM t WHERE id > 280; PREPARE TRANSACTION 'from the new epoch';
CHECKPOINT;
COMMIT PREPARED 'from the old epoch';
VACUUM FREEZE t;
