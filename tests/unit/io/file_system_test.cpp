#include "heapfile/base/error.h"
#include "tests/unit/scratch_folder.h"

namespace walkit {

TEST_CASE("A missing directory lists as empty, but an empty path is refused") {
    const ScratchFolder scratch;
    CHECK(scratch.fs->list(join_path(scratch.directory, "missing")).empty());
    CHECK_THROWS_AS(scratch.fs->list(""), IoError);
}

}  // namespace walkit
