#include "tools/common/wal_options.h"

#include <mutex>
#include <set>

#include "heapfile/base/error.h"
#include "heapfile/base/text_buffer.h"
#include "heapfile/io/console.h"
#include "tools/common/messages.h"

namespace walkit {

WalLocation read_wal_location(const CommandLine& line) {
    line.require_at_most_one({"path", restore_command_option.name});
    if (line.values(restore_command_option.name).size() > 1) {
        throw UsageError("--restore-command can be given only once; join commands with ||");
    }
    return {line.values("path"), line.value(restore_command_option.name),
            once_each([program = line.program()](const std::string& text) {
                tell(program, "warning: " + text);
            })};
}

decltype(WalLocation::warn) once_each(decltype(WalLocation::warn) warn) {
    struct Said {
        std::mutex mutex;
        std::set<std::string> texts;
    };
    return [pass_on = std::move(warn), said = std::make_shared<Said>()](const std::string& text) {
        // The command's own words may name a scratch file, which differs each time.
        const std::lock_guard lock(said->mutex);
        if (said->texts.insert(text.substr(0, text.find('('))).second) {
            pass_on(text);
        }
    };
}

}  // namespace walkit
