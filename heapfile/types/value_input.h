// Turns the text of a value into the bytes that the server stores, and accepts what it accepts.
#pragma once

#include <array>

#include "heapfile/base/bytes.h"
#include "heapfile/types/column_type.h"
#include "heapfile/types/input_rules.h"

namespace walkit {

/// For one column on one thread. It borrows the rules.
class ValueParser {
public:
    ValueParser(ColumnType type, const InputRules& rules)
        : type_(type),
          rules_(&rules),
          character_limit_(type.character_limit().value_or(SIZE_MAX)) {}

    /// The value without any length header. It lasts as long as `text`, or until the next call.
    /// `text` is valid in the database's encoding. Throws DataError with the cause alone.
    Bytes parse(std::string_view text);

private:
    template <Plain T>
    Bytes keep(T value) {
        store(fixed_.data(), value);
        return {fixed_.data(), sizeof value};
    }
    Bytes fit_characters(std::string_view text);

    ColumnType type_;
    const InputRules* rules_;
    std::size_t character_limit_;
    std::array<Byte, 16> fixed_{};
    ByteVector variable_;
};

}  // namespace walkit
