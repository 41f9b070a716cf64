// Decides whether a cluster's page should give way to the one that was rebuilt for its place.
#pragma once

#include "heapfile/page/page.h"

namespace walkit {

struct PageChoice {
    enum class Action : std::uint8_t {
        keep,
        replace,
        /// They differ, and nothing in them says which is right.
        doubt,
        /// The cluster's page is wrong or may be, and the rebuilt one will not do.
        give_up,
    };

    Action action = Action::keep;
    std::string_view cause;
};

struct PageRivals {
    Fork fork = Fork::main;
    BlockNumber block{};
    PageView own;  ///< Zeros where the file has ended.
    bool is_lost = false;
    bool own_has_checksums = false;
    PageView rebuilt;
    bool rebuilt_has_checksums = false;
    /// The WAL shows that the fork was cut before this block.
    bool was_cut_off = false;
    /// Where the WAL that went into the rebuilt page ends.
    Lsn end{};
};

PageChoice choose_page(const PageRivals& rivals);

/// The same for a block of a file that is not a relation's. `own` is short where the file ends.
/// In the logs of transactions and multixacts, an entry that is set never goes back to zero.
PageChoice choose_status_block(Bytes own, Bytes rebuilt);

}  // namespace walkit
