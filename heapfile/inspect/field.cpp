#include "heapfile/inspect/field.h"

#include <algorithm>

#include "heapfile/base/text_buffer.h"
#include "heapfile/catalog/qualified_name.h"
#include "heapfile/types/stored_value.h"

namespace walkit {
namespace {

/// An index keeps a name as this.
constexpr Oid c_string_type{2275};

bool is_byte_string(Format format) {
    return format == Format::bytes || format == Format::column || format == Format::null;
}

std::string flags_text(std::uint64_t bits, std::span<const FlagName> names) {
    std::string text;
    for (const FlagName& flag : names) {
        if ((bits & flag.mask) == flag.mask) {
            text.append("|").append(flag.name);
            bits &= ~std::uint64_t{flag.mask};
        }
    }
    if (bits != 0) {
        text += fmt::format("|0x{:04X}", bits);
    }
    return text.empty() ? "none" : text.substr(1);
}

}  // namespace

std::string hexadecimal_text(Bytes bytes) {
    TextBuffer text;
    text.put("\\x");
    for (const Byte byte : bytes) {
        text.put(LowerHex{byte, 2});
    }
    return std::string(text.view());
}

std::uint64_t PageField::stored_bits(PageView page) const {
    const Byte* at = page.data() + position;
    std::uint64_t stored = 0;
    if (position + sizeof stored <= page_size) {  // One load, which beats a copy of any length.
        stored = load<std::uint64_t>(at);
        stored &= length < sizeof stored ? (std::uint64_t{1} << length * 8) - 1 : UINT64_MAX;
    } else {
        std::memcpy(&stored, at, length);
    }
    return stored & bits;
}

std::string PageField::label() const {
    if (is_column()) {
        return "column " + quote_identifier(name);
    }
    return index ? fmt::format("{} {}", name, *index) : std::string(name);
}

std::string PageField::text(PageView page, const Type* type) const {
    static constexpr std::array<const char*, 4> item_states{"unused", "normal", "redirect", "dead"};
    static constexpr std::array<const char*, 4> map_states{
        "not set", "all-visible", "all-frozen without all-visible", "all-frozen"};
    const std::uint64_t stored = stored_bits(page);
    const std::uint64_t number = stored >> std::countr_zero(bits);
    switch (format) {
        case Format::number:  // Only counts and sequence values are 8 bytes wide.
            return std::to_string(static_cast<std::int64_t>(number));
        case Format::hexadecimal:
            return fmt::format("0x{:0{}X}", number, length * 2);
        case Format::real:
            return fmt::format("{}", std::bit_cast<double>(number));
        case Format::block:
            return number == raw(BlockNumber::invalid) ? "none" : std::to_string(number);
        case Format::split_block:
            return std::to_string(std::rotl(static_cast<std::uint32_t>(number), 16));
        case Format::lsn:
            return to_string(Lsn{std::rotl(number, 32)});
        case Format::address: {
            const auto address = ItemPointer::load_from(page.data() + position);
            return fmt::format("({},{})", address.block, address.offset);
        }
        case Format::is_set:
            return stored == bits ? "set" : "not set";
        case Format::flags:
            return flags_text(stored, flag_names);
        case Format::item_state:
            return item_states.at(number);
        case Format::map_bits:
            return map_states.at(number);
        case Format::null:
            return "NULL";
        case Format::column:
            if (column_type == c_string_type && length != 0) {
                return std::string(as_text(bytes(page).first(length - 1)));
            }
            if (type != nullptr) {
                if (std::optional<std::string> value = stored_value_text(*type, bytes(page))) {
                    return std::move(*value);
                }
            }
            break;
        case Format::bytes:
            break;
    }
    return hexadecimal_text(bytes(page));
}

bool same_value(const PageField& left, PageView left_page, const PageField& right,
                PageView right_page) {
    if (left.format != right.format || left.length != right.length) {
        return false;
    }
    if (is_byte_string(left.format)) {
        return as_text(left.bytes(left_page)) == as_text(right.bytes(right_page));
    }
    const std::uint64_t left_bits = left.stored_bits(left_page);
    const std::uint64_t right_bits = right.stored_bits(right_page);
    return left.format == Format::is_set ? (left_bits == left.bits) == (right_bits == right.bits)
                                         : left_bits == right_bits;
}

void FieldList::add_flags(std::span<const FlagName> names, std::uint16_t hints, Mask mask) {
    add_bits("flags", 2, 0xFFFFU & ~hints, Format::flags).flag_names = names;
    if (hints != 0) {
        add_bits("hint flags", 2, hints, Format::flags, mask).flag_names = names;
    }
    skip(2);
}

void FieldList::add_array(std::string_view name, std::size_t count, std::size_t length,
                          Format format, Mask mask) {
    for (std::uint32_t index = 0; index < count && length <= remaining(); ++index) {
        add(name, length, format, mask).index = index;
    }
}

void FieldList::add_rest(std::string_view name, Mask mask) {
    if (remaining() != 0) {
        add(name, remaining(), Format::bytes, mask);
    }
}

}  // namespace walkit
