// A named piece of a page. Comparing, masking and showing pages all work on these.
#pragma once

#include <string>
#include <vector>

#include "heapfile/base/json_writer.h"
#include "heapfile/inspect/mask.h"
#include "heapfile/page/page.h"

namespace walkit {

struct Type;

enum class Format : std::uint8_t {
    number,
    hexadecimal,
    real,
    block,
    split_block,  ///< Stored with its high half first, as in an address.
    lsn,          ///< Stored with its high half first.
    address,
    is_set,  ///< Whether all the field's bits are.
    flags,
    item_state,
    map_bits,
    bytes,
    column,
    null,
};

struct PageField {
    std::string_view name;
    std::uint16_t position = 0;  ///< On the page, which holds all of the field.
    std::uint16_t length = 0;
    Format format = Format::number;
    Mask mask = Mask::none;
    std::uint64_t bits = UINT64_MAX;     ///< Which bits count, in a field of up to 8 bytes.
    std::optional<std::uint32_t> index;  ///< For an element of an array.
    Oid column_type{};
    std::span<const FlagName> flag_names;

    Bytes bytes(PageView page) const { return {page.data() + position, length}; }
    /// For a field of up to 8 bytes: its bits, where they stand.
    std::uint64_t stored_bits(PageView page) const;
    bool is_column() const { return format == Format::column || format == Format::null; }
    /// "xmin", "heap block 7" or "column price".
    std::string label() const;
    /// In full, however long. A column prints in hexadecimal unless its `type` can print it.
    std::string text(PageView page, const Type* type = nullptr) const;
};

/// "\x0a1b".
std::string hexadecimal_text(Bytes bytes);

bool same_value(const PageField& left, PageView left_page, const PageField& right,
                PageView right_page);

/// Lists the fields of one part of a page, front to back. Whatever does not fit that part is
/// left out, so describing damaged bytes never fails.
class FieldList {
public:
    explicit FieldList(std::vector<PageField>& fields) : fields_(&fields) {}

    void start(std::size_t position, std::size_t end) {
        position_ = position;
        end_ = end;
    }
    std::size_t position() const { return position_; }
    std::size_t remaining() const { return end_ - position_; }

    /// Adds a field and moves past it. The result may be adjusted until the next is added.
    PageField& add(std::string_view name, std::size_t length, Format format = Format::number,
                   Mask mask = Mask::none) {
        if (length > remaining()) {
            return discarded_;
        }
        PageField& field = fields_->emplace_back();
        field.name = name;
        field.position = static_cast<std::uint16_t>(position_);
        field.length = static_cast<std::uint16_t>(length);
        field.format = format;
        field.mask = mask;
        position_ += length;
        return field;
    }

    /// Adds some bits of the next `length` bytes and stays; `skip` follows the last of them.
    PageField& add_bits(std::string_view name, std::size_t length, std::uint64_t bits,
                        Format format = Format::number, Mask mask = Mask::none) {
        const std::size_t position = position_;
        PageField& field = add(name, length, format, mask);
        field.bits = bits;
        position_ = position;
        return field;
    }
    void skip(std::size_t length) { position_ += length <= remaining() ? length : 0; }

    /// A 16-bit word of flags, with the `hints` among them as a masked field of their own.
    void add_flags(std::span<const FlagName> names, std::uint16_t hints = 0,
                   Mask mask = Mask::none);
    void add_array(std::string_view name, std::size_t count, std::size_t length, Format format,
                   Mask mask = Mask::none);
    /// All that is left, if anything is.
    void add_rest(std::string_view name, Mask mask = Mask::none);

private:
    std::vector<PageField>* fields_;
    PageField discarded_;
    std::size_t position_ = 0;
    std::size_t end_ = 0;
};

}  // namespace walkit
