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

libwal is the C++20 library behind *waldump*(1), *walreplay*(1) and
*walload*(1). It handles PostgreSQL 13 to 18. Every name is in namespace *wal*.

Expected failures throw *Error*, a std::runtime_error whose message names the
file, the position and the cause. One object serves one thread at a time. An
object that has been moved from may only be destroyed or assigned to.

*Lsn* and *Xid* are strong integer types. *to_string*() and *parse_lsn*()
convert an Lsn to and from the form 16/B374D848. *version*() gives the
library's release.

# READING

*Reader*(_path_, _timeline_ = 0)
	Opens a pg_wal, an archive or a tar file, as waldump's -p does, at its
	oldest record. Timeline 0 means the newest.

*next*()
	The next Record, or null at the clean end of the log. Damage, or a gap
	with WAL after it, throws.

*seek*(_lsn_), *format*()
	Goes to the first record that starts at or after _lsn_; gives the log's
	release, system identifier and segment size.

A *Record*, and all bytes borrowed from it, last until the reader moves on.

*lsn*(), *end_lsn*(), *previous_lsn*(), *xid*(), *total_length*(), *manager_id*(), *info*(), *main_data*()
	The record as it is framed.

*manager*(), *type*(), *text*()
	Its names, and its whole line, as that release's pg_waldump prints them.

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
are set up by calls that can be chained, and do their work in *run*(). The
settings mean what the tools' options of the same name do.

Both
	*jobs*(), *sync*(), *on_warning*()

Replay
	*wal_path*(), *target_lsn*(), *target_xid*(), *target_time*(),
	*target_name*(), *exclusive*(), *target_timeline*(), *promote*(),
	*memory*(), *map_tablespace*(); after the run, *records*() and *last_record*()

Load
	*file*(), *freeze*(), *columns*(), *csv*(), *header*(), *delimiter*(),
	*null*(), *quote*(), *escape*(), *encoding*(), *time_zone*(); after the run,
	*rows*()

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
```

The source has whole programs in _examples/_.

# COMPATIBILITY

A program built against libwal.so.1 works with every later libwal.so.1.

# SEE ALSO

*waldump*(1), *walreplay*(1), *walload*(1), *pagediff*(1)
