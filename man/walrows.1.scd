walrows(1)

# NAME

walrows - read tables at any moment, their changes, and SQL that undoes those

# SYNOPSIS

*walrows* *-D* _CLUSTER_ [*-p* _WAL_] [*-d* _DB_] [*-t* _TABLE_]... [_TARGET_] [*--format* _FORMAT_] [*-o* _DIR_]

*walrows* *-D* _CLUSTER_ [*-p* _WAL_] [_TARGET_] *--list*

*walrows* *--changes* *-D* _CLUSTER_ [*-p* _WAL_] [_SELECTION_] [*--format* _FORMAT_]

*walrows* *--undo* *-D* _CLUSTER_ [*-p* _WAL_] _SELECTION_

*walrows* *--salvage* *--types* _TYPES_ _FILE_

# DESCRIPTION

*walrows* reads rows from the files and the WAL of PostgreSQL 13 to 18. It needs no server, never
connects to one, and never writes to the cluster.

_CLUSTER_ is a stopped, crashed or running cluster, a base backup, or any backup repository that
*walreplay*(1) reads. A value is printed exactly or not at all: what cannot be read is never
printed as NULL.

# WHAT TO READ

*-D*, *--pgdata*=_CLUSTER_
	The cluster or backup.

*-p*, *--path*=_WAL_, *--restore-command*=_COMMAND_
	Where WAL is, as for *walreplay*(1). *-p* may be repeated. The cluster's own _pg_wal_ is
	always read as well.

*--backup*=_NAME_, *--stanza*=_NAME_
	Choose a backup in a repository. The default is the newest that is consistent by the target,
	or by *--start* or *--since*.

*-T*, *--tablespace-mapping*=_OLD_=_NEW_
	Read the tablespace of path _OLD_ at _NEW_. An unpacked backup with a _tablespace_map_ needs
	this, because the map names the live server's files.

*-d*, *--dbname*=_DB_
	The database, by name or oid. It may be left out if only one database has such a table.

*-t*, *--table*=_TABLE_, *-R*, *--relation*=_TABLE_
	A table, as _table_, _schema.table_ or _database.schema.table_, or by its file as
	_base/5/16384_. As in SQL, capitals count only inside double quotes. A partitioned table
	stands for its partitions. May be repeated.

# TABLES

walrows prints a table's committed rows in the order of its pages, partition by partition. It
replays only the catalogs, the table and its TOAST table. The table's name and columns are those of
the target's moment.

*--target-lsn*=_LSN_, *--target-time*=_TIME_, *--target-xid*=_XID_, *--target-name*=_NAME_, *--exclusive*, *--target-timeline*=_TIMELINE_
	The recovery target, as for *walreplay*(1). The default is the end of the WAL. A target
	before the cluster is consistent is refused, so a running cluster can only be read as it is
	now. For its earlier rows, use *--changes* or *--undo*.

*-l*, *--list*
	List the tables and materialized views of that moment. Sizes include TOAST tables and
	partitions, but no indexes. *--format json* prints one object a line.

*-F*, *--format*=_FORMAT_, *--json*
	*text* (the default) and *csv* are what COPY TO writes with TimeZone UTC and the default
	styles, in the database's encoding. Like COPY, they leave out generated columns.

	*json*, or *--json*, is one object a line, in UTF-8, with each value as its text or null.

	*sql* is a script for psql that creates the table with its columns, types, NOT NULL and
	primary key, and fills it. It also creates the schemas, extensions, enums, domains, ranges
	and composite types that the database lacks. A stored generated column becomes a plain one,
	and a partitioned table a plain table. Defaults, sequences, identity, collations, other
	constraints and indexes, and domains' checks are not restored.

*--header*
	Start text or CSV with the names of the columns.

*-c*, *--columns*=_NAMES_
	Print only these columns, in this order. Commas separate the names.

*--into*=_NAME_
	In SQL, give the table this name.

*-o*, *--output*=_DIR_
	Write one file a table, named _SCHEMA.TABLE.tsv_, _.csv_, _.jsonl_ or _.sql_. Without *-t*
	these are all tables of the database, each partition in a file of its own. In the two names,
	dots, slashes, percent signs and control characters are written as _%XX_. A table that fails
	leaves no new file, and the others go on. Only the owner can read the files.

*--shard*=_K_/_N_
	With *-o*, write part _K_ of the tables that _N_ independent runs share. Give all of them the
	same target.

*--raw*
	Print the stored bytes of a type that walkit does not know, in hexadecimal. Without this option, a
	table with such a column is refused. In SQL the column becomes a *bytea*. Changes cannot be
	printed as SQL with this option.

*--for-spreadsheet*
	Put an apostrophe before each CSV cell that a spreadsheet would run as a formula.

*--lc-monetary*=_LOCALE_
	Print *money* in this locale. The default is the cluster's own setting.

An unlogged table is read only from a cluster that was shut down cleanly.

# DAMAGED CLUSTERS

*--salvage*
	Take every row that can be read. walrows reports on standard error what it skipped and what
	it assumed, and exits with 1 if there was any. If _pg_control_ is lost, it starts from the last
	checkpoint in _pg_wal_. If the WAL is lost too, it reads the files without replay. A
	transaction whose status is lost is assumed to have committed, unless a hint bit says
	otherwise. Rows on a page with a wrong checksum are taken, with a warning. In SQL, the table
	gets no primary key.

*--types*=_TYPES_
	The types of all the table's columns, dropped ones included, as in *'int, text, numeric'*.
	With these, walrows can read a relation _FILE_ without its cluster, or the table of *-t*
	when _pg_attribute_ is lost.

*--toast*=_FILE_
	The file of that relation's TOAST table.

*--deleted*
	Print the rows that committed deletes and updates have left in the pages, instead of the
	live ones. Pruning removes them, often within seconds on a busy table.

*--dropped-columns*
	Also print the values of dropped columns. Their names and types come from dead rows of
	_pg_attribute_. Once those are gone the values are printed in hexadecimal, unless *--types*
	gives the dropped columns' types.

# CHANGES

*--changes*
	Print committed row changes in commit order, each with its whole old and new row. This works
	at *wal_level=replica*, and needs no slot and no replica identity. _CLUSTER_ may be older than
	the changes or newer. Each row is decoded with the columns that its table had at that time.

Rewrites of a table, rolled-back work and row locks never show. A row that moved to another
partition is a delete and an insert. Unlogged and temporary tables and materialized views have no
changes.

Select changes with *-d*, *-t* and the following options. The default is all user tables of all
databases. Reading begins at a backup's start or, for any other cluster, at the oldest checkpoint in the WAL.

*-x*, *--xid*=_XID_
	This transaction. The xid of a subtransaction selects its whole top-level transaction. May be repeated.

*-s*, *--start*=_LSN_, *-e*, *--end*=_LSN_
	Transactions that commit at or after the start, and before the end.

*--since*=_TIME_, *--until*=_TIME_
	Transactions that commit in this period, both ends included.

*--op*=_OP_
	Only *insert*, *update*, *delete* or *truncate*. May be repeated.

*--where*=_COLUMN_=_VALUE_
	Only changes whose old or new row has this value, which gives one row's history. If it is
	repeated, all must hold.

*-F*, *--format*=_FORMAT_
	*text* (the default) is one line a change, with the key and the columns that changed. It is
	coloured on a terminal, unless *NO_COLOR* is set. *json* is one object a line. *sql* is a
	script for psql that makes the changes again.

*-f*, *--follow*
	At the end of the WAL wait for more, until interrupted.

What cannot be known is marked as unavailable and counted, and the exit status is then 1. The
message says which WAL or backup would supply it. That happens when WAL has been recycled, when
*full_page_writes* was off, when a TOAST value that a change left alone has since been vacuumed
away, and when a transaction began before the oldest available WAL.

# UNDO

*--undo*
	Take the same selection, in one database, and print one SQL transaction that reverses it. Read
	the script, and run it with psql as a superuser. The comment at its top lists what it undoes, by
	table. If there is anything that it cannot undo, that is listed too and the exit status is 1.

- An update is undone only in the columns that it changed, so later writes to others survive.
- Rows are found by the primary key or another unique index, or else by their content.
- If a row is no longer as the change left it, the script fails as a whole and names the row. So
  running it twice does no harm. For a thousand or more deleted rows of one table, that error is
  the unique violation of the table's key.
- A deleted row comes back with the value that ADD COLUMN has since given the other rows.
- A row that moved between partitions is undone only if both its delete and its insert are selected.
- Triggers and cascades do not fire, because their changes are undone too. Triggers that are
  enabled ALWAYS or REPLICA do. The script checks the foreign keys of the rows that it touches, and
  locks the referenced rows FOR KEY SHARE.
- It uses the names that tables, columns and enum labels have at the end of the WAL.
- DDL and sequences stay as they are. For TRUNCATE and DROP TABLE, the comment gives the command that
  brings the rows back from a backup.

*--on-conflict*=_ACTION_
	*fail* is the default. *skip* leaves such rows as they are, and warns. *overwrite* gives them
	their old values anyway; a row that has been deleted since an update stays deleted, with a
	warning. A broken foreign key always fails.

# OTHER OPTIONS

*-P*, *--progress*
	Show progress. This is the default when standard error is a terminal.

*--memory*=_SIZE_
	Keep this much in memory, from 16MB; the default is 1GB. The rest goes to temporary files
	in *$TMPDIR*, which vanish when walrows ends.

*-j*, *--jobs*=_N_
	Use _N_ threads. The default is one for each core.

*-N*, *--no-sync*
	Do not wait for the files of *-o* to reach the disk.

*-V*, *--version*; *-?*, *--help*
	Print the version or the options, and exit.

# EXIT STATUS

0 if all is fine. 1 for damage, and if anything was skipped, assumed, unavailable or left undone.
2 for other trouble.

# EXAMPLES

Take back one transaction on a live database:

	walrows --undo -D /var/lib/postgresql/data -x 8754 > fix.sql

Bring a dropped table back from a backup:

	walrows -D backup -p archive -t invoices --target-xid 7841 --exclusive --format sql | psql shop

Show one row's history:

	walrows --changes -D /var/lib/postgresql/data -t users --where id=7

# SEE ALSO

*waldump*(1), *walreplay*(1), *walload*(1), *pagediff*(1)
