// Catches row changes in the engine's lanes, where each page is at hand just after a record has
// changed it and so holds both the old and the new version, and joins them in log order.
#pragma once

#include <unordered_set>
#include <variant>

#include "libwal/redo/engine.h"
#include "libwal/rmgr/cluster_state.h"
#include "libwal/rmgr/heap/row_effects.h"
#include "libwal/rows/changes/change_queue.h"
#include "libwal/rows/changes/change_toast.h"
#include "libwal/rows/changes/table_versions.h"

namespace walkit {

class ChangeCapture final : private ReplayScope, private ReplayObserver {
public:
    /// Called on the engine's thread.
    struct Hooks {
        /// For each record that ends a transaction. It commits or discards the queue's changes.
        std::function<void(const Record&)> end_transaction;
        /// Returning false ends the run.
        std::function<bool(const Record& last)> after_window;
    };

    /// With `uses_stored_pages`, a page that has no image in the WAL is read from the directory.
    ChangeCapture(const DataDirectory& stored, const Checkpoint& start, bool uses_stored_pages,
                  std::uint64_t memory, WorkerPool& pool, ChangeQueue& queue, ChangeToast& toast,
                  Hooks hooks);

    /// Says which files hold wanted rows. Call it before the first run, and when the names change.
    void choose_files(const NameHistory& names, const TableSelection& selection);
    /// Keeps only the rows that these (sub)transactions wrote.
    void choose_writers(std::unordered_set<Xid> writers) { writers_ = std::move(writers); }
    /// From now on keeps only TOAST values, and notes what becomes of the chosen writers' rows.
    void stop_keeping_rows() { keeps_rows_ = false; }

    ReplayEnd run(const Log& log, ScanRange range);

    /// Whether a row with a value in a TOAST table has been kept.
    bool has_met_toast() const { return has_met_toast_; }
    /// Whether another transaction may have updated or deleted a row that `writer` left in the
    /// file.
    bool may_be_overwritten(const Locator& file, Xid writer) const {
        return !writers_ || overwritten_.contains({file, writer});
    }

private:
    enum class FileUse : std::uint8_t { none, rows, toast };

    /// A lane's tuples of one window, in log order. A tuple that was not found has size 0.
    struct alignas(64) Catch {
        struct Item {
            const Record* record;
            BlockNumber block;
            std::uint32_t offset;
            std::uint32_t size;
        };
        std::vector<Item> items;
        ByteVector bytes;
        std::size_t taken = 0;
    };

    FileUse use_of(const Locator& file) const;
    Choice choose(const Record& record) const override;
    bool sifts_effects() const override { return true; }
    bool keeps(PageEffect& effect) const override;
    void watch(std::size_t lane, const PageEffect& effect, PageView page);

    void inspect(const Record& /*record*/) override {}
    void before_window(const Record& /*last*/) override {}
    void after_barrier(const Record& /*record*/) override {}
    void after_records(std::span<const Record> records) override;
    bool after_window(const Record& last, std::size_t record_count) override;

    Bytes take(const Record& record, const BlockRef& ref);
    Bytes rebuild_from_record(const Record& record, std::size_t index);
    void join(const Record& record, const RowEffects& effects);
    void keep(const Record& record, const RowEffects& effects, FileUse use, Bytes old_tuple,
              Bytes new_tuple);
    void keep_trace_of_move(const Record& record, const RowEffects& effects);
    void note_storage(const Record& record);

    WorkerPool* pool_;
    ChangeQueue* queue_;
    ChangeToast* toast_;
    Hooks hooks_;
    ClusterOverlay overlay_;
    DataDirectory directory_;
    PageStore store_;
    ClusterState cluster_;
    std::vector<Catch> catches_;

    const NameHistory* names_ = nullptr;
    const TableSelection* selection_ = nullptr;
    std::unordered_map<Locator, FileUse, LocatorHash> uses_;
    std::optional<std::unordered_set<Xid>> writers_;
    bool keeps_rows_ = true;
    bool has_met_toast_ = false;
    std::set<std::pair<Locator, Xid>> overwritten_;
    /// The files that were created in the WAL, by whom. That one's TRUNCATE cuts the file itself.
    std::unordered_map<Locator, Xid, LocatorHash> creators_;
    /// The open (sub)transactions that have moved a row out of its partition.
    OpenTransactions<std::monostate> movers_;
    std::vector<LoggedTuple> logged_;
    ByteVector rebuilt_;
};

}  // namespace walkit
