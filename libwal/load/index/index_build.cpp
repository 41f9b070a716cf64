#include "libwal/load/index/index_build.h"

#include <algorithm>
#include <numeric>

#include "heapfile/base/turns.h"
#include "heapfile/index/btree_builder.h"
#include "heapfile/index/btree_file.h"
#include "libwal/load/index/unique_guard.h"
#include "libwal/load/interruption.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {
namespace {

enum class BuildStep : std::uint8_t { cut, log, plan };

/// Takes slices of sorted entries to disk. Only cutting a slice, packing it into pages and giving
/// its records their place run in order.
class TreeWriter {
public:
    TreeWriter(const IndexSort& sort, RunMerge& slices, BtreeBuilder& builder, UniqueGuard* guard,
               StagedFork& file, LogWriter* log, Xid xid, PgVersion version)
        : sort_(sort),
          slices_(slices),
          builder_(builder),
          guard_(guard),
          file_(file),
          log_(log),
          xid_(xid),
          version_(version),
          images_per_record_(version >= PgVersion::v17 ? 32 : 1) {}

    /// Returns the number of entries.
    std::uint64_t run(WorkerPool& pool) {
        pool.run(pool.size(), [&](std::size_t /*task*/, std::size_t /*worker*/) {
            Buffers buffers(version_);
            for (bool goes_on = true; goes_on;) {
                const std::uint64_t number = next_slice_++;
                try {
                    goes_on = write_slice(number, buffers);
                } catch (...) {
                    turns_.fail(number, std::current_exception());
                    goes_on = false;
                }
            }
        });
        turns_.rethrow_failure();
        Buffers buffers(version_);
        left_over_.move_tail(0, buffers.pages);
        builder_.finish(buffers.pages);
        encode(buffers);
        place(buffers);
        write(buffers);
        return entries_;
    }

private:
    struct Buffers {
        explicit Buffers(PgVersion version) : records(version) {}

        ByteVector slice;
        EntrySorter sorter;
        std::vector<std::size_t> repeats;
        FinishedPages pages;
        NewBatch records;
    };

    bool write_slice(std::uint64_t number, Buffers& buffers) {
        if (!turns_.wait(BuildStep::cut, number)) {
            return false;
        }
        stop_if_interrupted();
        const bool has_entries = slices_.next_slice(buffers.slice);
        turns_.pass(BuildStep::cut);
        if (!has_entries) {
            return false;
        }
        sort_.sort_slice(buffers.slice, buffers.sorter);
        if (guard_ != nullptr) {
            guard_->find_repeats(buffers.sorter, buffers.repeats);
        }
        if (!turns_.wait(BuildStep::plan, number)) {
            return false;
        }
        pack(buffers);
        turns_.pass(BuildStep::plan);
        encode(buffers);
        if (!turns_.wait(BuildStep::log, number)) {
            return false;
        }
        place(buffers);
        turns_.pass(BuildStep::log);
        write(buffers);
        return true;
    }

    /// Pages leave in whole records, so that the log does not depend on where slices end.
    void pack(Buffers& buffers) {
        const std::span<const SortEntry> entries = buffers.sorter.entries();
        if (guard_ != nullptr) {
            guard_->judge(entries, buffers.repeats);
        }
        buffers.pages.clear();
        left_over_.move_tail(0, buffers.pages);
        constexpr std::size_t look_ahead = 8;
        for (std::size_t at = 0; at < entries.size(); ++at) {
            __builtin_prefetch(entries[std::min(at + look_ahead, entries.size() - 1)].start);
            builder_.add(entries[at].tuple(), !buffers.sorter.may_equal_next(at), buffers.pages);
        }
        entries_ += entries.size();
        buffers.pages.move_tail(buffers.pages.size() / images_per_record_ * images_per_record_,
                                left_over_);
    }

    void encode(Buffers& buffers) const {
        buffers.records.clear();
        std::vector<NewBlock> images;
        FinishedPages& pages = buffers.pages;
        for (std::size_t first = 0; log_ != nullptr && first < pages.size();
             first += images_per_record_) {
            images.clear();
            for (std::size_t at = first; at < std::min(first + images_per_record_, pages.size());
                 ++at) {
                images.push_back({.page = {file_.locator(), Fork::main, pages.block(at)},
                                  .image = pages.page(at)});
            }
            std::ranges::sort(images, {}, [](const NewBlock& image) { return image.page.block; });
            for (std::size_t id = 0; id < images.size(); ++id) {
                images[id].id = static_cast<std::uint8_t>(id);
            }
            buffers.records.add({RmgrId::xlog, xlog_opcode::fpi, xid_, images});
        }
    }

    void place(Buffers& buffers) const {
        if (log_ != nullptr) {
            log_->place(buffers.records);
        }
    }

    void write(Buffers& buffers) const {
        FinishedPages& pages = buffers.pages;
        if (log_ != nullptr) {
            log_->write(buffers.records);
            for (std::size_t at = 0; at < pages.size(); ++at) {
                pages.page(at).set_lsn(buffers.records.end_lsn(at / images_per_record_));
            }
        }
        for (std::size_t first = 0, end = 0; first < pages.size(); first = end) {
            for (end = first + 1;
                 end < pages.size() && pages.block(end) == pages.block(end - 1) + 1;) {
                ++end;
            }
            file_.write(pages.block(first), {pages.page(first).data(), (end - first) * page_size});
        }
    }

    const IndexSort& sort_;
    RunMerge& slices_;
    BtreeBuilder& builder_;
    UniqueGuard* guard_;
    StagedFork& file_;
    LogWriter* log_;
    Xid xid_;
    PgVersion version_;
    std::size_t images_per_record_;
    Turns<BuildStep> turns_;
    std::atomic<std::uint64_t> next_slice_ = 0;
    FinishedPages left_over_;
    std::uint64_t entries_ = 0;
};

}  // namespace

IndexBuild::IndexBuild(const DataDirectory& directory, const Locator& table,
                       const IndexDefinition& definition, BtreeKey key, SortSpace& space)
    : directory_(directory),
      table_(table),
      definition_(definition),
      key_(std::move(key)),
      sort_(space, key_) {}

void IndexBuild::submit(IndexEntries& batch) {
    sort_.add(Bytes(batch.bytes_).first(batch.used_), batch.lowest_address_);
    const std::scoped_lock lock(mutex_);
    first_new_address_ = std::min(first_new_address_, batch.lowest_address_);
    batch.used_ = 0;
    batch.lowest_address_ = {BlockNumber::invalid};
}

// Entries of dead rows stay, because a standby's older snapshots may need them.
void IndexBuild::read_old_leaf(PageView page, OffsetNumber first, ByteVector& last_key,
                               ByteVector& tuples) const {
    tuples.clear();
    for (OffsetNumber offset = first; offset <= page.item_count(); ++offset) {
        const BtreeLeafTuple leaf = BtreeLeafTuple::parse(btree_item(page, offset));
        if (leaf.key.size() > max_btree_tuple_size || leaf.key.size() % 8 != 0) {
            throw DataError("item {} has a key of {} bytes", offset, leaf.key.size());
        }
        KeyReader values(leaf.key);
        for (const KeyColumn& column : key_.columns) {
            values.next(column);
        }
        // This also shows a server whose library orders text differently under the same version.
        if (!last_key.empty() && key_.compare(last_key, leaf.key, key_.key_count).order > 0) {
            throw DataError("the key {} is below the one before it", key_.describe(leaf.key));
        }
        last_key.assign(leaf.key.begin(), leaf.key.end());
        for (std::size_t at = 0; at < leaf.address_count(); ++at) {
            const Bytes address = leaf.address_range(at, at + 1);
            if (ItemPointer::load_from(address.data()) >= first_new_address_) {
                throw DataError("item {} points past the table's last row", offset);
            }
            BtreeLeafBuilder single(leaf.key);
            single.add_addresses(address);
            append(tuples, single.finish());
        }
    }
}

void IndexBuild::add_old_entries() {
    ForkFile file(directory_, definition_.relation->locator.value(), Fork::main, Access::read_only);
    const BtreeFile tree(file, directory_.control().has_checksums);
    BlockNumber block = btree_no_page;
    try {
        const BtreeMeta meta = tree.read_meta();
        // Newer minor releases do not deduplicate char(n), although their catalogs allow it. Only
        // the index that the server made tells.
        key_.all_equal_image = key_.all_equal_image && meta.all_equal_image != 0;
        PageBuffer buffer;
        const Page page = buffer.page();
        block = meta.root;
        for (std::uint32_t level = meta.level; block != btree_no_page && level > 0; --level) {
            const OffsetNumber first = tree.read_page(block, level, page).first_data_item();
            block = btree_item(page, first).address().block;
        }
        ByteVector tuples;
        ByteVector last_key;
        std::optional<BlockNumber> previous;
        for (std::uint32_t leaves = 0; block != btree_no_page; ++leaves) {
            stop_if_interrupted();
            const BtreeSpecial special = tree.read_page(block, 0, page);
            if ((previous && special.previous != previous) || leaves == tree.block_count()) {
                throw DataError("its left link does not lead back to block {}", *previous);
            }
            read_old_leaf(page, special.first_data_item(), last_key, tuples);
            sort_.add(tuples, {});
            previous = block;
            block = special.next;
        }
    } catch (const DataError& error) {
        throw Error(R"(index "{}" is damaged: "{}", block {}: {}; run REINDEX first)",
                    key_.index_name, file.path(), block, error.what());
    }
}

BuiltIndex IndexBuild::finish(StagedFork& file, LogWriter* log, Xid xid, WorkerPool& pool) {
    add_old_entries();
    RunMerge slices = sort_.finish(pool);
    BtreeBuilder builder(
        key_, definition_.fillfactor.value_or(BtreeBuilder::default_fillfactor),
        key_.all_equal_image && definition_.deduplicates && !definition_.is_unique);
    std::optional<UniqueGuard> guard;
    if (definition_.is_unique) {
        guard.emplace(directory_, table_, key_, definition_.nulls_not_distinct, first_new_address_);
    }
    const std::uint64_t entries = TreeWriter(sort_, slices, builder, guard ? &*guard : nullptr,
                                             file, log, xid, directory_.version())
                                      .run(pool);
    return {builder.block_count(), entries};
}

}  // namespace walkit
