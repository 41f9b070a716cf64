#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes heap_record_types() {
    return {};
}

}  // namespace walkit
