// CRC-32C, by the processor's instruction where it has one.
#pragma once

#include "heapfile/base/bytes.h"

namespace walkit {

/// The finished CRC of `bytes`. To go on over more bytes, pass the CRC so far as `previous`.
std::uint32_t crc32c(Bytes bytes, std::uint32_t previous = 0);

/// The same by table look-up: what runs where there is no instruction.
std::uint32_t crc32c_portable(Bytes bytes, std::uint32_t previous = 0);

}  // namespace walkit
