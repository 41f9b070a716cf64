// Ends a load at Ctrl-C, while that still leaves the cluster as it was.
#pragma once

#include "heapfile/base/error.h"
#include "heapfile/base/interrupt.h"

namespace walkit {

inline void stop_if_interrupted() {
    if (interrupted()) {
        throw Error("interrupted; nothing was loaded, so run the same command again");
    }
}

}  // namespace walkit
