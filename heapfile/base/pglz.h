// PostgreSQL's own LZ format, used for page images and wide values.
#pragma once

#include "heapfile/base/bytes.h"

namespace walkit {

/// Fills `out` exactly, using all of `in`; otherwise throws DataError.
void pglz_decompress(Bytes in, MutableBytes out);

}  // namespace walkit
