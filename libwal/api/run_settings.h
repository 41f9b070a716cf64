// The settings that a replay and a load have in common.
#pragma once

#include <functional>

#include "heapfile/io/file_system.h"

namespace wal {

struct RunSettings {
    std::size_t jobs = 0;
    bool sync = true;
    std::function<void(std::string_view)> on_warning;

    void warn(std::string_view text) const;

    std::size_t threads() const;
    std::unique_ptr<walkit::FileSystem> file_system() const;
};

}  // namespace wal
