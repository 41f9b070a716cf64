#include "tools/pagediff/operand.h"

#include "heapfile/base/text_buffer.h"
#include "heapfile/io/console.h"
#include "heapfile/io/files.h"
#include "heapfile/source/find_backups.h"
#include "tools/common/messages.h"
#include "tools/common/source_options.h"
#include "tools/common/wal_options.h"
#include "tools/pagediff/reporting.h"

namespace walkit {
namespace {

bool may_be_backup(FileSystem& fs, const std::string& path) {
    if (!is_directory(fs, path)) {
        return base_name(path).find(".tar") != std::string_view::npos || path.ends_with(".tgz");
    }
    return fs.exists(join_path(path, "global/pg_control")) ? !is_plain_data_directory(fs, path)
                                                           : !fs.exists(join_path(path, "global"));
}

}  // namespace

ReadOperand::ReadOperand(const CommandLine& line, FileSystem& outer, std::string typed)
    : outer_(&outer), path_(std::move(typed)), wal_(read_wal_location(line)) {
    if (!may_be_backup(outer, path_)) {
        return;
    }
    RecoveryOptions options{.data_directory = path_, .wal = wal_, .jobs = line.jobs()};
    options.warn = [](const std::string& text) { tell("pagediff", "warning: " + text); };
    try {
        source_ = open_and_name_source(line, outer, backup_choice_from(line), options);
    } catch (const NoBackupError&) {
        return;
    }
    path_ = options.data_directory;
    wal_ = options.wal;
    if (!line.has("relation")) {
        fs().will_open({&path_, 1});
    }
}

void refuse_backup_options(const CommandLine& line) {
    refuse_options(line, {backup_option.name, stanza_option.name},
                   "paths that are not repositories or folders of backups");
}

}  // namespace walkit
