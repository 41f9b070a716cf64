// An empty folder that goes with the test, on a file system that does not sync.
#pragma once

#include <cstdlib>

#include "heapfile/io/files.h"
#include "tests/unit/catch.h"

struct ScratchFolder {
    ScratchFolder() {
        fs->disable_sync();
        REQUIRE(mkdtemp(directory.data()) != nullptr);
    }
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder() { walkit::remove_tree(*fs, directory); }

    std::unique_ptr<walkit::FileSystem> fs = walkit::local_file_system();
    std::string directory = "/tmp/walkit-test-XXXXXX";
};
