#include "tools/common/source_options.h"

#include "heapfile/base/text_buffer.h"
#include "heapfile/io/console.h"
#include "tools/common/messages.h"

namespace walkit {

BackupChoice backup_choice_from(const CommandLine& line) {
    return {line.value(backup_option.name), line.value(stanza_option.name)};
}

std::string describe_backup(const BackupInfo& backup) {
    return fmt::format(R"(backup {} ({}) at "{}")", backup.name, backup.kind, backup.path);
}

OpenedSource open_and_name_source(const CommandLine& line, FileSystem& fs,
                                  const BackupChoice& choice, RecoveryOptions& options) {
    OpenedSource source = open_source(fs, choice, options);
    if (source.was_chosen()) {
        tell(line.program(), "reading " + describe_backup(*source.backup()));
    }
    return source;
}

}  // namespace walkit
