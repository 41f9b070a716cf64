#pragma once

#include "heapfile/base/error.h"

namespace walkit {

/// A request was denied or kept failing. It is no IoError, which may be taken for a missing file.
class BucketRequestError : public Error {
public:
    using Error::Error;
};

}  // namespace walkit
