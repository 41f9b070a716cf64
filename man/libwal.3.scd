libwal(3)

# NAME

libwal - read, write and replay PostgreSQL's write-ahead log with no server

# SYNOPSIS

```
#include <wal/wal.h>

c++ -std=c++20 program.cpp $(pkg-config --cflags --libs libwal)

find_package(walkit REQUIRED)
target_link_libraries(program PRIVATE walkit::wal)
```

# DESCRIPTION

libwal is the C++20 library behind *waldump*(1), *walreplay*(1), *walrows*(1),
*walload*(1) and *pagediff*(1). It handles PostgreSQL 13 to 18. Every name is in
namespace *wal*.

One object serves one thread at a time. An object that has been moved from may
only be destroyed or assigned to.

*Lsn* and *Xid* are strong integer types. *to_string*() and *parse_lsn*()
convert an Lsn to and from the form 16/B374D848. *version*() gives the
library's release.

# ERRORS

Expected failures throw *Error*, a std::runtime_error whose message names the
file, the position and the cause. Where a tool would suggest a flag, the message
names the library's setting. Four kinds are derived from it:

*DamageError*
	Stored bytes break their format: in the WAL, a cluster, a backup or the
	input of a load.

*IoError*
	The operating system refused, or a request to a bucket failed. This says
	nothing about the data. code() gives the reason.

*UsageError*
	The arguments or the settings are wrong, whatever the data.

*Cancelled*
	A progress handler returned false.

Any other Error is a refusal, such as a table that does not exist or a target
that the WAL does not reach.

# SOURCES

These three classes only describe; whatever takes one copies it. A path that is
only read may be s3://_bucket_/_prefix_, with the AWS_ variables that *waldump*(1)
describes.

*Archive*
	Where WAL is. *path*() adds a pg_wal, a folder, a backup tool's repository
	or a tar file. *restore_command*() takes the place of the paths. For a
	Reader, *on_warning*() hears when a failure of that command is taken for a
	missing file, and of a path that holds no WAL.

*Source*(_path_)
	A cluster that is only read: a data directory, a backup or a repository.
	*archive*() names its WAL, and *backup*() and *stanza*() choose in a
	repository. *map_tablespace*() and *target_timeline*() are as in
	*walrows*(1).

*Target*
	A recovery target: *lsn*(), *xid*(), *time*() or the *name*() of a restore
	point. With *exclusive*() it lies just before. The default is the end of
	the WAL.

# LONG CALLS

Replay, Load, Rows, Changes, Check, Compare and Prove are set up by calls that
can be chained, and do their work in *run*(). The settings mean what the tools'
options of the same name do. All have these three:

*jobs*(_count_)
	The default is one thread for each core.

*on_warning*(_handler_)
	Warnings are otherwise dropped.

*on_progress*(_handler_)
	The handler gets a *Progress*: the _step_, which is reading files or
	replaying WAL, the bytes _done_, and an estimate of their _total_, which is
	0 if there is none. If it returns false, run() throws Cancelled. A cancelled
	Load leaves the cluster as it was, and a cancelled Replay goes on when it is
	run again. A Load reports only while it reads its input, and a Replay only
	once it has begun to apply records.

The handlers of one call may run on any thread, but never two at once. An
exception from a handler ends the call, and comes out of run() unchanged.

# READING

*Reader*(_path_, _timeline_ = 0)
	Opens a pg_wal, an archive or a tar file, as waldump's -p does, at its
	oldest record. Timeline 0 means the newest.

*Reader*(_archive_, _start_, _timeline_ = 0)
	Opens an Archive at the first record at or after _start_. Lsn{} means the
	oldest record, which a restore command cannot tell.

*next*()
	The next Record, or null at the clean end of the log. Damage, or a gap
	with WAL after it, throws DamageError.

*follow*(_patience_)
	The same, but at the end of the log it waits for more. It returns null if
	none came within that time, and can then be called again. It looks four
	times a second, or every two seconds with a restore command, and waits for
	at least one such look.

*seek*(_lsn_), *format*()
	Goes to the first record that starts at or after _lsn_; gives the log's
	release, system identifier and segment size.

A *Record*, and all bytes borrowed from it, last until the reader moves on.

*lsn*(), *end_lsn*(), *previous_lsn*(), *xid*(), *total_length*(), *manager_id*(), *info*(), *main_data*()
	The record as it is framed.

*manager*(), *type*(), *text*()
	Its names, and its whole line, as that release's pg_waldump prints them.

*fields*(), *field*(_name_)
	Its own fields as the JSON object that waldump --json prints, and one of
	them: a string's text, or else the value's JSON. A field that is absent or
	null gives nothing. The source's _docs/json-records.md_ lists the fields.

*block_count*(), *block*(_index_), *copy_image*(_index_, _page_)
	Its references to pages, and the expanded page image of one, if any.

*multi_insert*()
	The flags, offsets and tuples of a Heap2 MULTI_INSERT record.

# WRITING

A *Writer* changes only WAL. Nothing is visible or durable before *sync*(), and
a writer that ends without it leaves no trace. Its records reach a cluster's
files through archive recovery or a Replay; a cleanly stopped server overwrites
whatever was added to its own pg_wal. It logs no page images, so its records do
not repair torn pages. To fill a table, use Load.

Writer::*create*(_directory_, _format_), Writer::*open*(_directory_)
	Begins a log in an empty directory, or goes on after the last record of
	one. The pg_wal of a running cluster is refused.

*append*(_manager_id_, _info_, _xid_, _blocks_, _main_data_)
	Any record. Its framing is checked; its content is not.

*append_multi_insert*(_xid_, _insert_)
	Rows for one page. With MultiInsert::all_frozen_set, which needs
	PostgreSQL 14, a new page and frozen tuples, the VISIBLE record that sets
	the map follows.

*append_commit*(_xid_)
	Commits a transaction that has no subtransactions and drops no files.

# REPLAYING AND LOADING

*Replay*(_data_directory_) and *Load*(_data_directory_, _database_, _table_)
change a stopped cluster. Both have *sync*().

Replay
	*wal_path*() or *archive*(), *target_lsn*(), *target_xid*(), *target_time*(),
	*target_name*(), *exclusive*(), *target_timeline*(), *promote*(),
	*memory*(), *map_tablespace*(); after the run, *records*() and *last_record*()

Load
	*file*(), *freeze*(), *columns*(), *csv*(), *header*(), *delimiter*(),
	*null*(), *quote*(), *escape*(), *encoding*(), *time_zone*(); after the run,
	*rows*()

# ROWS AND CHANGES

*Rows*(_source_, _database_, _table_)
	Calls the handler of run() with each Row that the table had at the
	*target*(), in the order of its pages. *columns*() picks columns. If run()
	throws, the rows so far are not the table. Afterwards *end_lsn*() gives the
	position that the rows are of.

*Changes*(_source_)
	Calls the handler of run() with each committed Change, in commit order.
	*database*(), *table*() and *xid*() narrow them down and may be repeated.
	*start*() and *end*(), or *since*() and *until*(), choose whole transactions
	by their commits. With *follow*() it waits for more until it is cancelled.
	Afterwards *start_lsn*() and *end_lsn*() give the part of the WAL in which
	commits were looked for.

Both have *memory*() and *on_shortfall*(). The latter hears of what the result
may lack, such as a transaction that began before the WAL at hand. Without that
handler, the first shortfall ends the run with Error.

A *Change* has a *kind*(), a *table*(), an *lsn*(), and its transaction's
*xid*(), *commit_lsn*() and *commit_time*(). *old_row*() and *new_row*() are
null only if that kind of change has no such row.

A *Row* has *size*() columns. *name*(_index_) and *find*(_name_) turn one into
the other, and *value*() takes either. A value is the text that the server
prints in time zone UTC, in UTF-8, or nothing for NULL.

The WAL does not always hold the whole of a changed row. value() then throws an
Error that says why and what would supply it, so an unavailable value cannot be
taken for NULL. *is_available*(_index_) and *is_complete*() tell beforehand. A
row whose table cannot be described has no columns, and is not complete.

A Row and a Change last until the handler returns.

# CHECKING

These write nothing, and their run() returns a Report. What is wrong with the
data is a finding. What keeps the run from telling throws.

*Check*(_source_)
	Whether a server could read all of a cluster, as pagediff --check. It has
	*relation*(), *quick*(), *online*() and *memory*().

*Compare*(_a_, _b_)
	Where two clusters differ, as pagediff. It has *relation*(), *exact*() and
	*online*(). Neither it nor Check takes a Source with a mapped tablespace or
	a timeline.

*Prove*(_source_)
	Whether a backup and its WAL would restore, as walreplay --prove. It has
	*target*(), *max_age*() and *memory*(). The backup is proved if there are no
	findings. A step that fails is a finding with the problem "failed_step" and
	the subject "manifest", "wal", "check" or "age". Afterwards *start_lsn*()
	and *end_lsn*() give the positions between which recovery can stop.

A *Report* has a *finding_count*(), the first 100,000 *findings*(), *notes*()
and a one-line *summary*(). *unchecked*() lists what was out of reach, with the
reasons: a report without findings says nothing about those parts.

A *Finding* has a *subject*(), a *problem*() as in pagediff's JSON, and a
*text*(). Where they apply, *relation*(), *fork*() and *block*() say where it is.

# EXAMPLE

```
wal::Reader reader("/var/lib/postgresql/18/main/pg_wal");
while (const wal::Record* record = reader.next()) {
    if (record->manager() == "Transaction") {
        std::puts(record->text().c_str());
    }
}

wal::Replay replay("backup");
replay.wal_path("archive").target_xid(wal::Xid{741}).exclusive().promote().run();

wal::Rows rows(wal::Source("s3://backups/repository"), "shop", "public.orders");
rows.target(wal::Target().name("before_release")).run([](const wal::Row& row) {
    std::cout << row.value("total").value_or("NULL") << std::endl;
});
```

The source has whole programs in _examples/_.

# COMPATIBILITY

A program built against libwal.so.1 works with every later libwal.so.1.

# SEE ALSO

*waldump*(1), *walreplay*(1), *walrows*(1), *walload*(1), *pagediff*(1)
