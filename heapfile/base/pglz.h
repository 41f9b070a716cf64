// PostgreSQL's own LZ format, used for page images and wide values.
#pragma once

#include "heapfile/base/bytes.h"

namespace walkit {

/// Fills `out` exactly, using all of `in`; otherwise throws DataError.
void pglz_decompress(Bytes in, MutableBytes out);

/// Appends to `out` the bytes that the server makes of a wide value. Returns false, with `out`
/// as it was, where the server gives up: on short input, or if less than a quarter is saved.
bool pglz_compress(Bytes in, ByteVector& out);

}  // namespace walkit
