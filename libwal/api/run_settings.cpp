#include "libwal/api/run_settings.h"

#include "heapfile/base/resource_limits.h"
#include "heapfile/base/worker_pool.h"

namespace wal {

void RunSettings::warn(std::string_view text) const {
    if (on_warning) {
        on_warning(text);
    }
}

std::size_t RunSettings::threads() const {
    return walkit::affordable_threads(jobs != 0 ? jobs : walkit::available_cores());
}

std::unique_ptr<walkit::FileSystem> RunSettings::file_system() const {
    std::unique_ptr<walkit::FileSystem> fs = walkit::local_file_system();
    if (!sync) {
        fs->disable_sync();
    }
    return fs;
}

}  // namespace wal
