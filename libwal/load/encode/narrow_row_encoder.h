// The fast way from fields to a tuple, in one pass. It takes the usual row, which is valid and too
// narrow for TOAST, and leaves every other to RowEncoder.
#pragma once

#include "libwal/load/encode/row_block.h"
#include "libwal/load/input/row_splitter.h"
#include "libwal/load/target/target_table.h"

namespace walkit {

class NarrowRowEncoder {
public:
    NarrowRowEncoder(const TargetTable& table, std::span<const std::size_t> field_columns,
                     const InputRules& rules, bool frozen);

    /// False if it added nothing. The fields lie in a Chunk, so bytes past their ends can be read.
    bool try_encode(std::span<const Field> fields, std::size_t input_size, RowBlock& out);

private:
    /// What the usual value of a column needs in place of its parser.
    enum class Shortcut : std::uint8_t { none, digits, short_text };

    struct Slot {
        DeclaredType declared;
        Attribute attribute;
        Shortcut shortcut = Shortcut::none;
        bool not_null = false;
        std::size_t field = SIZE_MAX;  ///< If the input has the column.
        std::size_t longest = 0;       ///< The most bytes of text that the shortcut takes.
        ByteVector buffer;             ///< Its own, so that it seldom changes in size.
    };

    /// Writes the value and returns its end, or returns `gave_up`.
    std::size_t write_parsed(Slot& slot, Field field, Byte* columns, std::size_t at) const;
    bool write_null_bitmap(std::span<const Field> fields, Byte* bitmap) const;

    static constexpr std::size_t gave_up = toast_threshold + 1;

    std::vector<Slot> slots_;
    const InputRules& rules_;
    bool frozen_;
};

}  // namespace walkit
