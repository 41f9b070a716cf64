#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes xlog_record_types() {
    return {};
}

}  // namespace walkit
