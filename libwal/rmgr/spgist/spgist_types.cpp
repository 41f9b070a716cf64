#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes spgist_record_types() {
    return {};
}

}  // namespace walkit
