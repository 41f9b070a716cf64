#include "libwal/load/input/reject_file.h"

#include "heapfile/base/error.h"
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

void require_rejects_outside(FileSystem& fs, const std::string& rejects, const std::string& path,
                             std::string_view role) {
    if (!rejects.empty() &&
        is_within(fs.real_path(rejects), fs.real_path(path == "-" ? "/dev/stdin" : path))) {
        throw UsageError(R"(--rejects would overwrite {} "{}"; name a file elsewhere)", role, path);
    }
}

RejectFile::RejectFile(FileSystem& fs, const std::string& path) : fs_(fs) {
    if (const auto status = fs.status(path, Links::follow);
        status && status->kind != FileKind::regular) {
        throw UsageError(R"(--rejects needs a plain file, and "{}" is not one)", path);
    }
    file_ = fs.open(path, OpenMode::create);
}

void RejectFile::add(const ChunkReader& input, std::uint64_t line, std::string_view cause,
                     std::string_view row) {
    const CopyFormat& format = input.format();
    if (format.header && input.first_row() != header_) {
        header_ = input.first_row();
        pending_.append(as_bytes(reason_field("rejected_because", format) + header_));
    }
    pending_.append(
        as_bytes(reason_field(fmt::format("{}, line {}: {}", input.name(), line, cause), format)));
    pending_.append(as_bytes(row));
    ++rows_;
}

void RejectFile::finish() {
    ByteVector buffer(256 << 10);
    for (std::uint64_t at = 0; at < pending_.size(); at += buffer.size()) {
        buffer.resize(std::min(buffer.size(), pending_.size() - at));
        pending_.read(at, buffer);
        file_->write(at, buffer);
    }
    file_->resize(pending_.size());
    file_->sync();
    fs_.sync_directory(parent_path(file_->path()));
}

}  // namespace walkit
