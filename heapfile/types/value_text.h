// Turns stored values into the text that the server would show. Times with a zone show in UTC.
#pragma once

#include "heapfile/base/bytes.h"
#include "heapfile/types/column_type.h"

namespace walkit {

/// `payload` is the value without any length header. Throws DataError if it cannot be one.
std::string value_text(TypeKind kind, Bytes payload);

/// `stored` is a column's bytes in a tuple, length header included. A compressed value is
/// expanded; one in a TOAST table is only described. Nothing if the type is unknown or the bytes
/// are damaged. Text comes as it is, so pass it through printable().
std::optional<std::string> stored_value_text(Oid type, Bytes stored);

}  // namespace walkit
