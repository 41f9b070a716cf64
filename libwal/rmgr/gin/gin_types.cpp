#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes gin_record_types() {
    return {};
}

}  // namespace walkit
