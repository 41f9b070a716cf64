#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes hash_record_types() {
    return {};
}

}  // namespace walkit
