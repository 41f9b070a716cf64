#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes commit_ts_record_types() {
    return {};
}

}  // namespace walkit
