#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes transaction_record_types() {
    return {};
}

}  // namespace walkit
