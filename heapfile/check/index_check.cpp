#include "heapfile/check/index_check.h"

#include "heapfile/catalog/expression/expression_compiler.h"
#include "heapfile/catalog/index_keys.h"
#include "heapfile/check/index/leaf_visitors.h"
#include "heapfile/check/index/live_rows.h"
#include "heapfile/check/index/other_methods.h"
#include "heapfile/cluster/status/hot_chain.h"

namespace walkit {
namespace {

struct IndexUnderCheck {
    const IndexDefinition* definition = nullptr;
    std::optional<BtreeKey> key;
    std::optional<Expression> condition;
    /// Its place among the indexes that are compared with the rows, if it is one of them.
    std::optional<std::size_t> covering;
    std::vector<std::string> unchecked;
};

void note_unknown_order(IndexUnderCheck& index, std::string_view reason) {
    index.unchecked.push_back(fmt::format("the order{} of its keys, because {}",
                                          index.definition->is_unique ? " and uniqueness" : "",
                                          reason));
}

std::vector<CoveringIndex> covering_indexes(const std::vector<IndexUnderCheck>& indexes) {
    std::vector<CoveringIndex> covering;
    for (const IndexUnderCheck& index : indexes) {
        if (index.covering && index.key) {
            covering.push_back({&*index.key, index.condition ? &*index.condition : nullptr});
        }
    }
    return covering;
}

/// Reads an index as require_unchanged allows. A page that is skipped has been read all the same.
class UnchangedPages final : public ForkPages {
public:
    UnchangedPages(ForkFile& file, bool has_checksums, const IndexFaultList& faults)
        : file_(file), has_checksums_(has_checksums), faults_(faults) {}

    bool exists() override { return file_.exists(); }
    std::uint32_t block_count() override { return file_.block_count(); }
    void read(BlockNumber block, Page out) override {
        file_.read(block, out);
        faults_.require_unchanged(block, out, has_checksums_);
    }
    void write(BlockNumber block, PageView content) override { file_.write(block, content); }
    void truncate(std::uint32_t blocks) override { file_.truncate(blocks); }

private:
    ForkFile& file_;
    bool has_checksums_;
    const IndexFaultList& faults_;
};

/// Where the sums of a range differ, all its rows are listed. That is rare in a stopped cluster,
/// but any page split in a running one can cause it, so there the ranges are as short as memory
/// allows. Each index has a list of sums, and so has each worker.
std::size_t most_ranges(bool is_running, std::size_t memory, std::size_t lists) {
    constexpr std::size_t usual = 8192;
    return is_running ? std::max(usual, memory / 4 / sizeof(std::uint64_t) / lists) : usual;
}

class IndexesOfTable final : public TableIndexCheck {
public:
    IndexesOfTable(const DataDirectory& directory, const Table& table,
                   std::vector<IndexUnderCheck> indexes, std::uint32_t heap_blocks,
                   std::size_t workers, std::size_t memory, OnlinePasses* passes)
        : directory_(directory),
          passes_(passes),
          heap_passes_(passes_of(*table.relation)),
          heap_(directory, table.relation->locator.value(), Fork::main, Access::read_only),
          indexes_(std::move(indexes)),
          memory_(memory),
          table_(directory, table, covering_indexes(indexes_), memory / 4),
          marks_(heap_blocks, memory / 2),
          ranges_(heap_blocks, most_ranges(passes != nullptr, memory, indexes_.size() + workers)),
          covering_count_(covering_indexes(indexes_).size()),
          sums_(covering_count_ * ranges_.count),
          readers_(workers) {}

    void add_heap_page(std::size_t worker, BlockNumber block, PageView page) override {
        if (!readers_[worker]) {
            readers_[worker] = std::make_unique<LiveRowReader>(table_);
        }
        LiveRowReader& reader = *readers_[worker];
        if (raw(block) >= marks_.block_count() || !reader.read(block, page)) {
            return;
        }
        if (!marks_.note_page(block, reader.marks())) {
            ++pages_beyond_memory_;
            return;
        }
        for (std::size_t index = 0; index < covering_count_; ++index) {
            std::uint64_t sum = 0;
            for (const LiveRowReader::Entry& entry : reader.entries(index)) {
                sum += entry.hash;
            }
            sums_[index * ranges_.count + ranges_.range_of(block)] += sum;
        }
        if (reader.unread_rows() > 0) {
            const std::scoped_lock lock(mutex_);
            unread_rows_ += reader.unread_rows();
            if (block < first_unread_block_) {
                first_unread_block_ = block;
                unread_cause_ = reader.first_cause();
            }
        }
    }

    std::vector<IndexVerdict> finish(WorkerPool& pool) override {
        readers_.clear();
        std::vector<IndexVerdict> verdicts;
        verdicts.reserve(indexes_.size());
        for (IndexUnderCheck& index : indexes_) {
            verdicts.push_back(judge(index, pool));
        }
        return verdicts;
    }

private:
    /// The rows whose entries are looked for one by one.
    struct Search {
        std::vector<bool> blocks;
        std::vector<EntrySearch::WantedEntry> wanted;
        bool has_blocks = false;
        bool has_all_rows = true;
    };

    RelationPasses* passes_of(const Relation& relation) const {
        return passes_ != nullptr ? &passes_->of(relation.locator.value()) : nullptr;
    }

    IndexVerdict judge(IndexUnderCheck& index, WorkerPool& pool) {
        const IndexDefinition& definition = *index.definition;
        IndexVerdict verdict{.index = definition.relation};
        if (!definition.is_valid || !definition.is_ready) {
            verdict.unchecked = {"its entries, because it is marked invalid and no query uses it"};
            return verdict;
        }
        ForkFile file(directory_, definition.relation->locator.value(), Fork::main,
                      Access::read_only);
        if (!file.exists()) {
            verdict.faults = {
                {.kind = IndexFault::Kind::unreadable_page, .detail = "its file is missing"}};
            return verdict;
        }
        RelationPasses* const passes = passes_of(*definition.relation);
        if (index.key) {
            try {
                verdict.faults = check_btree(index, *index.key, file, pool);
            } catch (const UnusableCollation& error) {
                note_unknown_order(index, error.what());
                for (KeyColumn& column : index.key->columns) {
                    column.order = KeyOrder::unknown;
                }
                verdict.faults = check_btree(index, *index.key, file, pool);
            }
        } else if (IndexFaultList faults(passes);
                   check_index_pointers(definition.method(), file,
                                        directory_.control().has_checksums, marks_, faults, pool)) {
            verdict.faults = faults.summarize(marks_.block_count(), true);
            if (passes != nullptr) {
                passes->note_walk(faults.is_partial());
            }
        } else {
            verdict.unchecked = {"its entries, because walkit does not know its access method"};
            return verdict;
        }
        for (IndexFault& fault : verdict.faults) {
            move_to_live_versions(fault.rows);
        }
        verdict.unchecked = std::move(index.unchecked);
        if (pages_beyond_memory_ > 0) {
            verdict.unchecked.push_back(
                fmt::format("the entries for {} of the table, which need a higher --memory",
                            counted(pages_beyond_memory_, "page")));
        }
        if (unread_rows_ > 0 && index.covering) {
            verdict.unchecked.push_back(fmt::format("the entries for {}, from block {} on: {}",
                                                    counted(unread_rows_, "unreadable row"),
                                                    first_unread_block_, unread_cause_));
        }
        return verdict;
    }

    std::vector<IndexFault> check_btree(const IndexUnderCheck& index, const BtreeKey& key,
                                        ForkFile& file, WorkerPool& pool) {
        const bool has_checksums = directory_.control().has_checksums;
        RelationPasses* const passes = passes_of(*index.definition->relation);
        IndexFaultList faults(passes);
        UnchangedPages pages(file, has_checksums, faults);
        const BtreeFile tree(pages, has_checksums);
        EntrySums sums(*index.definition, key, marks_, ranges_, faults, pool.size());
        walk_btree(tree, key, sums, faults, pool);
        sums.finish();
        if (passes != nullptr) {
            passes->note_walk(faults.is_partial());
        }
        if (!index.covering) {
            return faults.summarize(marks_.block_count(), true);
        }

        EntryProgress* const progress = passes != nullptr ? &passes->entries : nullptr;
        Search search = plan_search(*index.covering, sums, progress, !faults.is_partial());
        if (search.has_blocks) {
            EntrySearch visitor(key, marks_, search.blocks, std::move(search.wanted));
            IndexFaultList known_already(passes);
            walk_btree(tree, key, visitor, known_already, pool);
            if (!known_already.is_partial()) {
                for (const EntryFault& fault :
                     progress != nullptr ? progress->confirm(search.blocks, visitor.faults())
                                         : visitor.faults()) {
                    faults.add(fault);
                }
            }
        }
        std::vector<IndexFault> found = faults.summarize(marks_.block_count(), search.has_all_rows);
        if (progress == nullptr && search.has_blocks && found.empty()) {
            throw Error(R"("{}" or its table changed while it was being checked)", file.path());
        }
        if (progress != nullptr && !progress->is_finished()) {
            passes->ask_for_another_pass();
        }
        return found;
    }

    /// Lists the rows of the blocks whose sums differ. In a running cluster, it closes the others.
    Search plan_search(std::size_t index, const EntrySums& sums, EntryProgress* progress,
                       bool may_list) {
        Search search{std::vector<bool>(marks_.block_count())};
        if (progress != nullptr) {
            progress->start_pass(marks_.block_count());
        }
        for (std::size_t range = 0; range < ranges_.count; ++range) {
            const bool differs = sums.sum(range) != sums_[index * ranges_.count + range];
            if (!differs && progress == nullptr) {
                continue;
            }
            // Room for the list to grow, and for as many entries that are not on it.
            const bool has_room =
                search.wanted.size() * sizeof(EntrySearch::WantedEntry) <= memory_ / 16;
            for (auto block = static_cast<BlockNumber>(range << ranges_.shift);
                 raw(block) < marks_.block_count() && ranges_.range_of(block) == range;
                 block = block + 1) {
                const bool is_seen = marks_.at({block, 1}) != ItemMark::unseen;
                if (progress != nullptr && !progress->is_open(block)) {
                    continue;
                }
                if (!is_seen || !differs) {
                    if (progress != nullptr && (is_seen || !heap_passes_->was_skipped(block))) {
                        progress->close(block);
                    }
                } else if (!has_room || !may_list) {
                    search.has_all_rows = false;
                } else {
                    list_wanted_entries(index, block, search);
                }
            }
        }
        return search;
    }

    void list_wanted_entries(std::size_t index, BlockNumber block, Search& search) {
        if (!second_reader_) {
            second_reader_ = std::make_unique<LiveRowReader>(table_);
        }
        PageBuffer buffer;
        heap_.read(block, buffer.page());
        if (heap_passes_ != nullptr &&
            heap_passes_->skip_if_changed(block, buffer.page(),
                                          directory_.control().has_checksums)) {
            return;
        }
        second_reader_->read(block, buffer.page());
        for (const LiveRowReader::Entry& entry : second_reader_->entries(index)) {
            // A running server may have set a hint bit since the first reading.
            if (marks_.at({block, entry.root}) == ItemMark::live) {
                search.wanted.push_back({{block, entry.root}, entry.hash});
            }
        }
        search.blocks[raw(block)] = true;
        search.has_blocks = true;
    }

    void move_to_live_versions(std::vector<ItemPointer>& roots) {
        for (ItemPointer& row : roots) {
            PageBuffer buffer;
            RowJudge fates(directory_);
            heap_.read(row.block, buffer.page());
            // A running server may have removed the row since.
            if (row.offset <= buffer.page().item_count()) {
                const OffsetNumber live = follow_hot_chain(buffer.page(), row.offset, fates).offset;
                row.offset = live != 0 ? live : row.offset;
            }
        }
    }

    const DataDirectory& directory_;
    OnlinePasses* passes_;
    RelationPasses* heap_passes_;
    ForkFile heap_;
    std::vector<IndexUnderCheck> indexes_;
    std::size_t memory_;
    IndexedTable table_;
    ItemMarks marks_;
    BlockRanges ranges_;
    std::size_t covering_count_;
    /// For each covering index, and in it for each range.
    std::vector<std::atomic<std::uint64_t>> sums_;
    std::vector<std::unique_ptr<LiveRowReader>> readers_;
    std::unique_ptr<LiveRowReader> second_reader_;

    std::atomic<std::uint64_t> pages_beyond_memory_ = 0;
    std::mutex mutex_;
    std::uint64_t unread_rows_ = 0;
    BlockNumber first_unread_block_ = BlockNumber::invalid;
    std::string unread_cause_;
};

}  // namespace

struct IndexChecks::Catalogs {
    Catalogs(const DataDirectory& cluster, const Catalog& catalog, Oid database, std::size_t limit)
        : directory(cluster),
          memory(limit),
          tables(cluster, catalog, database, {}),
          collations(catalog, database),
          keys(catalog, tables.types(), collations, ToastCompression::pglz),
          compiler(catalog, database, tables.types(), collations,
                   {.rules = {.version = cluster.version(), .encoding = tables.encoding()}}) {}

    IndexUnderCheck prepare_btree(const IndexDefinition& definition, const Table& table,
                                  std::size_t& covering_count) {
        IndexUnderCheck index{&definition};
        try {
            index.key = keys.of(definition);
        } catch (const UnknownOrder& error) {
            index.key = keys.layout_of(definition);
            note_unknown_order(index, error.what());
        }
        try {
            if (definition.is_partial()) {
                index.condition = compiler.compile(definition.predicate, table.columns);
            }
        } catch (const UnsupportedExpression& error) {
            index.unchecked.push_back(fmt::format(
                "whether each row has its entry, because walkit cannot evaluate its condition: {}",
                error.what()));
            return index;
        }
        index.covering = covering_count++;
        if (definition.has_expressions()) {
            index.unchecked.emplace_back("the values of its expressions");
        }
        return index;
    }

    const DataDirectory& directory;
    std::size_t memory;
    std::mutex mutex;
    TableCatalog tables;
    CollationCatalog collations;
    IndexKeys keys;
    ExpressionCompiler compiler;
};

IndexChecks::IndexChecks(const DataDirectory& directory, const Catalog& catalog, Oid database,
                         std::size_t memory, OnlinePasses* passes)
    : catalogs_(std::make_unique<Catalogs>(directory, catalog, database, memory)),
      passes_(passes) {}

IndexChecks::~IndexChecks() = default;

std::unique_ptr<TableIndexCheck> IndexChecks::start(const Relation& table,
                                                    std::uint32_t heap_blocks,
                                                    std::size_t workers) {
    const std::scoped_lock lock(catalogs_->mutex);
    const std::span<const IndexDefinition> definitions =
        catalogs_->tables.indexes().of(table.row.oid);
    if (definitions.empty() || !table.locator) {
        return nullptr;
    }
    const Table& described = catalogs_->tables.describe(table);
    std::vector<IndexUnderCheck> indexes;
    indexes.reserve(definitions.size());
    std::size_t covering_count = 0;
    for (const IndexDefinition& definition : definitions) {
        if (!definition.relation->locator) {
            throw DataError("the catalogs give index \"{}\" no file",
                            definition.relation->row.name);
        }
        const bool is_usable_btree = definition.method() == access_method::btree &&
                                     definition.is_valid && definition.is_ready;
        indexes.push_back(is_usable_btree
                              ? catalogs_->prepare_btree(definition, described, covering_count)
                              : IndexUnderCheck{&definition});
    }
    return std::make_unique<IndexesOfTable>(catalogs_->directory, described, std::move(indexes),
                                            heap_blocks, workers, catalogs_->memory, passes_);
}

}  // namespace walkit
