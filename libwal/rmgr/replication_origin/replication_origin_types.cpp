#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes replication_origin_record_types() {
    return {};
}

}  // namespace walkit
