// WAL that is sound, but of a release or a build that walkit does not read.
#pragma once

#include "heapfile/base/error.h"
#include "heapfile/base/version.h"

namespace walkit {

class OtherReleaseError : public Error {
public:
    using Error::Error;
};

/// The number rises with each change of the format, and has done so from D05x.
constexpr bool is_magic_of_other_release(std::uint16_t magic) {
    return (magic >= 0xD050 && magic < releases.front().wal_magic) ||
           (magic > releases.back().wal_magic && magic < 0xD200);
}

}  // namespace walkit
