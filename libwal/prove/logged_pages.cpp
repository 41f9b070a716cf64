#include "libwal/prove/logged_pages.h"

#include <algorithm>

#include "libwal/log/scan.h"
#include "libwal/recovery/route.h"
#include "libwal/redo/gate.h"
#include "libwal/redo/planned_batch.h"
#include "libwal/rmgr/database/database_records.h"
#include "libwal/rmgr/storage/storage_records.h"

namespace walkit {
namespace {

class LoggedPages {
public:
    LoggedPages(const std::set<PageId>& wanted, bool hints_logged)
        : wanted_(wanted), hints_logged_(hints_logged) {}

    void apply(const Record& record) {
        if (record.rmgr == RmgrId::storage || record.rmgr == RmgrId::database) {
            forget_replaced(record);
        }
        if (std::ranges::none_of(record.blocks, [&](const BlockRef& ref) {
                return wanted_.contains(ref.page_id());
            })) {
            return;
        }
        plan_.clear();
        plan_record(RecordTypeIndex::of(record.version), record, plan_);
        for (const PageEffect& effect : plan_.lane(0)) {
            const PageId id = page_of(effect);
            if (wanted_.contains(id) && (replaces_page(effect) || pages_.contains(id)) &&
                pass_gate(effect, pages_[id].page(), hints_logged_) == Outcome::missing) {
                pages_.erase(id);
            }
        }
    }

    std::map<PageId, PageBuffer> take() { return std::move(pages_); }

private:
    /// A file that is cut or made anew gets other content, of which no record need speak.
    void forget_replaced(const Record& record) {
        if (record.rmgr == RmgrId::database) {
            if (database_change(record) == DatabaseChange::copy) {
                const auto copy = DatabaseCopy::decode(record);
                std::erase_if(pages_, [&](const auto& page) {
                    return page.first.locator.database == copy.database;
                });
            }
        } else if (record.opcode() == storage_opcode::create) {
            const auto made = StorageCreate::decode(record);
            forget_from({made.locator, made.fork, BlockNumber{0}});
        } else if (const auto cut = StorageTruncate::decode(record);
                   (cut.forks & StorageTruncate::main_fork) != 0) {
            forget_from({cut.locator, Fork::main, BlockNumber{cut.blocks}});
        }
    }

    void forget_from(const PageId& first) {
        pages_.erase(pages_.lower_bound(first),
                     pages_.upper_bound({first.locator, first.fork, BlockNumber::invalid}));
    }

    const std::set<PageId>& wanted_;
    bool hints_logged_;
    Plan plan_;
    std::map<PageId, PageBuffer> pages_;
};

/// The start of the run of segments that ends with the one of `last`.
Lsn find_unbroken_start(const Log& log, Lsn last) {
    const std::vector<SegmentNumber> present = log.present_segments();
    SegmentNumber first = log.format().segment_of(last);
    while (first > 0 && (present.empty() ? log.open(first - 1).segment != nullptr
                                         : std::ranges::binary_search(present, first - 1))) {
        --first;
    }
    return log.format().segment_start(first);
}

}  // namespace

std::map<PageId, PageBuffer> rebuild_from_images(const Log& log, const std::set<PageId>& wanted,
                                                 Lsn last, bool hints_logged, WorkerPool& pool) {
    for (Lsn start = find_unbroken_start(log, last);;) {
        LoggedPages pages(wanted, hints_logged);
        const LogEnd end = for_each_record(log, {start, last + 1}, pool, [&](const Record& record) {
            pages.apply(record);
            return true;
        });
        if (end.last_record == last) {
            return pages.take();
        }
        if (end.resumes_at <= start || end.resumes_at > last) {
            throw damage_error(end);
        }
        start = end.resumes_at;
    }
}

}  // namespace walkit
