// Which line of which input a row came from, for faults that show only when all rows are there.
#pragma once

#include "heapfile/page/page.h"
#include "libwal/load/keys/piece_spool.h"

namespace walkit {

/// Ordered as the rows were read.
struct RowOrigin {
    std::uint64_t input = 0;
    std::uint64_t line = 0;

    friend auto operator<=>(RowOrigin, RowOrigin) = default;
};

class RowOrigins {
public:
    /// Rows that follow one another both on a page and in the input.
    struct Run {
        RowOrigin first;
        Oid table;
        BlockNumber block;
        std::uint32_t offset;
        std::uint32_t count;
    };

    explicit RowOrigins(SpillSpace& space) : runs_(space) {}

    /// Returns its number.
    std::uint64_t add_input(std::string name);
    /// Any thread may add at any time.
    void add(std::span<const Run> runs);

    std::optional<RowOrigin> find(Oid table, ItemPointer row) const;
    /// "orders.csv, line 7".
    std::string describe(RowOrigin origin) const;

private:
    std::vector<std::string> inputs_;
    PieceSpool runs_;
};

}  // namespace walkit
