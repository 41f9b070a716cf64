#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes logical_message_record_types() {
    return {};
}

}  // namespace walkit
