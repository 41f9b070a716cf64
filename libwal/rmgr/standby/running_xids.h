// What a RUNNING_XACTS record says about the age of the open transactions.
#pragma once

#include "libwal/log/record.h"

namespace walkit {

struct RunningXids {
    Xid oldest;  ///< Equal to `next` if none is open.
    Xid next;    ///< No transaction from this one on has written anything yet.
};

/// Nothing for other records.
std::optional<RunningXids> running_xids(const Record& record);

}  // namespace walkit
