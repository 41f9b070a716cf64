// Fills planned pages with their rows, and encodes the records whose redo builds the same bytes.
#pragma once

#include "libwal/load/load.h"
#include "libwal/load/write/page_planner.h"
#include "libwal/load/write/staged_fork.h"
#include "libwal/log/record_builder.h"

namespace walkit {

/// How one relation's rows are written.
struct WritingRules {
    PgVersion version{};
    Xid xid{};
    RowLogging logging{};
    bool hints_logged = false;
    bool for_logical_decoding = false;
    bool is_toast = false;
};

/// What is left to do for a page once its records have their places in the log.
struct BuiltPage {
    std::optional<std::size_t> last_record;  ///< Whose end is the page's LSN.
    std::optional<std::uint8_t> map_bits;    ///< If they change.
    std::optional<std::size_t> map_record;   ///< Whose end is the map page's LSN.
    /// The first and last categories that redo notes in the free space map, if any.
    std::optional<std::uint8_t> first_free_space;
    std::uint8_t last_free_space = 0;
};

struct BuiltPages {
    std::vector<PageBuffer> buffers;  ///< Only grows; the first pages.size() are in use.
    std::vector<BuiltPage> pages;
};

/// For one thread.
class PageBuilder {
public:
    /// `records` is left alone if rows are not logged.
    PageBuilder(const WritingRules& rules, StagedFork& heap, StagedFork& visibility_map,
                NewBatch& records)
        : rules_(rules), heap_(heap), visibility_map_(visibility_map), records_(records) {}

    void build(const PagePlan& plan, BuiltPages& out);

private:
    using Rows = std::span<const RowBlock::Row>;

    void begin_page();
    void fill_in_batches();
    void fill_row_by_row();
    /// Adds the rows, with one record.
    void insert(Rows rows, std::uint8_t flags);
    void place_tuples(Rows rows);
    void log_insertion(Rows rows, std::uint8_t flags, bool was_empty);
    void set_all_frozen();
    void note_free_space(std::size_t bytes);
    bool sets_map() const { return rules_.version >= PgVersion::v14; }
    NewBlock map_reference(std::uint8_t id) const;

    const WritingRules& rules_;
    StagedFork& heap_;
    StagedFork& visibility_map_;
    NewBatch& records_;
    ByteVector main_data_;
    std::vector<OffsetNumber> offsets_;

    // The page at hand.
    const PagePlan::PlannedPage* planned_ = nullptr;
    BlockNumber block_{};
    Page page_{nullptr};
    BuiltPage built_;
    bool needs_image_ = false;
};

}  // namespace walkit
