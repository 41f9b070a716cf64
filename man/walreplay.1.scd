walreplay(1)

# NAME

walreplay - apply PostgreSQL's WAL to a data directory, with no server

# SYNOPSIS

*walreplay* *-D* _DIR_ [*-p* _WAL_ | *--restore-command* _COMMAND_] [_TARGET_] [*--promote*] [_OPTION_]...

*walreplay* *-D* _DIR_ *--finish* [_OPTION_]...

*walreplay* *-D* _BACKUP_ *--output* _DIR_ [*-p* _WAL_] [_TARGET_] [*--promote*] [_OPTION_]...

*walreplay* *-D* _BACKUPS_ *--list* [*-p* _WAL_]

*walreplay* *-D* _BACKUP_ *-p* _WAL_ *--relation* _NAME_ [*--block* _N_] *--output* _DIR_ [_TARGET_]

*walreplay* *--prove* *-D* _BACKUP_ [*-p* _WAL_] [_TARGET_] [*--max-age* _AGE_] [_OPTION_]...

# DESCRIPTION

*walreplay* brings a data directory of PostgreSQL 13 to 18 forward, from its checkpoint to a
target or to the end of the WAL, and leaves the bytes that the server's own recovery leaves.

The directory may be a cleanly stopped copy, a crashed cluster, a stopped or crashed standby,
what *pg_rewind* has left, or a base backup with its _backup_label_ and _tablespace_map_. It is
changed in place. While walreplay runs, neither a server nor another walreplay can start there.
Run as root, it gives new files the directory's owner and mode. A copy made of hard links is
refused, because the other copy would change too.

Without *--promote* or *--finish* the directory is left as a stopped standby: walreplay, or a server in
recovery, goes on from there. If the WAL came from outside the directory, _recovery.signal_ is
left in it, because a server started without a signal file would end recovery where _pg_wal_
ends and open an inconsistent cluster.

WAL from outside is not copied into _pg_wal_, which can leave a gap there. A warning names each
replication slot that needs WAL from the gap, and what to copy. From release 17 on, the server's WAL
summarizer would stop at such a gap and keep all later WAL from being removed. So walreplay renames
the segments before the gap to _.partial_, and *--promote* copies the old timeline's last segment
into _pg_wal_. Segments that a slot needs or that are not archived yet keep their names, with a warning.

If a run is killed, or the disk fills, or the power fails, run the same command again: it ends in
the same bytes. A target that has been reached already is a success that changes nothing.

A repeated run has the same exceptions as a server that starts recovery again: a few estimates in the free space
map may differ, and where *full_page_writes* was off, the visibility map may have fewer bits set.
Both are safe.

# OPTIONS

*-D*, *--pgdata*=_DIR_
	The data directory. With *--output*, *--dry-run* or *--list* it is only read, and may be any
	source; see BACKUPS.

*--backup*=_NAME_
	Read this backup of a repository or a folder of backups. The default is the newest that is
	consistent by the target.

*--stanza*=_NAME_
	Read this pgBackRest stanza or Barman server, where there are several.

*-p*, *--path*=_WAL_
	A folder of segments, a backup tool's repository or a tar file, as for *waldump*(1). The
	default is _DIR/pg_wal_, which also supplies any segment that _WAL_ lacks, or has only as a
	shorter _.partial_ file. It may be an *s3://* path. Several add up.

*--restore-command*=_COMMAND_
	Fetch each file with a shell command, as the server's *restore_command* does: *%f* is the
	file wanted and *%p* the path to put it at, in a folder under *$TMPDIR*. Several run at once,
	ahead of need. With a target other than an LSN each segment is fetched twice; see TARGETS.

*-T*, *--tablespace-mapping*=_OLD_=_NEW_
	Use the directory _NEW_ for the tablespace whose path is _OLD_. walreplay writes outside the
	data directory only where this option says, because the old path may be the live primary's.
	To allow a path as it is, map it to itself. May be repeated; an unused mapping is fine.
	With *--output*, every _NEW_ must be new or empty.
	A tablespace whose files are not there, as on a disk that is not mounted, is refused, unless it
	was made while the backup ran.
	Any other symbolic link that leads out of the data directory, such as a _base_ that was moved
	to another disk, must be allowed in the same way.

*--promote*
	End recovery: begin a new timeline, with its history file and shutdown checkpoints, and
	reset unlogged relations. Open prepared transactions are kept. The server then starts with no
	redo.

*--finish*
	End crash recovery as the server does, on the same timeline: reset unlogged relations and append
	a shutdown checkpoint to _pg_wal_. The server then starts with no redo, and its standbys and its
	archive go on. If the crash cut a record short, an OVERWRITE_CONTRECORD record says so. A
	directory with a signal file is refused, and so is WAL from elsewhere. The only target that it takes is
	*--target-lsn*, which discards a damaged last record that has no valid WAL after it.

*-n*, *--dry-run*
	Write nothing. Read all WAL up to the target, check that it is whole and that every record
	can be replayed, and say what would be done. It reads no relation, so it cannot tell whether a
	record can be applied to its page.

*-P*, *--progress*
	Show the LSN and commit time reached, the speed and the time left. This is the default when
	standard error is a terminal.

*--json*
	Print the summary, or the failure, as one JSON object.

*--check-images*
	Where the WAL was written with *wal_consistency_checking*, compare each page that redo builds
	with the logged image, masked, and name the record and field that differ. The masks are those of
	*pagediff*(1), and GiST's NSN and FOLLOW_RIGHT, which the primary sets after it has logged the
	image. Replay goes on past a difference and keeps the page that redo built. Each page is listed
	once, at its first difference, for up to 20 pages and 10 fields each. Not with *--dry-run*.

*--memory*=_SIZE_
	Cache at most this much of the data, from 16MB. The default is 1GB. The WAL being read takes
	up to about 20 MB more for each thread, and up to 256 MB more from a compressed archive.

*-j*, *--jobs*=_N_
	Use _N_ threads. The default is all cores. From 2 on, up to 8 wait for the disk when many
	files are made, synced or removed. The result does not depend on it.

*-N*, *--no-sync*
	Do not wait for writes to reach the disk. A power cut can then ruin the directory.

*-V*, *--version*; *-?*, *--help*
	Print the version or the options, and exit.

# TARGETS

The meanings are those of the server's *recovery_target* settings.

*--target-lsn*=_LSN_
	Stop after the first record that starts at or past _LSN_.

*--target-time*=_TIME_
	Stop before the first transaction that ends after _TIME_. Write it as *waldump*(1) or psql
	prints it, in ISO 8601, or with a month name: _2024-03-01 14:30_, _2024-03-01T13:30:00Z_,
	_1 Mar 2024 2:30 pm +01_. Without a zone it is local. A date such as _01/02/2024_, or an hour
	that the clocks repeat, is refused.

*--target-xid*=_XID_
	Stop after this transaction commits or aborts.

*--target-name*=_NAME_
	Stop at the first restore point of this name.

*--target-end*
	Replay all the WAL, whatever the configuration says.

*--exclusive*
	Stop just before the LSN, time or transaction instead. The WAL may end at that LSN.

*--target-timeline*=_N_|*current*|*latest*
	The timeline to follow, by its history file. The default is *latest*.

If the directory has _recovery.signal_ or _standby.signal_ and no target is given, walreplay follows
*recovery_target*, its *\_lsn*, *\_name*, *\_time* and *\_xid* forms, *recovery_target_inclusive* and
*recovery_target_timeline* in the configuration files, as pgBackRest and Barman write them, and says
so. A time without a zone is in the server's *timezone*. Only *--promote* promotes, whatever
*recovery_target_action* is. A standby with *recovery_min_apply_delay* is refused without a target.
If walreplay itself created the signal file, its next run ignores these settings. A server obeys them
in either case.

Nothing is written until the WAL is known to reach the target, so a mistyped target cannot replay
past the moment that you want. For a time, walreplay checks the last commits in the archive. For a
transaction or a restore point, it reads the WAL one more time.

A target that the WAL does not reach is refused, and the message says where the WAL ends. A target
before the data is consistent is refused too: one before a backup's end, before what the directory
already holds, or before the end of a crashed cluster's own WAL. A crashed cluster cannot follow a
timeline that branched off before the crash.

With a time before the directory's checkpoint, replay stops at the first commit after that checkpoint,
as the server does. walreplay warns of this, because the directory already holds later changes.

# BACKUPS

A source is a data directory, a backup in *pg_basebackup*'s tar format, a folder whose subfolders
are full and incremental backups, a pgBackRest repository or a Barman server's folder, on disk or
as _s3://bucket/prefix_. A repository's archive is the default *--path*. The passphrase of an
encrypted one comes from *PGBACKREST_REPO1_CIPHER_PASS*. The base backups of WAL-G and pg_probackup
are not read.

*-l*, *--list*
	Show each backup, the earliest time that is sure to work as a target, and the last commit
	before the first missing segment. Neither the backups' files nor the WAL in between are read.
	The status is 1 if a finished backup cannot be recovered.

*-o*, *--output*=_DIR_
	Without *--relation*, restore the backup into this new or empty directory and replay there.
	Each file is checked against the manifest, and the free space is checked first. Each tablespace
	needs a *--tablespace-mapping* to a new or empty folder; nothing else is written outside _DIR_.
	No server starts on an unfinished restore. After a kill, the same command clears it away and
	begins again, and after an error nothing is left. The configuration files are the backup's,
	*archive_command* included, but a recovery target in them is ignored.

# ONE RELATION

*-R*, *--relation*=_NAME_
	Rebuild only this relation as it was at the target, and leave the data directory untouched.
	_NAME_ is _table_, _schema.table_, _db.schema.table_ or a file, such as _base/5/16384_ or
	_1663/5/16384_. Rewrites are followed, and the table may have been dropped since. The option
	may be repeated.

*-B*, *--block*=_N_
	Rebuild only this block of each relation. The option may be repeated.

*-o*, *--output*=_DIR_
	A new or empty folder for its files, which keep the paths that they have in a cluster.
	*pagediff*(1) compares two such folders.

# PROVING A BACKUP

*--prove*
	Give one verdict on a backup, and change nothing: its files match its manifest, the WAL is
	whole and replays, and the result passes the complete check of *pagediff*(1). It prints the
	span that can be recovered. The pages that the WAL changes are kept in half of *--memory*,
	and beyond that in *$TMPDIR*. The exit status is 0 if it is proved, 1 if not, and 2 if the
	run could not tell.

*--max-age*=_AGE_
	Also require that the last commit is no older than _AGE_, such as 90s, 15min, 1h30m or 2d.

*--metrics*=_FILE_
	Replace _FILE_ with the verdict in Prometheus's text format, also after trouble.

*--shard*=_K_/_N_
	Verify and check only part _K_, from 1, of _N_. The backup is proved if all _N_ runs pass.
	Give them the same backup and target.

# WHAT STOPS IT

walreplay never skips a record. It stops cleanly before a bad CRC, a gap, a record of an
extension's resource manager, and WAL written at *wal_level=minimal* (release 13 only warns, as
its server does). The message names the last good record, which *--target-lsn* accepts.

If such a fault would keep the run from reaching a consistent point beyond the directory's present one,
walreplay finds it before it writes anything.

A base backup that has lost its _backup_label_ looks like a crashed cluster, but recovering it as
one can leave out changes. It is refused if its _backup_manifest_, a BACKUP_END record or a
_.backup_ file in the archive shows that it is a backup. You can copy that _.backup_ file to _backup_label_.

If a database is moved or copied while a backup runs, the backup may no longer have the source.
walreplay then keeps the destination, which the server would empty. If the backup has neither, a
warning says that the database is lost.

It stops at a page whose checksum or header is wrong, and at a missing page that a record needs, and
names the file and block. A damaged page of a visibility or free space map is reset to an empty one,
with a warning, as in the server. It warns where *full_page_writes* was off. It also warns if a crashed
cluster has lost its _pg_wal_, because it then cannot tell whether the archive reaches the crash.

The first Ctrl-C stops it cleanly within a few megabytes of WAL.

# EXIT STATUS

0 if the target was reached; 1 for damage in the WAL or the data, or a difference found by
*--check-images*; 2 for any other trouble.

# EXAMPLES

Bring a base backup to just before a bad transaction, and make it a primary:

	walreplay -D restore -p /archive --target-xid 7841 --exclusive --promote

Restore a pgBackRest repository to noon, as a new primary:

	walreplay -D /var/lib/pgbackrest --target-time '2024-03-01 12:00' --promote -o restored

Check that a backup and a pgBackRest repository reach noon:

	walreplay -n -D restore -p /var/lib/pgbackrest --target-time '2024-03-01 12:00'

# SEE ALSO

*waldump*(1), *pagediff*(1), *walload*(1), *libwal*(3)
