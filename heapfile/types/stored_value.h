// Values as they lie side by side in a tuple, an array or a range. All throw DataError.
#pragma once

#include "heapfile/base/cursor.h"
#include "heapfile/types/type.h"

namespace walkit {

/// Skips padding and takes one value, a varlena with its header. `bias` is the distance of the
/// cursor's first byte from the place that alignment counts from.
Bytes take_stored_value(Cursor& in, TypeLayout layout, std::size_t bias = 0);

/// The payload of a stored value that is not in a TOAST table. It lies in `stored`, or in
/// `expanded` if the value is compressed.
Bytes inline_payload(Bytes stored, TypeLayout layout, ByteVector& expanded);

/// The payloads of the elements in an array's payload, in the order of storage; nothing for a
/// null. Also reads int2vector, oidvector and attmissingval.
std::vector<std::optional<Bytes>> array_elements(Bytes payload, TypeLayout element);

/// The text of a column's bytes in a tuple, for reports. A value in a TOAST table is only
/// described. Nothing if the type has no output or the bytes are damaged. Text comes as it is, so
/// pass it through printable().
std::optional<std::string> stored_value_text(const Type& type, Bytes stored);

}  // namespace walkit
