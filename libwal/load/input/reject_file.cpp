#include "libwal/load/input/reject_file.h"

#include "heapfile/base/text_buffer.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

std::string reason_field(std::string_view reason, const CopyFormat& format) {
    std::string field;
    for (const char character : printable(reason)) {
        if (format.given.never_quotes) {
            field += character == format.delimiter ? ' ' : character;
            continue;
        }
        if (character == format.escape ||
            character == (format.csv ? format.quote : format.delimiter)) {
            field += format.escape;
        }
        field += character;
    }
    return (format.has_quotes() ? format.quote + field + format.quote : field) + format.delimiter;
}

}  // namespace

RejectFile::RejectFile(FileSystem& fs, const std::string& path)
    : fs_(fs), file_(fs.open(path, OpenMode::overwrite)) {}

void RejectFile::add(const ChunkReader& input, std::uint64_t line, std::string_view cause,
                     std::string_view row) {
    const CopyFormat& format = input.format();
    if (format.header && input.first_row() != header_) {
        header_ = input.first_row();
        pending_ += reason_field("rejected_because", format) + header_;
    }
    pending_ += reason_field(fmt::format("{}, line {}: {}", input.name(), line, cause), format);
    pending_ += row;
    ++rows_;
    if (pending_.size() > 256 << 10) {
        flush();
    }
}

void RejectFile::flush() {
    file_->write(size_, as_bytes(pending_));
    size_ += pending_.size();
    pending_.clear();
}

void RejectFile::finish() {
    flush();
    file_->sync();
    fs_.sync_directory(parent_path(file_->path()));
}

}  // namespace walkit
