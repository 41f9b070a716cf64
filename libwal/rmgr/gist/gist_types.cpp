#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes gist_record_types() {
    return {};
}

}  // namespace walkit
