waldump(1) "walkit"

# NAME

waldump - print, summarise or verify PostgreSQL's write-ahead log

# SYNOPSIS

*waldump* [_option_]... [_startseg_ [_endseg_]]

*waldump* *--verify* [*-p* _path_]... [_option_]...

# DESCRIPTION

*waldump* reads the WAL of PostgreSQL 13 to 18 with no server. It takes every
option of *pg_waldump*, and then prints, byte for byte, what the *pg_waldump* of
the release that wrote the WAL prints. It also reads compressed archives and tar
files, follows timeline history, names relations and sums up transactions.

With no position it starts at the oldest segment. _startseg_ alone reads that
segment; with _endseg_ it reads both and those between. Either may be a path,
and may carry the suffixes that an archive adds.

# OPTIONS

## What to read

*-p*, *--path*=_path_
	A folder of segments, a data directory, a tar file, or the WAL folder of
	pg_receivewal, pgBackRest, WAL-G, Barman, pg_probackup or pgmoneta. Files may
	be compressed with zstd, LZ4, gzip, bzip2, xz, LZMA or Brotli. The default is
	the folder of _startseg_, else the current directory, else *$PGDATA*, else
	the directory of *-D*. It may be in a bucket, as *s3://*_bucket_/_prefix_. Several paths add up.

*--restore-command*=_command_
	In place of *-p*, fetch WAL file *%f* to path *%p* with this shell command.
	Reading begins at _startseg_, at *--start* or at the checkpoint of *-D*.

*-t*, *--timeline*=_tli_
	Read this timeline and, through its history file, its ancestors. The default
	is the timeline of the last segment named, else the newest that has segments.

*-s*, *--start*=_lsn_
	Start with the first record at or after _lsn_.

*-e*, *--end*=_lsn_
	Stop with the last record that ends at or before _lsn_.

*--since*=_time_, *--until*=_time_
	Read only this period, both ends included. A record has the time of the next
	commit or abort in the log. A time such as "2026-03-01 12:00" is local unless
	it names an offset or a zone, such as Europe/Berlin. Gaps and damage before
	the period do not matter.

*-f*, *--follow*
	At the end of the WAL wait for more, until interrupted. If the newest file is
	short, waldump assumes that it is still being written. If a server removes segments
	before they are read, the exit status is 2, not 1. Not with *--until* or *-D*.

*-n*, *--limit*=_n_
	Stop after _n_ records, or _n_ lines of *--transactions*.

## Which records

Each of these may be repeated, and then selects any of its values.

*-d*, *--dbname*=_db_
	Only the records, or with *--transactions* the transactions, that touch this
	database. A name needs *-D*; an oid does not. *-R* looks only in these databases.

*-r*, *--rmgr*=_name_
	Only this resource manager's records. *--rmgr=list* prints the names.

*-x*, *--xid*=_xid_
	Only records with this transaction id.

*-R*, *--relation*=_relation_
	Only records with a page of this relation: _tablespace_/_database_/_filenode_,
	a file's path such as _base/5/16384_ or, with *-D*, [[_database_.]_schema_.]_name_. A name may be any that the
	relation has had, and selects every file that it has had. A partitioned table
	selects its partitions. A view has no file, so only *--transactions* finds it, by its DDL.

*-B*, *--block*=_n_
	With *-R*, only records with this block.

*-F*, *--fork*=_fork_
	Only records with a page of this fork: main, fsm, vm or init.

*-w*, *--fullpage*
	Only records with a page image.

## What to print

*-b*, *--bkp-details*
	Print each block reference on a line of its own, with its image's details.

*-z*, *--stats*[=_by_]
	Print sizes in place of records. By *rmgr* (the default) or *record*, this is
	*pg_waldump*'s table. By *relation*, *xid* or *time*, it is a ranking, largest
	first, with the share of page images and, on a terminal, bars. Only the long
	form takes _by_.

*--top*=_n_
	Rank only the _n_ largest, and sum the rest in one row. The default is 1000.

*--transactions*
	Print a line for each transaction as it ends: outcome, time, first and last
	record, bytes, rows by table and, with *-D*, DDL. Subtransactions count for
	their parent. A transaction is listed, in full, if the filters select any of
	its records, or if it creates, renames or drops the relation of *-R* or that
	relation's schema or database.

*--verify*
	Read every record and check every file of every timeline, going on after
	damage. Print the ranges that can be replayed, and each fault. *-t*, *-s*,
	*-e*, *--since* and *--until* confine it to the records that start in a range.

*--shard*=_k_/_n_
	With *--verify*, check part _k_, from 1, of the work that _n_ runs share.

*-D*, *--pgdata*=_datadir_
	Print relations as _database_._schema_._name_. _datadir_ is a base backup or a
	data directory, and is only read. Names follow the catalog changes in the
	WAL; one that cannot be known stays a number. _datadir_ may be any source
	that *walreplay*(1) reads, whose archive is then the default *--path*.

*--backup*=_name_
	Read this backup of a repository or a folder of backups. The default is the newest
	from before *--start* or *--since*, or else the oldest.

*--stanza*=_name_
	Read this pgBackRest stanza or Barman server, where there are several.

*--json*
	Print one JSON object a line. The fields are in walkit's docs/json.md.

*-q*, *--quiet*
	Print only errors.

*--save-fullpage*=_dir_
	Save the selected records' page images in _dir_, which must be empty or
	missing, as _timeline_-_lsn_._tablespace_._database_._filenode_._block_\__fork_.
	Only their owner may read them.

*-j*, *--jobs*=_n_
	Use _n_ threads. The default is all cores. The output is the same.

*-V*, *--version*
	Print the version.

*-?*, *--help*
	Print a summary of the options.

# EXIT STATUS

*0*
	The range, or the WAL, was read to its end.

*1*
	The WAL is damaged: bytes are wrong, or a part is missing and valid WAL
	follows. What comes before the damage has been printed.

*2*
	Trouble: a wrong option, no WAL at the start position, a release that is too
	old or too new, a wrong passphrase, or a request or restore command that fails.

# DIFFERENCES FROM PG_WALDUMP

The clean end of the WAL is status 0, not an error. The default timeline is the
newest, not 1. On a terminal, control characters in users' text are escaped.

Run through a link named *pg_waldump*, it reads one timeline, by default 1,
takes only the last of a repeated option other than *--rmgr*,
prefers *$PGDATA* to an archive below the current directory, and ends with that
release's error line and status 1.
Patroni reads the end of the WAL from that line.

# ENVIRONMENT

*PGDATA*
	The last place in which waldump looks for WAL.

*AWS_ACCESS_KEY_ID*, *AWS_SECRET_ACCESS_KEY*, *AWS_REGION*, *AWS_ENDPOINT_URL*
	For *s3://* paths. walkit's docs/archives.md lists the others.

*PGBACKREST_REPO1_CIPHER_PASS*
	The passphrase of an encrypted pgBackRest repository.

*TZ*
	The zone of the times in text. JSON is always in UTC.

# EXAMPLES

Check an archive:

	waldump -p /var/lib/pgbackrest/archive/main --verify

Find who dropped a table, and when:

	waldump -p archive -D backup --transactions -R invoices

See what wrote the WAL in an hour:

	waldump -p archive -D backup --stats=relation --since "2026-03-01 12:00" --until "2026-03-01 13:00"

# SEE ALSO

*walreplay*(1), *walload*(1), *pagediff*(1), *pg_waldump*(1)
