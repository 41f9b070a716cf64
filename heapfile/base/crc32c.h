// CRC-32C, by ISA-L except for short inputs.
#pragma once

#include "heapfile/base/bytes.h"

namespace walkit {

/// The finished CRC of `bytes`. To go on over more bytes, pass the CRC so far as `previous`.
std::uint32_t crc32c(Bytes bytes, std::uint32_t previous = 0);

/// The CRC of `body` followed by `head`, as in a WAL record. This is quicker than two calls.
std::uint32_t crc32c_joined(Bytes body, std::span<const Byte, 20> head);

}  // namespace walkit
