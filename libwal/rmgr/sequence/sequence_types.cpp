#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes sequence_record_types() {
    return {};
}

}  // namespace walkit
