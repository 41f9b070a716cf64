#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes storage_record_types() {
    return {};
}

}  // namespace walkit
