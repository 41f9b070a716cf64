// CRC-32C, by the processor's instruction where it has one.
#pragma once

#include "heapfile/base/bytes.h"

namespace walkit {

/// The finished CRC of `bytes`. To go on over more bytes, pass the CRC so far as `previous`.
std::uint32_t crc32c(Bytes bytes, std::uint32_t previous = 0);

/// The CRC of `first` followed by `second`. For short ones this is quicker than two calls.
std::uint32_t crc32c_joined(Bytes first, Bytes second);

/// From the slowest to the quickest. A processor that has one has all before it.
enum class CrcMethod : std::uint8_t { table, instruction, wide_vectors };

CrcMethod best_crc_method();
/// crc32c by a method up to the best, for tests.
std::uint32_t crc32c_by(CrcMethod method, Bytes bytes, std::uint32_t previous = 0);

}  // namespace walkit
