// Where --rejects sets bad rows aside: as they were written, with the reason as a first field.
// So the mended file loads with the same options and --skip-columns 1.
#pragma once

#include "libwal/load/input/chunk_reader.h"

namespace walkit {

/// For one thread at a time.
class RejectFile {
public:
    /// Empties the file.
    RejectFile(FileSystem& fs, const std::string& path);

    /// `row` ends with its line break.
    void add(const ChunkReader& input, std::uint64_t line, std::string_view cause,
             std::string_view row);
    /// Makes the rows durable. It must come before the commit, after which the input may be gone.
    void finish();

    std::uint64_t rows() const { return rows_; }

private:
    void flush();

    FileSystem& fs_;
    std::unique_ptr<File> file_;
    std::string pending_;
    std::string header_;
    std::uint64_t size_ = 0;
    std::uint64_t rows_ = 0;
};

}  // namespace walkit
