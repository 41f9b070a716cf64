#include <algorithm>

#include "heapfile/cluster/fork_file.h"
#include "libwal/log/record_parser.h"
#include "libwal/redo/gate.h"
#include "libwal/rmgr/cluster_state.h"
#include "libwal/rmgr/registry.h"
#include "tests/fuzz/targets.h"

namespace walkit {
namespace {

class DirectStorage final : public RelationStorage {
public:
    explicit DirectStorage(const DataDirectory& directory) : directory_(&directory) {}

    void create_fork(const Locator& locator, Fork fork) override {
        ForkFile(*directory_, locator, fork, Access::read_write).create();
    }
    std::unique_ptr<ForkPages> fork_pages(const Locator& locator, Fork fork) override {
        return std::make_unique<ForkFile>(*directory_, locator, fork, Access::read_write);
    }
    void drop_relation(const Locator& /*locator*/) override {}
    void flush() override {}
    void forget_database(Oid /*database*/, std::optional<Oid> /*tablespace*/) override {}

private:
    const DataDirectory* directory_;
};

bool same_place(Bytes left, Bytes right) {
    return left.size() == right.size() && (left.empty() || left.data() == right.data());
}

/// Parses with the reader's short cut too, which must accept no more and find the same.
void parse_both_ways(Bytes bytes, Record& record, std::vector<BlockRef>& refs) {
    Record quick;
    std::vector<BlockRef> quick_refs;
    const bool is_common = parse_common_shape(bytes.subspan(record_header_size), quick, quick_refs);
    try {
        parse_record(bytes, record, refs);
    } catch (const DataError&) {
        require(!is_common, "a record of the common shape is well formed");
        throw;
    }
    const auto same_ref = [](const BlockRef& left, const BlockRef& right) {
        return left.page_id() == right.page_id() && left.will_init == right.will_init &&
               same_place(left.data, right.data) && same_place(left.image, right.image);
    };
    require(!is_common || (same_place(quick.main_data, record.main_data) &&
                           std::ranges::equal(quick.blocks, record.blocks, same_ref)),
            "both parsers agree");
}

void redo_on_pages(const Plan& plan, Cursor pages) {
    for (const PageEffect& effect : plan.lane(0)) {
        // On the heap, where a sanitizer sees the first byte past either end.
        const auto buffer = std::make_unique<PageBuffer>();
        const Page page = buffer->page();
        page.write(0, pages.read_bytes(std::min(page_size, pages.remaining())));
        page.set_lsn(Lsn::invalid);
        attempt([&] { free_space_to_note(effect, pass_gate(effect, page, true), page); });
    }
}

void redo_on_cluster(const Plan& plan, PgVersion version) {
    MemoryFileSystem fs;
    DataDirectory directory = make_empty_cluster(fs, version);
    DirectStorage storage(directory);
    ClusterState state(directory, storage, directory.control().checkpoint);
    for (const ClusterEffect& effect : plan.cluster_effects()) {
        effect.redo(*effect.record, state);
    }
    state.flush(Lsn::max);
}

}  // namespace

void fuzz_record(Cursor in) {
    Record record{.lsn = Lsn{0x200028}, .end_lsn = Lsn{0x300000}, .version = read_version(in)};
    // The reader has checked length and CRC before any of this sees a record.
    const std::size_t length = std::min<std::size_t>(
        std::max<std::size_t>(in.peek<std::uint32_t>(), record_header_size), in.remaining());
    const Bytes given = in.read_bytes(std::max(length, record_header_size));
    ByteVector bytes(given.begin(), given.end());
    store(bytes.data(), static_cast<std::uint32_t>(length));
    std::vector<BlockRef> refs;
    refs.reserve(max_block_refs(length));
    parse_both_ways(bytes, record, refs);

    const RecordType* type = RecordTypeIndex::of(record.version).find(record);
    if (type == nullptr) {
        return;
    }
    TextBuffer text;
    attempt([&] { type->describe(record, text); });
    attempt([&] {
        JsonWriter json(text);
        json.begin_object();
        type->write_fields(record, json);
        json.end_object();
    });
    Plan plan;
    type->plan(record, plan);
    redo_on_pages(plan, in);
    if (!plan.cluster_effects().empty()) {
        redo_on_cluster(plan, record.version);
    }
}

}  // namespace walkit
