#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes brin_record_types() {
    return {};
}

}  // namespace walkit
