#include "tools/common/wal_options.h"

#include "heapfile/base/error.h"

namespace walkit {

WalLocation read_wal_location(const CommandLine& line) {
    line.require_at_most_one({"path", restore_command_option.name});
    if (line.values(restore_command_option.name).size() > 1) {
        throw UsageError("--restore-command can be given only once; join commands with ||");
    }
    return {line.values("path"), line.value(restore_command_option.name)};
}

}  // namespace walkit
