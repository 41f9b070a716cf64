#include <deque>
#include <random>

#include "heapfile/check/index/btree_walk.h"
#include "heapfile/check/index/other_methods.h"
#include "heapfile/index/btree_builder.h"
#include "heapfile/index/btree_insertion.h"
#include "heapfile/index/sort/entry_sort.h"
#include "tests/fuzz/targets.h"

namespace walkit {
namespace {

class TreeInMemory final : public EditableBtree {
public:
    Page page(BlockNumber block) override {
        if (raw(block) >= pages.size()) {
            throw DataError("there is no block {}", block);
        }
        return pages[raw(block)].page();
    }
    BlockNumber extend() override {
        pages.emplace_back();
        return static_cast<BlockNumber>(pages.size() - 1);
    }

    std::deque<PageBuffer> pages;
};

class EntryCounter final : public LeafVisitor {
public:
    void expect_sections(std::size_t /*count*/) override {}
    void visit(std::size_t /*section*/, std::size_t /*worker*/, BlockNumber /*block*/,
               std::span<const LeafEntry> entries) override {
        for (const LeafEntry& entry : entries) {
            total += entry.tuple.address_count();
        }
    }

    std::size_t total = 0;
};

/// Long names make a tree of three levels from a few hundred entries.
std::string random_name(std::minstd_rand& random) {
    return std::string(300 + random() % 3 * 100, 'x') + std::to_string(random() % 60);
}

ItemPointer address_number(std::size_t number) {
    return {static_cast<BlockNumber>(number * 37 % 1009), 1};
}

void build_tree(const BtreeKey& key, std::size_t count, std::minstd_rand& random,
                TreeInMemory& tree) {
    ByteVector tuples;
    std::array<Byte, BtreeKey::room_to_form> tuple{};
    for (std::size_t number = 0; number < count; ++number) {
        const std::string name = random_name(random);
        const AttributeValue value{as_bytes(name), false};
        append(tuples,
               Bytes(tuple).first(key.form({&value, 1}, address_number(number), tuple.data())));
    }
    const Abbreviator abbreviator(key.columns.front());
    EntrySorter sorter;
    sorter.add(tuples);
    sorter.sort(key, {&abbreviator, 1});
    BtreeBuilder builder(key, 100, true);
    FinishedPages built;
    for (std::size_t at = 0; at < count; ++at) {
        builder.add(sorter.entries()[at].tuple(), !sorter.may_equal_next(at), built);
    }
    builder.finish(built);
    tree.pages.resize(built.size());
    for (std::size_t at = 0; at < built.size(); ++at) {
        tree.page(built.block(at)).copy_from(built.page(at));
    }
}

void insert_names(std::size_t first, std::size_t end, std::minstd_rand& random,
                  TreeInMemory& tree) {
    for (std::size_t number = first; number < end; ++number) {
        const std::array<SystemIndexKey::Value, 1> values{random_name(random)};
        SystemIndexKey(values).insert(tree, values, address_number(number));
    }
}

constexpr std::size_t entry_count = 400;

/// Each is made once, because that takes far longer than checking it.
const TreeInMemory& whole_tree(const BtreeKey& key, Byte seed) {
    static std::array<TreeInMemory, 256> trees;
    TreeInMemory& tree = trees.at(seed);
    if (tree.pages.empty()) {
        std::minstd_rand random(seed);
        const std::size_t built_count = seed % 4 * entry_count / 4;
        try {
            build_tree(key, built_count, random, tree);
            insert_names(built_count, entry_count, random, tree);
        } catch (const Error& error) {
            require(false, fmt::format("a sound tree takes every entry, but: {}", error.what()));
        }
    }
    return tree;
}

}  // namespace

void fuzz_indexes(Cursor in) {
    const auto seed = in.read<Byte>();
    std::minstd_rand random(seed);
    const BtreeKey key{.columns = {{.table_column = 0,
                                    .attribute = {{0, 1}},
                                    .is_c_string = true,
                                    .order = KeyOrder::bytes}},
                       .key_count = 1};
    TreeInMemory tree;
    tree.pages = whole_tree(key, seed).pages;
    const bool is_whole = in.remaining() < 4;
    while (in.remaining() >= 4) {
        PageBuffer& page = tree.pages[in.read<Byte>() % tree.pages.size()];
        Byte& changed = page.bytes.at(in.read<std::uint16_t>() % page_size);
        changed ^= in.read<Byte>();
    }

    ByteVector content;
    content.reserve(tree.pages.size() * page_size);
    for (const PageBuffer& page : tree.pages) {
        append(content, page.bytes);
    }
    MemoryFileSystem fs;
    fs.put("/index", content);
    ForkFile file(fs, "/index", false, Access::read_only);
    WorkerPool pool(1);
    EntryCounter counter;
    IndexFaultList faults;
    walk_btree(BtreeFile(file, false), key, counter, faults, pool);
    require(!is_whole || (faults.summarize(0, true).empty() && counter.total == entry_count),
            "a tree that was built and inserted into is sound, and has all its entries");
    const ItemMarks marks(0, 0);
    for (const Oid method : {access_method::hash, access_method::gin, access_method::gist,
                             access_method::spgist, access_method::brin}) {
        check_index_pointers(method, file, false, marks, faults, pool);
    }
    attempt([&] { insert_names(entry_count, entry_count + 40, random, tree); });
}

}  // namespace walkit
