#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes generic_record_types() {
    return {};
}

}  // namespace walkit
