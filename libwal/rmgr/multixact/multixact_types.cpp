#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes multixact_record_types() {
    return {};
}

}  // namespace walkit
