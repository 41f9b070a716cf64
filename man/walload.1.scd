walload(1) "walkit"

# NAME

walload - load rows into a stopped PostgreSQL cluster, frozen and logged

# SYNOPSIS

*walload* *-D* _datadir_ *-d* _db_ *-t* _table_ [_option_]... [*--freeze*] [_file_]...

*walload* *-D* _datadir_ *-d* _db_ *--pgbench* _scale_

*walload* *--init* _dir_ *--pg-version* _n_

*walload* *-D* _dir_ *--columns* '_name type_, ...' [*--freeze*|*--no-freeze*] _file_...

# DESCRIPTION

*walload* does what COPY FROM does, to a cleanly stopped cluster of PostgreSQL 13
to 18. It writes the table's pages, its maps and TOAST table, the WAL that COPY
would write, a commit and a shutdown checkpoint. The server then starts with no
redo, and backups and standbys get the rows from the WAL.

All files load in one transaction, each as one COPY command, and rows keep their
order. A _file_ may be compressed with gzip, zstd, LZ4, bzip2, xz or Brotli. With
*-*, or with no file, standard input is read.

At the end it prints the rows, pages, WAL bytes and speed. Run ANALYZE once the
server is up: autovacuum does not know of the new rows.

# OPTIONS

## Where to load

*-D*, *--pgdata*=_datadir_
	The cluster. Links to tablespaces and to *pg_wal* are followed, as the server
	follows them. In a copy of a cluster, point them at copies first.

*-d*, *--dbname*=_db_
	The table's database. It may be left out if only one has such a table.

*-t*, *--table*=_table_
	_table_ or _schema_._table_. As in SQL, names are folded to lower case unless
	they are in double quotes.

*--columns*=_list_
	The columns that the input has, in its order: 'b, a'. The others become NULL.
	In a scratch cluster, all columns with their types: 'a int not null, b text'.

## How to load

*--freeze*
	Write the rows of the files after this frozen. From release 14 their pages are
	also all-visible and all-frozen in the visibility map, so VACUUM skips them.
	The table must have no pages: new, or after TRUNCATE.

*--no-freeze*
	Write the rows of the files after this as a plain COPY does, after the table's
	last row. This is the default.

*--single-row*
	Log one INSERT for each row, as REFRESH MATERIALIZED VIEW does, in place of
	one MULTI_INSERT for each page.

*--no-wal*
	Do not log the rows. The server must last have run with wal_level=minimal.
	The rows of an unlogged table are never logged.

*--pgbench*=_scale_
	Generate the rows of the tables that *pgbench -i -I dt* made, frozen. Add the
	keys afterwards with *pgbench -i -I p*.

*-j*, *--jobs*=_n_
	Use _n_ threads, at most 24. The default is one for each core.

*-N*, *--no-sync*
	Do not wait for writes to reach the disk. A power cut may then damage the
	cluster.

*-v*, *--verbose*
	Also print how often a visibility map was touched: at most once for each page.

## The input

*--format*=_format_
	*text*, the default, or *csv*, as in COPY.

*--header*
	Each file's first line names its columns. Letter case does not count, and a
	blank or hyphen matches an underscore. If it names all columns in another
	order, that order is used, unless *--columns* gives one. A header that
	contradicts the columns is refused. A title above a header that names every
	column is skipped.

	The header also shows whether a comma, semicolon, tab or pipe separates the
	fields and, without *--format*, that the file is CSV. A backslash in such a
	file needs *--format*, because the two formats read it differently. Extra
	fields that have no name and no values are dropped, so lines may all end in a
	separator.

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
	Set bad rows aside in _file_, which is overwritten, and load the rest. Each
	row stands there as it was written, in the database's encoding, after a first
	field with its file, line and reason. Once mended, the file loads with the
	same options and *--skip-columns 1*. A duplicate key, a missing foreign key, a
	quote that never closes and a character that cannot be converted still stop
	the load.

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
	Without it they are refused.

*--datestyle*=_order_
	*DMY*, *MDY* or *YMD*, for dates such as 01/02/2024. Without it, those that
	could mean two days are refused.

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

smallint, integer, bigint, boolean, real, double precision, numeric, text,
varchar, char, bytea, uuid, date, timestamp and timestamptz. Each takes the
spellings that the cluster's release takes, except rare ones of dates, and is
stored in the same bytes. NOT NULL, lengths, precision and the database's
encoding are enforced. Wide values are compressed and moved to the TOAST table as
the columns' storage settings say.

# REFUSALS

These are refused before anything is written, with the way round:

- A cluster that is running, was not stopped cleanly, is a standby, or has
  prepared transactions.
- Anything but a plain table; a system catalog, a partitioned table or a
  partition.
- A table with an index, a CHECK constraint, a foreign key, a trigger or row
  security.
- A generated column; a column that is left out and has a default or is NOT
  NULL; a column in the input of another type than those above.
- A table in a publication, or in a database that a logical slot decodes.

A bad row is reported with its file, line, column and value.

# INTERRUPTION

Until the commit, *walload* writes only temporary files. After an error or
Ctrl-C the cluster is as it was. After a kill or a power cut, start the server or
run the command again; either clears the temporary files away.

The commit itself marks the cluster as running while it moves the files into
place. If it is cut off there, the server starts with crash recovery and shows
all the rows or none. As after any crash, unlogged tables are then empty.

# EXIT STATUS

0 if all rows were loaded, 1 if *--rejects* set some aside, 2 if none were loaded.

# EXAMPLES

```
walload -D data -d shop -t orders --format csv --header --freeze orders.csv.gz

walload --init scratch --pg-version 18
printf '1\\tone\\n' | walload -D scratch --columns 'a int, b text' --freeze -
```

# SEE ALSO

*waldump*(1), *walreplay*(1), *pagediff*(1)
