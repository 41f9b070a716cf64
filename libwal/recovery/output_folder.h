// The folder that a rebuilt relation goes to. Files are made in a draft folder inside it and moved
// out when whole, so that a killed run leaves nothing that looks like a result.
#pragma once

#include "heapfile/cluster/data_directory.h"
#include "heapfile/io/process_lock.h"

namespace walkit {

class OutputFolder {
public:
    /// Writes nothing. Throws unless `path` lies outside `source` and is new, empty, or holds only
    /// the draft of an earlier run.
    OutputFolder(const DataDirectory& source, std::string path);

    /// Starts the draft, and returns its path.
    std::string open();
    /// Moves everything out of the draft.
    void deliver();
    /// Removes what `open` and later writes have made.
    void abandon();

private:
    void require_unused() const;
    std::string draft() const;

    FileSystem* fs_;
    std::string path_;
    bool was_there_;
    std::optional<ProcessLock> lock_;
};

}  // namespace walkit
