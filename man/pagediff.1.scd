pagediff(1) "walkit"

# NAME

pagediff - compare, check and show PostgreSQL's pages, with no server

# SYNOPSIS

*pagediff* [_option_]... _A_ _B_

*pagediff* *--check* [*--quick*] [*--repair*] [_option_]... _datadir_

*pagediff* *--online* [*--check*] [_option_]... _datadir_ [_datadir_]

*pagediff* *--mend* [*--from* _backup_] [*-p* _wal_] [*-R* _name_ [*-B* _n_]...] _datadir_

*pagediff* *--show* [*-B* _block_]... [*--json*] _file_

# DESCRIPTION

*pagediff* reads the files of PostgreSQL 13 to 18: heaps, visibility maps, free
space maps, sequences, and B-tree, hash, GIN, GiST, SP-GiST and BRIN indexes.
Pages of other access methods are compared as bytes around a standard header.
Only *--repair* and *--mend* write to a cluster. Without *--online*, a directory
in use by a server is refused. So are an unpacked incremental backup, and an unpacked backup whose
_tablespace_map_ names a tablespace that is not in _pg_tblspc_.

## Comparing

_A_ and _B_ are two relation files, or two directories: stopped clusters, base
backups, or folders from *walreplay --relation*. A difference is named by
relation, fork, block, item and field, with the value in _A_ and then in _B_:

```
block 7, item 3, xmax: 0 / 741
  deleted in B: id=1082, name='Ann', price=12.50
block 9, item 1, column price: 12.50 / 12.60
heap block 2: all-frozen / not set
```

Names, columns and B-tree keys come from the catalogs, if a data directory holds
the file. Values of unknown types print in hexadecimal, and of a long value only
the part that differs is shown. A row that is live in only one cluster is printed
with its columns, labelled _only in_, _deleted in_ or _updated in_ A or B. Columns that
were added after the row was written are left out.

For two clusters, _pg_xact_, _pg_multixact_, _pg_commit_ts_, _pg_twophase_ and
the relation maps are compared too. Notes at the top say if the clusters are at
different LSNs, have different system identifiers, share a tablespace's
directory or still need recovery. A folder is compared with a cluster only in
the relations that it holds. Two folders with one relation each are compared
even if a rewrite has changed its file number.

If the two copies of a page differ in any byte, each is also checked for a right
checksum, valid line pointers, and hint bits that agree with its own _pg_xact_.
Equal pages are not checked; use *--check* for that.

## Checking

*--check* finds what would keep a server from reading every row of a cluster, by
table scan and by B-tree. *--quick* checks only each page by itself, and finds:

- bad checksums, broken page headers and broken line pointers;
- files that end within a page, that are longer than 1 GB, or that follow a file shorter than 1 GB;
- page LSNs beyond the end of WAL;
- a bit in the visibility map for a page that lacks PD_ALL_VISIBLE;
- all-frozen without all-visible, and bits beyond the end of the heap;
- tuples that are not visible to all, or not frozen, on a page that its flag or the map says they are;
- hint bits that contradict _pg_xact_;
- files of _pg_xact_ and _pg_multixact_ that are needed, and are missing, short or have lost commits.

PD_ALL_VISIBLE without the bit in the map is legal. Without *--quick* it also
finds:

- databases, tablespaces and relations whose files are missing;
- catalogs that cannot be read, or that refer to objects that do not exist;
- a missing _PG_VERSION_, relation map, last checkpoint or folder that a server needs, and damaged files in _pg_twophase_;
- pages of zeros, and tables that end early, where an index or one of the table's maps shows that rows were there;
- live tuples that do not match the table's columns, and values that cannot be decompressed;
- broken update chains, and xids that are older than relfrozenxid or newer than the next one;
- TOAST pointers without all their chunks;
- B-trees with a wrong metapage, link or order, live rows without their entry, entries that point at nothing, and duplicates in a unique index;
- in other indexes, a wrong metapage and entries that point at nothing.

One cause gives one finding. If a table and its indexes disagree, the finding is
reported on the one that disagrees with the others. If there is only one index, it
is reported on the index, although the table may be at fault. A finding names the
affected rows by their primary key, or by ctid if there is no key. For a page that
cannot be read, the keys come from the index, and may include those of dead rows.

Lines that start with _not checked_ say what could not be checked, such as the
order of an index whose collation this machine lacks. They do not change the exit
status. Files that belong to no relation get a note, and only their checksums and
page headers are checked, because a crash can leave such files with pages whose
WAL was never flushed.

A crashed cluster, a base backup, and a standby that stopped between two
restartpoints are checked as their recovery would leave them. Their WAL, from
_pg_wal_ and *-p*, is replayed in memory and in _$TMPDIR_, and the directory is
not changed. With *--quick*, or if the WAL is missing, the pages are checked as
they are stored. What recovery could still repair is then not reported: visibility
maps, and torn pages that were changed after the checkpoint.

## Repairing

*--repair* checks, then clears the wrong bits in the maps, and PD_ALL_VISIBLE on
pages with a tuple that is not visible to all. A page that is visible but not
frozen loses only all-frozen. All other bits stay, and checksums stay right.
Other findings, and pages that are damaged, are left alone. So are the map bits of
lost pages, which may be the only evidence that those pages existed. If a file of
_pg_xact_ or _pg_multixact_ has a finding, nothing is repaired, because the
visibility of rows depends on these files.

The cluster must have been stopped cleanly, as a primary or as a standby. A
repair may be killed at any moment and run again. It writes no WAL: repair each
standby too, and make the next backup a full one. It follows the links to
tablespaces, so in a copy of a cluster, point them at copies first.

## Running clusters

*--online* compares or checks clusters while their servers run. It replays the
WAL since the last checkpoint over their files, in memory, and so brings them to
one LSN. Pages that look wrong, or that a server wrote in the meantime, are copied
and read again in a later pass; no table is copied. The copies and the pages that
the WAL changes are kept in a part of *--memory*, and beyond that in *$TMPDIR*.
It needs full_page_writes. If a server recycles WAL that is needed, *-p* can
supply it. Unlogged tables are left out.

## Mending

*--mend* checks a stopped cluster, rebuilds its damaged pages and lost files from
a backup and the WAL, puts them in place, and checks again. It writes only if the
WAL, of *-p* and of the cluster's own pg_wal, is unbroken from the backup to the
cluster's last checkpoint. The old bytes are saved in the data directory's
*pagediff_saved*. Each file is replaced whole, so it may be killed at any moment.
With *-R* it writes only to those relations, and with *-B* only to those blocks,
even if they have no finding. The next backup should be a full one.

## Showing

*--show* prints each field of one page, by default the file's first. For a
visibility map the default is all of it, as runs of heap blocks.

# OPTIONS

*--check*, *--repair*, *--online*, *--mend*, *--show*
	Choose what to do, as above. *--repair* implies *--check*.

*--quick*
	Check each page by itself, and no relation against another.

*--from*=_backup_
	With *--mend*, any backup or repository that *walreplay*(1) reads. Without it,
	only pages of which the WAL has an image are mended.

*--dry-run*
	With *--mend*, write nothing, and say what would be mended and what the check
	would then find. The exit status is 1 if there is anything to mend.

*--exact*
	Mask nothing: see *MASKS*.

*-R*, *--relation*=_name_
	Look only at this relation: _table_, _schema.table_, _db.schema.table_, a
	path such as _base/5/16384_, a locator such as _1663/5/16384_, or a file
	number. A name selects all that it fits, and a partitioned table its partitions.
	A table's indexes and TOAST table are relations of their own, but a check
	without *--quick* takes a table, its TOAST table and their indexes together.
	May be repeated.

*--backup*=_name_
	Read this backup of a repository or a folder of backups. The default is the newest.
	A directory to compare or check may be any source that *walreplay*(1) reads. A
	comparison takes its files as they were copied, and a check first replays its WAL
	without writing.

*--stanza*=_name_
	Read this pgBackRest stanza or Barman server, where there are several.

*-p*, *--path*=_wal_
	Name a record for each listed finding, with its type, LSN, xid and commit
	time. For visibility bits it is the first record that cleared them after they
	were last set; otherwise the last that changed the page. _wal_ is anything
	that *waldump*(1) reads, and is read from its first segment to the cluster's
	position. For a cluster that needs recovery it also gives the end of WAL.
	Several add up.

*--restore-command*=_command_
	In place of *-p*, fetch WAL file *%f* to path *%p* with this shell command.
	The WAL is then read from the oldest segment that a search backwards finds.

*-B*, *--block*=_n_
	The block to show or to mend, counted from the start of the fork: the file
	_16384.1_ starts at block 131072. May be repeated.

*-F*, *--fork*=_fork_
	Read files as *main*, *vm*, *fsm* or *init*. By default the names decide
	(_16384_vm_, _old_vm.bak_); a file whose name does not is read as a
	visibility map if its first page looks like one.

*-n*, *--limit*=_n_
	List at most _n_ findings, shared evenly among the relations, or all for 0.
	The default is 100 in text and 100000 in JSON and HTML. Counts, block maps
	and repairs always cover all findings. A finding shows five of its rows. With
	0 it shows all, except of those that an index lacks or has twice.

*--json*
	Print one JSON object a line. The fields are in _docs/json.md_.

*--html*=_file_
	Also write one self-contained web page: a map of each relation's blocks,
	coloured by state, with the findings on a click. Buttons step through all
	findings, and the arrow keys move among the blocks.

*--memory*=_size_
	Keep a check within about this much memory, besides the catalogs. The default
	is 1GB.

*-q*, *--quiet*
	Print nothing, and report only through the exit status.

*-j*, *--jobs*=_n_
	Use _n_ threads. The default is all cores. The output does not depend on it.

*-N*, *--no-sync*
	Do not wait for a repair to reach the disk.

*-?*, *--help*, *-V*, *--version*
	Print the options, or the version.

# MASKS

These may differ between a healthy primary and its standby, and are not reported
without *--exact*. Every other difference is reported, including the bits that
mark a tuple as frozen. Notes say how many map bits, flags and unused files were masked.

*Page LSN*
	Whether marking a page all-visible sets its LSN depends on each server's own
	*wal_log_hints*. Redo also sets the LSN of some hash pages where the primary does not.

*Checksum*
	It covers the masked bytes. In a cluster, it must still be right.

*Unused space*
	The hole in the middle of a page, gaps and padding keep old bytes on the
	primary; page images and rebuilt pages have zeros there.

*Hint bits*
	XMIN_COMMITTED, XMIN_INVALID, XMAX_COMMITTED and XMAX_INVALID are set by
	whoever reads the row, and are not logged. They must not give one transaction
	opposite outcomes, and in a cluster they must agree with _pg_xact_.

*Command ids*
	A tuple's cid and COMBOCID are not logged; redo writes 0.

*Prune hints*
	A heap page's pd_prune_xid, PD_PAGE_FULL and PD_HAS_FREE_LINES change without
	a record.

*Speculative tokens*
	INSERT ... ON CONFLICT keeps a token in ctid until the insert is confirmed, and
	leaves it there if the statement fails before that. Redo never writes the token.

*Killed index entries*
	Scans set LP_DEAD on B-tree, hash and GiST entries, and a flag on their page,
	without a record. When GiST removes such entries, only redo sets
	TUPLES_DELETED, which nothing reads.

*B-tree vacuum cycle*
	btpo_cycleid and SPLIT_END serve a running VACUUM and are not logged.

*Freed index pages*
	Redo wipes a deleted page of a GIN pending list, and in 13 a deleted B-tree
	page, while the primary leaves the content.

*SP-GiST page cache*
	The metapage's list of pages last used is not logged.

*Metapages kept by pg_upgrade*
	On the metapage of a B-tree made before 13, or of an SP-GiST index made before
	11, only one side brings pd_lower up to date: it may have the old value or the
	new. Only redo resets btm_heap_tuples, which nothing reads.

*BRIN evacuation*
	EVACUATE_PAGE is not logged.

*Sequence reserve*
	A sequence logs a value ahead of those handed out. last_value and log_cnt may
	differ only in this way: one side has log_cnt 0, and its last_value is ahead by the
	other's log_cnt times the increment. Without catalogs any increment is accepted.

*Unused pages and files*
	Extending a file is not logged, so a zero page, or an empty page that was
	never logged, equals a missing one, and a missing map an empty one. A primary
	keeps an empty file for a dropped relation until its next checkpoint.

*Work that never committed*
	Index builds, rewrites, CREATE DATABASE and ALTER DATABASE SET TABLESPACE write
	files before their WAL is flushed, or is made at all. After a crash or an error,
	such a file or some of its pages may be on one side only. That is masked if
	both sides' catalogs are sound and no relation has the file, or if CREATE INDEX
	CONCURRENTLY failed before the index was ready. So is the relation map in a
	directory that is not a database's main one. Pages that both sides have must agree.

*PD_ALL_VISIBLE after a crash*
	Without checksums, VACUUM sets this flag and leaves the page's LSN alone, so
	the page can reach the disk ahead of a record that a crash then loses. The flag
	is masked if it is the page's only difference, neither map has the bit, and
	all the page's tuples are indeed visible.

*The next multixact's offset*
	Only newer minor releases store it ahead of time.

*Free space map*
	It is not logged; each server keeps its own.

*Maps lost by CREATE DATABASE*
	From 15 on, the WAL_LOG strategy logs the template's visibility maps without
	their bits. Bits that only one side has are masked in relations older than
	their database, if that side's page has PD_ALL_VISIBLE.

*Unlogged and temporary relations*
	Their content never reaches a standby. An init fork must still be on both
	sides or on neither. What it holds is compared with *--exact*, or if _A_ and
	_B_ are the two files.

# EXIT STATUS

0 if nothing was found, or all of it was repaired. 1 if there is a finding, or
if *--show* met a damaged page. 2 for trouble, with a message. A damaged
_pg_control_ is a finding of *--check*; one of a release that is not supported is
trouble.

# EXAMPLES

```
pagediff primary standby
pagediff -R shop.public.orders -p wal-archive primary standby
pagediff --check -p wal-archive --html report.html standby
pagediff --repair standby
pagediff --show -B 7 standby/base/5/16384
```

# SEE ALSO

*waldump*(1), *walreplay*(1), *walload*(1)
