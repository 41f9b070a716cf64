#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes heap2_record_types() {
    return {};
}

}  // namespace walkit
