#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes clog_record_types() {
    return {};
}

}  // namespace walkit
