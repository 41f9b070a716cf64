#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes database_record_types() {
    return {};
}

}  // namespace walkit
