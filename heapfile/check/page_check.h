// What can be wrong with one page, seen on its own.
#pragma once

#include "heapfile/check/tuple_claims.h"
#include "heapfile/inspect/report.h"

namespace walkit {

/// Where a page's findings go.
struct PageFindings {
    Findings* findings;
    Fork fork;
    BlockNumber block;
    std::string_view side;  ///< Opens each message: "in A, ".

    void add(Problem problem, OffsetNumber item, std::string_view detail) const;
};

/// Checks the header, the checksum and the line pointers. Returns whether all are sound.
bool check_page_structure(PageView page, bool has_checksums, const PageFindings& out);

/// For a sound heap page.
void check_hints(PageView page, TupleClaims& claims, const PageFindings& out);

struct WrongBits {
    std::uint8_t map_bits = 0;
    bool page_flag = false;  ///< PD_ALL_VISIBLE.
    std::uint32_t finding_count = 0;
};

/// Checks PD_ALL_VISIBLE and the visibility map's bits of a heap page that is sound or new.
WrongBits check_visibility(PageView page, std::uint8_t map_bits, TupleClaims& claims,
                           const PageFindings& out);

}  // namespace walkit
