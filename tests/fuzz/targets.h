// The fuzz targets. Each takes any bytes; only walkit's own Error may come of them.
#pragma once

#include "heapfile/base/cursor.h"
#include "heapfile/base/error.h"
#include "heapfile/cluster/data_directory.h"
#include "tests/fuzz/memory_file_system.h"

namespace walkit {

/// A release; one record; the pages that it changes. Parses, describes and redoes it.
void fuzz_record(Cursor in);
/// A file name's number; a segment, plain, compressed or in a tar file. Reads its records.
void fuzz_log(Cursor in);
/// A release; a parser's number; a control, history, label, map, state or configuration file, a
/// catalog's page, a pglz stream, or something typed on a command line.
void fuzz_files(Cursor in);
/// A fork; a page; changes that make a second page of it. Shows, checks and compares them.
void fuzz_pages(Cursor in);
/// A seed, from which a B-tree is built and inserted into; then changes to its bytes. Checks it, as
/// an index of every method, and inserts again.
void fuzz_indexes(Cursor in);
/// A release; options; a type's number; COPY data.
void fuzz_rows(Cursor in);
/// Options; a script or an archive of pg_dump's, or a toc.dat. Reads or skips each table's rows.
void fuzz_dump(Cursor in);
/// A release; a type's name and a NUL; a text, a NUL, and changes to the value that it gives. The
/// text is also taken as a stored value. Reads, prints, compares and hashes them.
void fuzz_values(Cursor in);
/// An encoding; a count of columns; each one's length times 4 (0 for a varlena) plus the power of 2
/// of its alignment; a table's page; its TOAST table. Cuts the rows, and fetches and quotes values.
void fuzz_tables(Cursor in);
/// A reader's number; a manifest of either tool or a stanza's backup.info without its checksum, an
/// incremental file, a tar file, a block map, a label, Barman's backup.info, or a reply from S3.
/// Reads the files that it gives.
void fuzz_backup(Cursor in);
/// A release; a stored expression and a NUL; for each column that it reads, a type's name and a
/// text, each with a NUL. Compiles the expression, evaluates it and prints the result.
void fuzz_expressions(Cursor in);

/// Throws UsageError if there is no such target.
using FuzzTarget = void (*)(Cursor);
FuzzTarget find_fuzz_target(std::string_view name);

/// Runs one step of a target, so that its refusal does not keep the input from the next.
template <class Step>
void attempt(Step step) {
    try {
        step();
    } catch (const Error& error) {
        static_cast<void>(error);
    }
}

/// Ends the process if a property fails.
void require(bool holds, std::string_view property);

/// Reads a byte that stands for a release: its major number, or anything else.
PgVersion read_version(Cursor& in);

/// Makes "/data" a cleanly stopped cluster with no relations.
DataDirectory make_empty_cluster(MemoryFileSystem& fs, PgVersion version);

}  // namespace walkit
