#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes relmap_record_types() {
    return {};
}

}  // namespace walkit
