// pg_logical/replorigin_checkpoint: how far the changes of each replication origin were applied.
#pragma once

#include "heapfile/cluster/data_directory.h"

namespace walkit {

class ReplicationOrigins {
public:
    /// Reads the file, if there is one. Throws DataError if it is damaged.
    explicit ReplicationOrigins(const DataDirectory& directory);

    void advance(std::uint16_t origin, Lsn remote, bool may_go_back = false);
    void drop(std::uint16_t origin);

    bool needs_flush() const { return has_changed_; }
    void flush();

private:
    struct Progress {
        std::uint16_t origin = 0;  ///< 0 marks a free place, which the next new origin takes.
        Lsn remote{};
    };

    FileSystem* fs_;
    std::string path_;
    std::vector<Progress> progress_;
    bool has_changed_ = false;
};

}  // namespace walkit
