#include "heapfile/check/lost_pages.h"

#include "heapfile/heap/free_space_map.h"
#include "heapfile/heap/visibility_map.h"
#include "heapfile/page/checksum.h"

namespace walkit {
namespace {

/// Looks at the map page that covers the first block after the table.
bool has_visibility_bits_from(FileSystem& fs, const CheckedRelation& table, BlockNumber end) {
    PageBuffer map;
    table.fork(Fork::visibility).read(fs, visibility_map_block(end), map.page());
    for (std::uint32_t slot = raw(end) % heap_blocks_per_visibility_page;
         slot < heap_blocks_per_visibility_page; ++slot) {
        if (visibility_bits(map.page(), BlockNumber{slot}) != 0) {
            return true;
        }
    }
    return false;
}

/// Whether the free space map has a category from 1 to `highest` for a block after the table. It
/// looks at the map page that covers the first of them.
bool has_free_space_from(const DataDirectory& cluster, const CheckedRelation& table,
                         BlockNumber end, std::uint8_t highest) {
    const FreeSpaceSlot first = free_space_slot(end);
    PageBuffer map;
    table.fork(Fork::free_space).read(cluster.fs(), first.block, map.page());
    if (map.page().is_new() ||
        find_page_fault(map.page(), first.block, cluster.control().has_checksums)) {
        return false;
    }
    for (std::uint32_t slot = first.slot; slot < free_space_slots; ++slot) {
        if (const std::uint8_t category = free_space_in_slot(map.page(), slot);
            category != 0 && category <= highest) {
            return true;
        }
    }
    return false;
}

bool counts_more_pages(const CheckedRelation& table, TableMarks marks) {
    // Recovery empties an unlogged table and leaves its statistics.
    return !table.stored->is_unlogged() && marks.pages > std::int64_t{table.subject.block_count};
}

void find_lost_end(const CheckSetting& setting, CheckedRelation& table, TableMarks marks,
                   const IndexEvidence& evidence) {
    // A healthy standby or crashed cluster can lack empty pages that its free space map lists.
    constexpr std::uint8_t empty_page = free_space_category(page_size);
    const DataDirectory& cluster = *setting.cluster;
    const BlockNumber end{table.subject.block_count};
    std::string reason;
    if (evidence.has_entries_past_end) {
        reason = "an index has entries for later ones";
    } else if (evidence.is_complete) {
        return;
    } else if (counts_more_pages(table, marks) &&
               (has_visibility_bits_from(cluster.fs(), table, end) ||
                has_free_space_from(cluster, table, end, empty_page))) {
        reason = fmt::format("pg_class counts {}, and its maps list later ones", marks.pages);
    } else if (has_free_space_from(cluster, table, end, empty_page - 1)) {
        reason = "its free space map lists later ones that held rows";
    } else if (!counts_more_pages(table, marks)) {
        // The tables that initdb makes without an index hold no user's data.
        table.has_unproved_end = table.relation->row.oid >= first_user_oid;
        return;
    } else {
        // Statistics may be imported, or be left over from a VACUUM that was cut short.
        table.unchecked.push_back(
            fmt::format("whether it has lost its end: it has {}, and pg_class counts {}",
                        counted(raw(end), "page"), marks.pages));
        return;
    }
    table.is_cut_off = true;
    table.add_fork_finding({.problem = Problem::lost_page,
                            .detail = fmt::format("the table is cut off: it has {}, but {}",
                                                  counted(raw(end), "block"), reason)});
}

}  // namespace

bool was_longer(const CheckSetting& setting, const CheckedRelation& table, TableMarks marks) {
    return counts_more_pages(table, marks) ||
           has_visibility_bits_from(setting.cluster->fs(), table,
                                    BlockNumber{table.subject.block_count});
}

void find_lost_pages(const CheckSetting& setting, CheckedRelation& table, TableMarks marks,
                     const IndexEvidence& evidence) {
    std::optional<Finding> run;
    std::uint32_t unexplained = 0;
    // Tables grow by many pages at once, so zeros at the end are common.
    BlockNumber trailing_from{table.subject.block_count};
    while (raw(trailing_from) != 0 &&
           table.zero_pages.contains(BlockNumber{raw(trailing_from) - 1})) {
        trailing_from = BlockNumber{raw(trailing_from) - 1};
    }
    for (const auto& [block, map_bits] : table.zero_pages) {
        const bool is_entered = evidence.entered_blocks.contains(block);
        if (!is_entered && map_bits == 0) {
            unexplained += block < trailing_from ? 1 : 0;
        } else if (run && *run->last_block + 1 == block) {
            run->last_block = block;
        } else {
            if (run) {
                table.subject.findings.add(std::move(*run));
            }
            run = Finding{.problem = Problem::lost_page,
                          .block = block,
                          .detail = is_entered
                                        ? "all zeros, but an index has entries for rows there"
                                        : "all zeros, but the visibility map says that it was used",
                          .last_block = block};
        }
    }
    if (run) {
        table.subject.findings.add(std::move(*run));
    }
    // An index names only its first few thousand blocks, so with this many there may be more.
    if (evidence.entered_blocks.size() > 1000) {
        table.harm.whole_forks.at(raw(Fork::main)) = true;
    }
    if (unexplained != 0 && !evidence.is_complete) {
        table.unchecked.push_back(
            fmt::format("whether {} of zeros once held rows: no B-tree is there to tell",
                        counted(unexplained, "page")));
    }
    table.zero_pages.clear();
    if (!table.is_cut_off) {
        find_lost_end(setting, table, marks, evidence);
    }
}

}  // namespace walkit
