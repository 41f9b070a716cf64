#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes standby_record_types() {
    return {};
}

}  // namespace walkit
