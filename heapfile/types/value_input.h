// Turns the text of a value into the bytes that the server stores, and accepts what it accepts.
#pragma once

#include "heapfile/types/builtin_types.h"
#include "heapfile/types/column_type.h"

namespace walkit {

/// For one column on one thread. It borrows the rules.
class ValueParser {
public:
    ValueParser(ColumnType type, const InputRules& rules)
        : type_{find_builtin_type(oid_of(type.kind), rules.version), type.modifier},
          rules_(&rules) {}

    /// The value without any length header. It lasts as long as `text`, or until the next call.
    /// `text` is valid in the database's encoding. Throws DataError with the cause alone.
    Bytes parse(std::string_view text) {
        return type_.type->input(text, type_.modifier, *rules_, buffer_);
    }

private:
    DeclaredType type_;
    const InputRules* rules_;
    ByteVector buffer_;
};

}  // namespace walkit
