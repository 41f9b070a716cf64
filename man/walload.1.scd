walload(1) "walkit"

# NAME

walload - load rows into a stopped PostgreSQL cluster, frozen and logged

# SYNOPSIS

*walload* *-D* _datadir_ *-d* _db_ *-t* _table_ [_option_]... [*--freeze*] [_file_]...

*walload* *-D* _datadir_ *-d* _db_ *--dump* _path_ [*-t* _table_]...

*walload* *-D* _datadir_ *-d* _db_ *--pgbench* _scale_

*walload* *--init* _dir_ *--pg-version* _n_

*walload* *-D* _dir_ *--columns* '_name type_, ...' [*--freeze*|*--no-freeze*] _file_...

# DESCRIPTION

*walload* does what COPY FROM does, to a cleanly stopped cluster of PostgreSQL 13
to 18. It routes rows to partitions, computes defaults, checks constraints and
builds B-tree indexes. It writes the pages, the WAL for them, a commit and a
shutdown checkpoint. The server then starts with no redo, and backups and
standbys get everything from the WAL.

All files load in one transaction, each as one COPY command, and rows keep their
order. A _file_ may be compressed with gzip, zstd, LZ4, bzip2, xz or Brotli. With
*-*, or with no file, standard input is read.

At the end it prints the rows, pages, WAL bytes and speed, whatever it skipped,
and the commands to run once the server is up. ANALYZE is always among them:
the page and row counts in pg_class are up to date, but autovacuum does not know
of the new rows.

# OPTIONS

## Where to load

*-D*, *--pgdata*=_datadir_
	The cluster. Links to tablespaces and to *pg_wal* are followed, as the server
	follows them. In a copy of a cluster, point them at copies first.

*-d*, *--dbname*=_db_
	The table's database. It may be left out if only one has such a table.

*-t*, *--table*=_table_
	_table_ or _schema_._table_. As in SQL, names are folded to lower case unless
	they are in double quotes. It may be a partitioned table or a partition. A table's file,
	such as _base/5/16384_, names it too.

*-c*, *--columns*=_list_
	The columns that the input has, in its order: 'b, a'. The others take their
	defaults. Without it, the input has all columns but the generated ones. In a
	scratch cluster, all columns with their types: 'a int not null, b text'.

## How to load

*--freeze*
	Write the rows of the files after this frozen. From release 14 their pages are
	also all-visible and all-frozen in the visibility map, so VACUUM skips them.
	The table must have no pages: new, or after TRUNCATE. Of a partitioned table,
	each partition without pages is frozen, and the others are appended to.

*--no-freeze*
	Write the rows of the files after this as a plain COPY does, after the table's
	last row. This is the default.

*--trust*
	Skip what only the server can apply, in place of refusing the table: triggers,
	row security, and the constraints that *walload* cannot evaluate. The summary
	lists them. Every constraint that it can evaluate is still enforced,
	foreign keys included.

*--skip-foreign-keys*
	Do not check foreign keys, and list them in the summary. Tables that refer to
	each other need this. The server goes on treating the keys as valid. Together
	with *--trust*, this is what *pg_restore --disable-triggers* does.

*--defer-indexes*
	Mark the indexes that *walload* cannot build as invalid, in place of refusing
	the table, and print the REINDEX commands. Until those have run, queries do
	without these indexes and *pg_dump* leaves them out. A unique index or an
	exclusion constraint is never deferred.

*--memory*=_size_
	The memory for sorting keys and checking foreign keys, from 16MB. The default
	is 256MB. Beyond it, keys are sorted in a file in the database's directory.

*--single-row*
	Log one INSERT for each row, as REFRESH MATERIALIZED VIEW does, in place of
	one MULTI_INSERT for each page.

*--no-wal*
	Do not log the rows. The server must last have run with wal_level=minimal.
	The rows of an unlogged table are never logged.

*--pgbench*=_scale_
	Generate the rows of the tables that *pgbench -i -I dtp* made, frozen.

*-j*, *--jobs*=_n_
	Use _n_ threads, at most 24. The default is one for each core.

*-N*, *--no-sync*
	Do not wait for writes to reach the disk. A power cut may then damage the
	cluster.

*-P*, *--progress*
	Show progress. This is the default when standard error is a terminal.

*-v*, *--verbose*
	Also print how often a visibility map was touched: at most once for each page.

## The input

*-F*, *--format*=_format_
	*text*, the default, or *csv*, as in COPY.

*--header*
	Each file's first line names its columns. Letter case does not count, and a
	blank or hyphen matches an underscore. If it names all columns in another
	order, that order is used, unless *--columns* gives one. It may leave out
	columns that have defaults. A header that contradicts the columns is refused.
	A title above a header that names every column is skipped.

	The header also shows whether a comma, semicolon, tab or pipe separates the
	fields and, without *--format*, that the file is CSV. A backslash in such a
	file needs *--format*, because the two formats read it differently. A file
	with tabs is read in the text format, with a warning if it has empty or quoted
	fields and no *\\N*. Extra fields that have no name and no values are dropped,
	so lines may all end in a separator.

*--delimiter*=_char_
	What separates fields: what the header shows, or a tab in text and a comma in
	CSV. A tab may be given as *tab*.

*--skip-columns*=_list_
	Fields that are not loaded, by their name in the header or their number from
	1: 'notes, 7'.

*--null*=_text_
	What stands for NULL when it is not quoted: *\\N* in text and nothing in CSV by
	default.

	As _column_*=*_text_, it also stands for NULL in that column alone, quoted or
	not: *--null placed=0000-00-00*. This form may be repeated.

*--rejects*=_file_
	Set bad rows aside in _file_ and load the rest. Each row is written there
	unchanged, in the database's encoding, after a first field with its file, line
	and reason. Once corrected, the file loads with the same options and
	*--skip-columns 1*. It is overwritten just before the commit, and cannot be an
	input or lie in the data directory.

	A duplicate key, a missing foreign key, an index entry that is too long or
	cannot be computed, a quote that never closes and a character that cannot be
	converted still stop the load.

*--quote*=_char_
	CSV's quote. The default is the double quote. *--quote ''* reads a file that
	never quotes, such as one with *5" nail* in it.

*--escape*=_char_
	What comes before a quote inside a quoted CSV value. The default is the quote.

*--encoding*=_name_
	The input's encoding: a PostgreSQL name such as UTF8, LATIN1, WIN1252 or SJIS,
	or UTF16, UTF16LE or UTF16BE. The default is the database's.

*--timezone*=_zone_
	The zone of timestamptz values that name none, such as UTC or Europe/Berlin.
	Without it they are refused. Defaults such as CURRENT_DATE use this zone too,
	or else the database's or the cluster's *timezone*.

*--datestyle*=_order_
	*DMY*, *MDY* or *YMD*, for dates such as 01/02/2024. Without it, those that
	could mean two days are refused.

## Dumps

*--dump*=_path_
	Load all the data of a *pg_dump* archive, or of a script with COPY commands,
	compressed or not, and set its sequences. With *-*, a script or an archive in
	the custom format is read from standard input. The tables must exist. Those
	without pages are frozen, unless *--no-freeze* is given, and the others are
	appended to, with a warning. *-t*, which may be repeated, picks tables, each
	with its partitions and its own sequences.

	It implies *--trust* and *--skip-foreign-keys*, also with *-t*, and skips NOT
	VALID CHECK constraints. Large objects and materialized views are not loaded;
	the summary names them, with the commands that finish them.

## Scratch clusters

*--init*=_dir_
	Make a cluster with no catalogs and one empty relation, 1663/5/16384, in a new
	or empty directory. *pg_controldata*, *pg_waldump* and walkit's tools read it;
	a server cannot. It has no checksums and wal_level=replica.

*--pg-version*=_n_
	The scratch cluster's release, 13 to 18.

## Other

*-V*, *--version*
	Print the version.

*-?*, *--help*
	Print the options.

# TYPES

The built-in types, enums, arrays, ranges, composites, domains, and those of
citext, hstore, ltree and pgvector are read and stored in the server's bytes. A
few, such as xml and jsonpath, are refused; walkit's _docs/types.md_ lists them.
Wide values are compressed and moved to the TOAST table as the columns' storage settings say.

# INDEXES

A B-tree is built as CREATE INDEX builds it, with any order, INCLUDE and
uniqueness, and with the expressions and predicates that can be evaluated. If the index has
entries, they are merged with the new ones, so an append takes the time to
rewrite the index. The result is a new file, which the commit puts in the old
one's place. A duplicate key stops the load, and the message names both rows.

Text is ordered by the same library as on the server. A libc or ICU collation is
used only if this machine has the version that the cluster recorded. Releases 13
and 14 record none for a database's own collation, so walload uses the version of
the libc collations in pg_collation. Nondeterministic collations, tailoring
rules, ICU in an encoding other than UTF8, and operator classes other than a
type's own and the pattern classes are refused. So is an index whose old entries
are damaged or out of order.

Keys beyond *--memory* are sorted in a temporary file inside the data directory.
An index is deduplicated only if its metapage allows that. One that was built
before release 13 does not, until REINDEX.

# DEFAULTS AND CONSTRAINTS

NOT NULL, CHECK, domains, foreign keys and partition bounds are enforced. Foreign
keys are checked at the end, against the loaded rows and those that exist.

A serial or identity column that the input lacks takes its sequence's values in
the order of the rows, and the sequence is advanced. As with COPY, values that
the input gives do not advance it.

Defaults, stored generated columns, CHECK constraints, partition keys, and the
expressions and predicates of indexes may be made of these:

- Constants, columns, and casts among numbers, among strings, and among dates
  and times.
- Comparisons, BETWEEN, IN lists, AND, OR, NOT, IS NULL, IS TRUE and its like,
  and IS DISTINCT FROM.
- LIKE, ILIKE, and the operators ~, ~\*, !~ and !~\* with a constant pattern.
- The operators ->, ->> and ? of jsonb, with a key of type text.
- Arithmetic on numbers, days added to a date, an interval added to a timestamp,
  and strings joined with ||.
- CASE, COALESCE, NULLIF and ARRAY[...].
- abs, round, length, octet_length, lower, trim of blanks, cardinality,
  array_length, jsonb_typeof, num_nulls, num_nonnulls and AT TIME ZONE.
- nextval, in a default only.
- gen_random_uuid, uuid_generate_v4, now, CURRENT_DATE and their like.
  All clocks, clock_timestamp too, give the time at which the load began.

A regular expression may have bracket expressions, groups, alternatives,
quantifiers, ^ and $, the common character classes and their escapes, and (?i) at
its start. Back references, lookahead, word boundaries and other options are not
evaluated. Nor are character classes in a single-byte encoding or a builtin
locale, except under C, and for digits under C.UTF-8. Letter case is ignored only
under the database's collation, and in a regular expression only if the pattern
is ASCII.

# REFUSALS

These are refused before anything is written, and the message says what to do:

- A cluster that is running, was not stopped cleanly, is a standby, or has
  prepared transactions.
- Anything but a table; a system catalog; a table with a foreign partition.
- A table in a publication, or in a database that a logical slot decodes.
- A column in the input whose type cannot be read; a column that is left out and
  is NOT NULL without a default, or has a default that cannot be evaluated.
- A generated column or a partition key that cannot be evaluated.
- Without *--trust*: a trigger, row security, or a constraint that cannot be
  evaluated.
- Without *--defer-indexes*: an index of another method than B-tree, or with an
  expression, a predicate or an order that is not known. If it enforces a
  constraint, it is refused in any case.

A bad row is reported with its file, line, column and value.

# INTERRUPTION

Until the commit, *walload* writes only temporary files. After an error or
Ctrl-C the cluster is as it was. After a kill or a power cut, start the server or
run the command again; either clears the temporary files away.

The commit itself marks the cluster as running while it moves the files into
place. If it is cut off there, the server starts with crash recovery and shows
all the rows or none. As after any crash, unlogged tables are then empty, a
sequence may have advanced, and files that belong to no table may be left.

# EXIT STATUS

0 if all rows were loaded, 1 if *--rejects* set some aside, 2 if none were loaded.

# EXAMPLES

```
walload -D data -d shop -t orders --format csv --header --freeze orders.csv.gz

walload -D data -d shop --dump shop.dump --defer-indexes

walload --init scratch --pg-version 18
printf '1\\tone\\n' | walload -D scratch --columns 'a int, b text' --freeze -
```

# SEE ALSO

*waldump*(1), *walreplay*(1), *pagediff*(1)
