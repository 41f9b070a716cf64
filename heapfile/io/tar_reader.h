// Tar files, plain or compressed as a whole, read in place.
#pragma once

#include <array>
#include <exception>

#include "heapfile/io/input_stream.h"

struct archive;

namespace walkit {

/// The plain bytes of a tar file, by position.
class TarBytes final : public InputStream {
public:
    /// `ahead` decompresses on another thread, which pays if most of the file will be read.
    enum class Pace : std::uint8_t { on_demand, ahead };

    explicit TarBytes(std::shared_ptr<const File> file, Pace pace = Pace::on_demand);

    const std::string& path() const override { return file_->path(); }
    bool is_compressed() const { return decoded_ != nullptr; }
    std::uint64_t position() const { return position_; }

    std::size_t read_next(MutableBytes out) override;
    /// Stops early at the end of the data.
    void seek(std::uint64_t target);

private:
    void rewind();

    std::shared_ptr<const File> file_;
    Pace pace_;
    std::unique_ptr<InputStream> decoded_;
    std::uint64_t position_ = 0;
    ByteVector discarded_;
};

struct TarMember {
    std::string name;
    FileKind kind{};
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::string link_target;
    /// A sparse file or a hard link: its bytes do not lie at `offset`.
    bool is_sparse_or_shared = false;
};

/// Walks the members' headers. It takes one block at a time, so that after a header the bytes
/// stand at that member's data, which the caller may read.
class TarHeaders {
public:
    /// What becomes of damage to the compressed stream after the end mark. Some writers pad there.
    enum class Trailer : std::uint8_t { ignored, checked };

    explicit TarHeaders(TarBytes& bytes, Trailer trailer = Trailer::ignored);
    TarHeaders(const TarHeaders&) = delete;
    TarHeaders& operator=(const TarHeaders&) = delete;

    /// Nothing at the end. Throws DataError for damage, and Error if it is no tar file.
    std::optional<TarMember> next();

private:
    static constexpr std::size_t block_size = 512;

    void check(int status) const;
    template <class Move>
    static std::int64_t advance(void* context, Move move);
    std::size_t load_block();

    TarBytes* bytes_;
    Trailer trailer_;
    std::unique_ptr<archive, int (*)(archive*)> reader_;
    std::array<Byte, block_size> block_{};
    std::uint64_t position_ = 0;
    bool after_blank_block_ = false;
    std::exception_ptr failure_;
};

}  // namespace walkit
