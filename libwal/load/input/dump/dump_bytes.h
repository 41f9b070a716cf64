// A dump's bytes, with a look ahead, and the rows of one table among them.
#pragma once

#include "libwal/load/input/input_source.h"

namespace walkit {

class DumpBytes {
public:
    explicit DumpBytes(InputSource source) : source_(std::move(source)) {}

    const std::string& name() const { return source_.name(); }
    std::uint64_t position() const { return position_; }
    /// Whether this is a file as pg_dump wrote it: no pipe, and not compressed as a whole.
    bool is_file() const { return source_.file != nullptr; }

    /// What comes next. It is shorter than `least`, which is small, only at the end.
    std::string_view peek(std::size_t least = 1) {
        if (ahead_.size() < least) [[unlikely]] {
            refill();
        }
        return ahead_;
    }
    /// No more than peek has shown.
    void consume(std::size_t count) {
        ahead_.remove_prefix(count);
        position_ += count;
    }

    // These throw if the dump ends first.
    std::string_view peek_at_most(std::uint64_t count);
    Byte take_byte();
    void skip(std::uint64_t count);

private:
    void refill();

    InputSource source_;
    ByteVector buffer_;
    std::string_view ahead_;
    std::uint64_t position_ = 0;
    bool has_ended_ = false;
};

/// The lines of COPY's text up to the marker that ends them, which must be there. The first form
/// leaves `bytes` after the marker. In the second, only blank lines may follow it.
std::unique_ptr<InputStream> open_copy_rows(DumpBytes& bytes, std::string name);
std::unique_ptr<InputStream> open_copy_rows(std::unique_ptr<InputStream> data, std::string name);

}  // namespace walkit
