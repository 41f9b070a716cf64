#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes btree_record_types() {
    return {};
}

}  // namespace walkit
