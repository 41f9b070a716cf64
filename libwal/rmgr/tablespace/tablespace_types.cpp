#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes tablespace_record_types() {
    return {};
}

}  // namespace walkit
