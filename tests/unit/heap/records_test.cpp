#include <random>

#include "heapfile/base/error.h"
#include "heapfile/heap/heap_page.h"
#include "heapfile/heap/visibility_map.h"
#include "libwal/redo/gate.h"
#include "libwal/rmgr/heap/heap_records.h"
#include "libwal/rmgr/registry.h"
#include "tests/unit/catch.h"

namespace walkit {
namespace {

/// A record with one reference, to heap block 7.
struct OneBlockRecord {
    RmgrId rmgr;
    std::uint8_t info;
    ByteVector main_data;
    ByteVector block_data;
    PgVersion version = PgVersion::v18;

    /// Returns the map bits that it clears.
    std::uint8_t redo(Page page) const {
        const BlockRef ref{.block = BlockNumber{7},
                           .data = block_data,
                           .will_init = (info & heap_opcode::init_page) != 0};
        const Record record{.end_lsn = Lsn::max,
                            .main_data = main_data,
                            .blocks = {&ref, 1},
                            .xid = Xid{900},
                            .rmgr = rmgr,
                            .info = info,
                            .version = version};
        Plan plan;
        RecordTypeIndex::of(version).find(record)->plan(record, plan);
        std::uint8_t cleared = 0;
        for (const PageEffect& effect : plan.lane(0)) {
            cleared |= effect.map_bits_to_clear;
            if (effect.map_bits_to_clear == 0) {
                pass_gate(effect, page, false);
            }
        }
        page.set_lsn(Lsn::invalid);
        return cleared;
    }
};

/// Bodies open with the byte that pads a header of 23 to 24.
OneBlockRecord multi_insert(std::uint8_t flags, const std::vector<OffsetNumber>& offsets = {}) {
    const auto info = static_cast<std::uint8_t>(heap2_opcode::multi_insert |
                                                (offsets.empty() ? heap_opcode::init_page : 0));
    OneBlockRecord record{RmgrId::heap2, info};
    ByteVector packed;
    for (const OffsetNumber offset : offsets) {
        append_value(packed, offset);
    }
    HeapMultiInsert{flags, 2, PackedArray<OffsetNumber>(packed)}.encode(record.main_data);
    for (const std::string_view body : {"_odd", "_even"}) {
        LoggedTuple{1, infomask::xmax_invalid, 24, as_bytes(body)}.encode_in_batch(
            record.block_data);
    }
    return record;
}

/// Replaces the middle of tuple 2, "even", and puts the new version at offset 3.
OneBlockRecord hot_update(std::uint8_t suffix) {
    return {RmgrId::heap,
            heap_opcode::hot_update,
            {0x84, 3, 0, 0, 2, 0, 0, update_flag::prefix_from_old | update_flag::suffix_from_old, 0,
             0, 0, 0, 3, 0},
            {1, 0, suffix, 0, 1, 0x80, 0, 0x28, 24, 0, 'l', 'e', 'v'}};
}

/// Redirects 2 to 3, and kills 1.
OneBlockRecord prune() {
    return {RmgrId::heap2, 0x10, {0, 0x64}, {1, 0, 2, 0, 3, 0, 1, 0, 1, 0}};
}

}  // namespace

TEST_CASE("MULTI_INSERT places its tuples, and each flag has only its own effect") {
    for (std::uint8_t flags = 0; flags < 0x40; ++flags) {
        const bool clears = (flags & insert_flag::all_visible_cleared) != 0;
        const bool freezes = (flags & insert_flag::all_frozen_set) != 0;
        PageBuffer buffer;
        const Page page = buffer.page();
        multi_insert(insert_flag::all_frozen_set).redo(page);
        REQUIRE(page.has(PageFlag::all_visible));

        CHECK(multi_insert(flags, {3, 4}).redo(page) == (clears ? visibility_bit::both : 0));
        CHECK(page.has(PageFlag::all_visible) == (freezes || !clears));
        CHECK(as_text(tuple_at(page, 3).column_data()) == "odd");
        CHECK(as_text(tuple_at(page, 4).column_data()) == "even");
        CHECK(tuple_at(page, 4).ctid() == ItemPointer{BlockNumber{7}, 4});
        CHECK(tuple_at(page, 4).xmin() == Xid{900});
    }
}

TEST_CASE("An update takes the ends of its row from the old version, if that has them") {
    PageBuffer buffer;
    const Page page = buffer.page();
    multi_insert(0).redo(page);
    PageBuffer copy = buffer;
    CHECK_THROWS_WITH(hot_update(5).redo(copy.page()),
                      "the new row takes 1 and 5 bytes from an old one that offers 4");

    hot_update(2).redo(page);
    CHECK(as_text(tuple_at(page, 3).column_data()) == "eleven");
    CHECK(tuple_at(page, 2).ctid() == ItemPointer{BlockNumber{7}, 3});
}

TEST_CASE("Redo with damaged records and pages is refused, or stays inside the page") {
    std::array<PageBuffer, 3> before;
    multi_insert(0).redo(before[0].page());
    before[2] = before[1] = before[0];
    hot_update(2).redo(before[2].page());
    const std::array records{multi_insert(0, {3, 4}), hot_update(2), prune()};

    std::mt19937 random(1);
    const auto damage = [&](MutableBytes bytes) {
        bytes[random() % bytes.size()] = static_cast<Byte>(random());
    };
    std::size_t refused = 0;
    constexpr std::size_t rounds = 20000;
    for (std::size_t round = 0; round < rounds; ++round) {
        OneBlockRecord record = records.at(round % 3);
        std::vector<PageBuffer> row{{}, before.at(round % 3), {}};
        const Page page = row[1].page();
        const std::array<MutableBytes, 4> places{record.main_data, record.block_data,
                                                 page.slice(10, 26),
                                                 page.slice(page_size - 96, 96)};
        damage(places.at(random() % 4));
        damage(places.at(random() % 4));
        try {
            record.redo(page);
        } catch (const DataError&) {
            ++refused;
        }
        REQUIRE((all_zero(row[0].bytes) && all_zero(row[2].bytes)));
    }
    CHECK(refused > rounds / 10);
    CHECK(refused < rounds * 9 / 10);
}

}  // namespace walkit
