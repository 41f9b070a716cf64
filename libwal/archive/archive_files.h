// The files of one or more archives by the server's names, and which log they hold.
#pragma once

#include <map>

#include "libwal/archive/archive.h"
#include "libwal/archive/file_store.h"

namespace walkit {

struct StoredCopy {
    FileStore* store;
    const ArchivedFile* file;
};

using FilesByName = std::map<std::string, std::vector<StoredCopy>, std::less<>>;

/// A complete file hides partial ones. Unknown suffixes count only in an archive that uses no
/// others: elsewhere they mark files that someone has set aside.
void add_usable_files(FileStore& store, FilesByName& files);

struct ChosenLog {
    LogEra era;
    std::vector<LogEra> all_eras;  ///< Empty if there is only one.
};

/// Reads the headers of a few segments. `name` is for messages.
ChosenLog choose_log(const FilesByName& files, const WantedWal& wanted, const std::string& name);

}  // namespace walkit
