// A framed record: its header, block references and main data. It borrows all its bytes.
#pragma once

#include "heapfile/page/page.h"
#include "libwal/log/format.h"

namespace walkit {

enum class ImageCompression : std::uint8_t { none, pglz, lz4, zstd };

// No bit-fields here or in Gate: setting one reads memory that another core may still hold.
struct alignas(64) BlockRef {
    Locator locator;
    BlockNumber block{};
    Bytes data;
    Bytes image;  ///< As stored: without the hole, perhaps compressed. Empty if there is none.
    std::uint16_t hole_offset = 0;
    std::uint16_t hole_length = 0;
    std::uint8_t id = 0;
    Fork fork = Fork::main;
    ImageCompression compression = ImageCompression::none;
    bool will_init = false;
    bool apply_image = false;  ///< False for an image logged only for consistency checking.

    bool has_image() const { return !image.empty(); }
    PageId page_id() const { return {locator, fork, block}; }
};

struct Record {
    Lsn lsn{};
    Lsn end_lsn{};  ///< Rounded up to 8: the LSN that redo stamps on pages.
    Lsn previous{};
    Bytes main_data;
    std::span<const BlockRef> blocks;  ///< In rising order of id; ids may be left out.
    std::uint32_t total_length = 0;
    Xid xid{};
    Xid top_level_xid{};  ///< Only on a subtransaction's first record, at wal_level=logical.
    std::uint16_t origin = 0;
    RmgrId rmgr{};
    std::uint8_t info = 0;
    PgVersion version{};

    /// The resource manager's half of the info byte.
    std::uint8_t opcode() const { return info & 0xF0; }

    const BlockRef* find_block(std::uint8_t id) const {
        for (const BlockRef& ref : blocks) {
            if (ref.id == id) {
                return &ref;
            }
        }
        return nullptr;
    }
    /// Throws DataError if the record has no such reference.
    const BlockRef& block(std::uint8_t id) const {
        const BlockRef* ref = find_block(id);
        if (ref == nullptr) [[unlikely]] {
            throw_no_block(id);
        }
        return *ref;
    }

    std::uint32_t image_bytes() const {
        std::size_t total = 0;
        for (const BlockRef& ref : blocks) {
            total += ref.image.size();
        }
        return static_cast<std::uint32_t>(total);
    }

private:
    [[noreturn]] static void throw_no_block(std::uint8_t id);
};

/// Expands a reference's image into `out`, with zeros in the hole. Throws DataError.
void restore_image(const BlockRef& ref, Page out);

}  // namespace walkit
