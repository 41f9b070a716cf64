// A file's bytes, checked against the size and checksum that its backup recorded.
#pragma once

#include "heapfile/io/digest.h"
#include "heapfile/source/backup.h"

namespace walkit {

struct RecordedFile {
    std::uint64_t size = 0;
    std::string checksum;              ///< In lower-case hexadecimal; empty if there is none.
    std::optional<DigestKind> digest;  ///< Without one, the checksum is a CRC-32C.
};

/// A CRC-32C as a backup_manifest spells it.
std::string manifest_crc_text(std::uint32_t crc);

/// Throws DataError unless they agree. `found` has a checksum of the same kind, if any.
void require_as_recorded(const RecordedFile& found, const RecordedFile& recorded,
                         std::string_view name);

/// Reading throws DataError as soon as there are too many bytes, and at the end if they are wrong.
class CheckedStream final : public InputStream {
public:
    CheckedStream(InputStream& input, std::string name, RecordedFile recorded);

    const std::string& path() const override { return name_; }
    std::size_t read_next(MutableBytes out) override;

    std::uint64_t size() const { return recorded_.size; }
    bool has_checksum() const { return !recorded_.checksum.empty(); }
    /// Of the bytes so far, unless a digest was recorded.
    std::uint32_t crc() const { return crc_; }

    /// Reads to the end. `write` may be empty.
    void copy_to(const FileWriter& write);

private:
    InputStream* input_;
    std::string name_;
    RecordedFile recorded_;
    std::optional<Digest> digest_;
    std::uint32_t crc_ = 0;
    std::uint64_t position_ = 0;
    bool has_ended_ = false;
};

}  // namespace walkit
