// Where --rejects sets bad rows aside: as they were written, with the reason as a first field.
// So the mended file loads with the same options and --skip-columns 1.
#pragma once

#include "heapfile/io/spill_space.h"
#include "libwal/load/input/chunk_reader.h"

namespace walkit {

/// Throws UsageError if the file of --rejects, which may be unnamed, is `path` or lies under it.
/// "-" is standard input. `role` is what the message calls the path.
void require_rejects_outside(FileSystem& fs, const std::string& rejects, const std::string& path,
                             std::string_view role);

/// For one thread at a time.
class RejectFile {
public:
    /// The file keeps what it has until finish: that may be the only copy of an earlier load's
    /// rows.
    RejectFile(FileSystem& fs, const std::string& path);

    /// `row` ends with its line break.
    void add(const ChunkReader& input, std::uint64_t line, std::string_view cause,
             std::string_view row);
    /// Writes the rows durably. It must come before the commit, after which the input may be gone.
    void finish();

    std::uint64_t rows() const { return rows_; }

private:
    FileSystem& fs_;
    std::unique_ptr<File> file_;
    SpillSpace space_{1 << 20};
    Spool pending_{space_};
    std::string header_;
    std::uint64_t rows_ = 0;
};

}  // namespace walkit
