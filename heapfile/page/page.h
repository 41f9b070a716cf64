// The slotted page: a header, line pointers growing up, items growing down, a special area.
// Views borrow 8 kB that may hold anything, so whatever follows an offset read from the page is
// checked and throws DataError.
#pragma once

#include <array>

#include "heapfile/base/bytes.h"
#include "heapfile/base/types.h"

namespace walkit {

inline constexpr std::size_t page_size = 8192;
inline constexpr std::size_t page_header_size = 24;
inline constexpr std::size_t line_pointer_size = 4;
inline constexpr std::size_t max_line_pointers = (page_size - page_header_size) / line_pointer_size;

/// Where the header's fields lie.
namespace page_field {
inline constexpr std::size_t lsn = 0;
inline constexpr std::size_t checksum = 8;
inline constexpr std::size_t flags = 10;
inline constexpr std::size_t lower = 12;
inline constexpr std::size_t upper = 14;
inline constexpr std::size_t special = 16;
inline constexpr std::size_t size_and_version = 18;
inline constexpr std::size_t prune_xid = 20;
}  // namespace page_field

enum class PageFlag : std::uint16_t { has_free_lines = 0x01, full = 0x02, all_visible = 0x04 };

enum class ItemState : std::uint8_t { unused, normal, redirect, dead };

struct LinePointer {
    /// Where a packed pointer keeps its state.
    static constexpr std::uint32_t state_bits = 3U << 15;

    std::uint16_t offset = 0;  ///< For a redirect, the OffsetNumber that it leads to.
    ItemState state = ItemState::unused;
    std::uint16_t length = 0;

    static constexpr LinePointer unpack(std::uint32_t bits) {
        return {static_cast<std::uint16_t>(bits & 0x7FFF), static_cast<ItemState>(bits >> 15 & 3),
                static_cast<std::uint16_t>(bits >> 17)};
    }
    constexpr std::uint32_t pack() const {
        return (offset & 0x7FFFU) | std::uint32_t{raw(state)} << 15 | std::uint32_t{length} << 17;
    }
    constexpr bool has_storage() const { return length != 0; }
    friend bool operator==(LinePointer, LinePointer) = default;
};

/// A tuple's address. On disk it is 6 bytes, with the block's high half first.
struct ItemPointer {
    static constexpr std::size_t stored_size = 6;

    BlockNumber block{};
    OffsetNumber offset = 0;

    static ItemPointer load_from(const Byte* at) {
        return {BlockNumber{std::rotl(load<std::uint32_t>(at), 16)}, load<OffsetNumber>(at + 4)};
    }
    void store_to(Byte* at) const {
        store(at, std::rotl(raw(block), 16));
        store(at + 4, offset);
    }
    friend bool operator==(ItemPointer, ItemPointer) = default;
    friend auto operator<=>(ItemPointer, ItemPointer) = default;
};

class PageView {
public:
    explicit PageView(const Byte* bytes) : bytes_(bytes) {}

    const Byte* data() const { return bytes_; }
    Bytes bytes() const { return {bytes_, page_size}; }

    [[gnu::always_inline]] Bytes slice(std::size_t at, std::size_t length) const {
        if (at > page_size || length > page_size - at) [[unlikely]] {
            throw_outside_page(at, length);
        }
        return {bytes_ + at, length};
    }
    template <Plain T>
    [[gnu::always_inline]] T get(std::size_t at) const {
        return load<T>(slice(at, sizeof(T)).data());
    }

    Lsn lsn() const { return Lsn{std::rotl(get<std::uint64_t>(page_field::lsn), 32)}; }
    std::uint16_t checksum() const { return get<std::uint16_t>(page_field::checksum); }
    std::uint16_t flags() const { return get<std::uint16_t>(page_field::flags); }
    bool has(PageFlag flag) const { return (flags() & raw(flag)) != 0; }
    std::size_t lower() const { return get<std::uint16_t>(page_field::lower); }
    std::size_t upper() const { return get<std::uint16_t>(page_field::upper); }
    std::size_t special() const { return get<std::uint16_t>(page_field::special); }
    Xid prune_xid() const { return get<Xid>(page_field::prune_xid); }

    /// Never initialised, by the server's test: pd_upper is 0.
    bool is_new() const { return upper() == 0; }
    /// Whether lower, upper and special are in order and inside the page.
    bool has_sound_bounds() const {
        return lower() >= page_header_size && lower() <= upper() && upper() <= special() &&
               special() <= page_size && special() % 8 == 0;
    }
    void require_sound_bounds() const {
        if (!has_sound_bounds()) [[unlikely]] {
            throw_unsound_bounds();
        }
    }

    OffsetNumber item_count() const {
        return static_cast<OffsetNumber>(
            lower() <= page_header_size ? 0 : (lower() - page_header_size) / line_pointer_size);
    }
    static constexpr std::size_t line_pointer_position(std::size_t offset) {
        return page_header_size + (offset - 1) * line_pointer_size;
    }
    [[gnu::always_inline]] LinePointer line_pointer(OffsetNumber offset) const {
        require_item(offset);
        return LinePointer::unpack(get<std::uint32_t>(line_pointer_position(offset)));
    }
    /// The bytes that a line pointer covers, whatever its state.
    Bytes item(OffsetNumber offset) const {
        const LinePointer pointer = line_pointer(offset);
        return slice(pointer.offset, pointer.length);
    }

    /// The gap between line pointers and items.
    std::size_t hole_size() const { return upper() > lower() ? upper() - lower() : 0; }
    /// What is left for an item once its line pointer is paid for.
    std::size_t free_space() const {
        return hole_size() > line_pointer_size ? hole_size() - line_pointer_size : 0;
    }

protected:
    [[gnu::always_inline]] void require_item(OffsetNumber offset) const {
        if (offset == 0 || offset > item_count()) [[unlikely]] {
            throw_no_item(offset);
        }
    }

private:
    [[noreturn]] static void throw_outside_page(std::size_t at, std::size_t length);
    [[noreturn]] void throw_unsound_bounds() const;
    [[noreturn]] void throw_no_item(OffsetNumber offset) const;

    const Byte* bytes_;
};

/// A view that can write. Like a span, it is passed by value and its constness is shallow.
class Page : public PageView {
public:
    explicit Page(Byte* bytes) : PageView(bytes) {}

    // The constructor took a pointer to mutable bytes.
    Byte* data() const { return const_cast<Byte*>(PageView::data()); }
    MutableBytes bytes() const { return {data(), page_size}; }
    [[gnu::always_inline]] MutableBytes slice(std::size_t at, std::size_t length) const {
        PageView::slice(at, length);
        return {data() + at, length};
    }
    MutableBytes item(OffsetNumber offset) const {
        const LinePointer pointer = line_pointer(offset);
        return slice(pointer.offset, pointer.length);
    }

    template <Plain T>
    [[gnu::always_inline]] void set(std::size_t at, const T& value) const {
        store(slice(at, sizeof(T)).data(), value);
    }
    void write(std::size_t at, Bytes content) const {
        copy_bytes(slice(at, content.size()).data(), content);
    }

    void set_lsn(Lsn value) const { set(page_field::lsn, std::rotl(raw(value), 32)); }
    void set_flag(PageFlag flag, bool on) const {
        set_short(page_field::flags, on ? flags() | raw(flag) : flags() & ~raw(flag));
    }
    void set_lower(std::size_t value) const { set_short(page_field::lower, value); }
    void set_upper(std::size_t value) const { set_short(page_field::upper, value); }
    void set_prune_xid(Xid xid) const { set(page_field::prune_xid, xid); }
    void set_line_pointer(OffsetNumber offset, LinePointer pointer) const {
        require_item(offset);
        set(line_pointer_position(offset), pointer.pack());
    }

    void zero() const { std::memset(data(), 0, page_size); }
    void copy_from(PageView other) const { std::memcpy(data(), other.data(), page_size); }
    /// Makes an empty page with a zeroed special area of at least that size.
    void init(std::size_t special_size = 0) const;

private:
    void set_short(std::size_t at, std::size_t value) const {
        set(at, static_cast<std::uint16_t>(value));
    }
};

/// Owns a page's bytes.
struct alignas(64) PageBuffer {
    std::array<Byte, page_size> bytes{};

    Page page() { return Page(bytes.data()); }
    PageView page() const { return PageView(bytes.data()); }
};

}  // namespace walkit
