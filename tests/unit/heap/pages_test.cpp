#include <map>
#include <random>

#include "heapfile/base/error.h"
#include "heapfile/heap/free_space_map.h"
#include "heapfile/heap/visibility_map.h"
#include "tests/unit/catch.h"

namespace walkit {
namespace {

class MemoryFork final : public ForkPages {
public:
    bool exists() override { return true; }
    std::uint32_t block_count() override { return count_; }
    void read(BlockNumber block, Page out) override { out.copy_from(page(block)); }
    void write(BlockNumber block, PageView content) override { page(block).copy_from(content); }
    void truncate(std::uint32_t blocks) override {
        pages_.erase(pages_.lower_bound(BlockNumber{blocks}), pages_.end());
        count_ = std::min(count_, blocks);
    }

    Page page(BlockNumber block) {
        count_ = std::max(count_, raw(block) + 1);
        return pages_[block].page();
    }

private:
    std::map<BlockNumber, PageBuffer> pages_;
    std::uint32_t count_ = 0;
};

std::map<OffsetNumber, ByteVector> tuples_of(PageView page) {
    std::map<OffsetNumber, ByteVector> tuples;
    for (OffsetNumber offset = 1; offset <= page.item_count(); ++offset) {
        if (const Bytes item = page.item(offset); !item.empty()) {
            tuples[offset].assign(item.begin(), item.end());
        }
    }
    return tuples;
}

/// The offsets of the tuples, from the end of the page downwards.
std::vector<OffsetNumber> physical_order(PageView page) {
    std::map<std::size_t, OffsetNumber, std::greater<>> by_position;
    for (const auto& [offset, bytes] : tuples_of(page)) {
        by_position[page.line_pointer(offset).offset] = offset;
    }
    std::vector<OffsetNumber> order;
    order.reserve(by_position.size());
    for (const auto& [position, offset] : by_position) {
        order.push_back(offset);
    }
    return order;
}

void fill_with_tuples(Page page, std::mt19937& random) {
    for (ByteVector tuple(24); heap_free_space(page) >= max_align(tuple.size());
         tuple.resize(24 + random() % 200)) {
        std::generate(tuple.begin(), tuple.end(), [&] { return static_cast<Byte>(random()); });
        const OffsetNumber unused = first_unused_offset(page);
        add_item(page, unused != 0 ? unused : static_cast<OffsetNumber>(page.item_count() + 1),
                 tuple, Placement::overwrite);
    }
}

std::uint8_t most_free_space(PageView page) {
    return page.get<std::uint8_t>(free_space_nodes_position);
}

}  // namespace

TEST_CASE("An item shifts the later ones, and its padding keeps the page's old bytes") {
    PageBuffer buffer;
    const Page page = buffer.page();
    page.init();
    page.set<Byte>(page_size - 1, 0xEE);
    append_item(page, as_bytes("first"));
    add_item(page, 1, as_bytes("second"));

    CHECK(as_text(page.item(1)) == "second");
    CHECK(as_text(page.item(2)) == "first");
    CHECK(page.upper() == page_size - 16);
    CHECK(page.get<Byte>(page_size - 1) == 0xEE);
}

TEST_CASE("An item that cannot be placed is refused, and the page stays as it was") {
    PageBuffer buffer;
    const Page page = buffer.page();
    page.init();
    append_item(page, ByteVector(8000));
    const PageBuffer before = buffer;

    CHECK_THROWS_WITH(add_item(page, 3, as_bytes("x")), "cannot add item 3 to a page of 1 items");
    CHECK_THROWS_WITH(add_item(page, 0, as_bytes("x")), "cannot add item 0 to a page of 1 items");
    CHECK_THROWS_WITH(add_item(page, 1, as_bytes("x"), Placement::overwrite),
                      "cannot add item 1: its line pointer is in use");
    CHECK_THROWS_WITH(add_item(page, 2, ByteVector(161)),
                      "cannot add item 2 of 161 bytes: the page has 164 free");
    CHECK(buffer.bytes == before.bytes);
    append_item(page, ByteVector(160));
    CHECK(page.hole_size() == 0);
}

TEST_CASE("Defragmenting keeps each tuple, leaves no gap, and orders them as the release does") {
    const PgVersion version = GENERATE(PgVersion::v13, PgVersion::v14, PgVersion::v15);
    std::mt19937 random(release_index(version));
    PageBuffer buffer;
    const Page page = buffer.page();
    page.init();
    for (int round = 0; round < 200; ++round) {
        fill_with_tuples(page, random);
        const OffsetNumber count = page.item_count();
        for (OffsetNumber offset = 1; offset <= count; ++offset) {
            if (random() % (round % 2 == 0 ? 4 : 40) == 0) {
                mark_item_unused(page, offset);
            }
        }
        const auto tuples = tuples_of(page);
        std::vector<OffsetNumber> order = physical_order(page);
        if (version > PgVersion::v13) {
            std::sort(order.begin(), order.end());
        }
        std::size_t used = 0;
        for (const auto& [offset, bytes] : tuples) {
            used += max_align(bytes.size());
        }

        defragment_heap_page(page, version);
        REQUIRE(tuples_of(page) == tuples);
        REQUIRE(physical_order(page) == order);
        REQUIRE(page.upper() == page_size - used);
        REQUIRE(page.item_count() == (version < PgVersion::v15 ? count : tuples.rbegin()->first));
        REQUIRE(page.has(PageFlag::has_free_lines) == (tuples.size() < page.item_count()));
    }
}

TEST_CASE("Defragmenting names the first item that lies in the hole") {
    const auto version = GENERATE(PgVersion::v13, PgVersion::v18);
    const int item = GENERATE(range(1, 11));
    PageBuffer buffer;
    const Page page = buffer.page();
    page.init();
    for (int count = 0; count < 10; ++count) {
        append_item(page, ByteVector(32));
    }
    const int start = static_cast<int>(page_size) - 32 * item;
    page.set_upper(start + 8);
    CHECK_THROWS_WITH(
        defragment_heap_page(page, version),
        fmt::format("item {} (32 bytes at {}) overlaps another or is outside {} to 8192", item,
                    start, start + 8));
}

TEST_CASE("Truncating line pointers keeps the first") {
    PageBuffer buffer;
    const Page page = buffer.page();
    page.init();
    for (OffsetNumber offset = 1; offset <= 3; ++offset) {
        mark_item_unused(page, append_item(page, ByteVector(24)));
    }
    truncate_line_pointers(page);
    CHECK(page.item_count() == 1);
    CHECK(page.has(PageFlag::has_free_lines));
}

TEST_CASE("A heap page with all its line pointers has room only if one is unused") {
    PageBuffer buffer;
    const Page page = buffer.page();
    page.init();
    page.set_lower(page_header_size + max_heap_tuples * line_pointer_size);
    for (OffsetNumber offset = 1; offset <= max_heap_tuples; ++offset) {
        mark_item_dead(page, offset);
    }
    page.set_flag(PageFlag::has_free_lines, true);
    CHECK(heap_free_space(page) == 0);
    CHECK_THROWS_WITH(reserve_tuple(page, 292, 24),
                      "cannot add item 292: a heap page holds at most 291");
    mark_item_unused(page, 7);
    CHECK(heap_free_space(page) == 7000);
}

TEST_CASE("Truncating a visibility map forgets exactly the blocks that were cut") {
    const std::uint32_t per_page = heap_blocks_per_visibility_page;
    const std::uint32_t kept = GENERATE_COPY(0U, 1U, 6U, per_page - 1, per_page, per_page + 3);
    MemoryFork map;
    map.page(BlockNumber{0}).init();
    map.page(BlockNumber{1}).init();
    for (BlockNumber block{0}; raw(block) < 2 * per_page; block = block + 1) {
        set_visibility_bits(map.page(visibility_map_block(block)), block, visibility_bit::both);
    }

    truncate_visibility_map(map, kept);
    REQUIRE(map.block_count() == (kept + per_page - 1) / per_page);
    std::uint32_t wrong = 0;
    for (BlockNumber block{0}; raw(block) < 2 * per_page; block = block + 1) {
        const std::uint8_t bits = visibility_bits(map.page(visibility_map_block(block)), block);
        wrong += bits != (raw(block) < kept ? visibility_bit::both : 0) ? 1 : 0;
    }
    CHECK(wrong == 0);
}

TEST_CASE("The top of a free space page is always its largest slot") {
    std::mt19937 random(1);
    PageBuffer buffer;
    std::vector<std::uint8_t> slots(free_space_slots);
    CHECK_FALSE(set_free_space_slot(buffer.page(), 5, 0));
    CHECK(buffer.page().is_new());
    for (int round = 0; round < 2000; ++round) {
        // A few slots from both ends, so that the largest is often overwritten.
        const auto slot =
            static_cast<std::uint32_t>((random() % 16 + free_space_slots - 8) % free_space_slots);
        const auto category = static_cast<std::uint8_t>(random());
        REQUIRE(set_free_space_slot(buffer.page(), slot, category) == (slots[slot] != category));
        slots[slot] = category;
        REQUIRE(most_free_space(buffer.page()) == *std::max_element(slots.begin(), slots.end()));
    }
}

TEST_CASE("The free space map's upper levels follow updates and truncation, past a middle page") {
    const BlockNumber near{10};
    const BlockNumber far{free_space_slots * free_space_slots + 5};
    // The root, the first middle page and its leaves, and the second middle page come before.
    REQUIRE(free_space_slot(far).block == BlockNumber{2 + free_space_slots + 1});
    MemoryFork map;
    set_free_space_slot(map.page(free_space_slot(near).block), free_space_slot(near).slot, 40);
    set_free_space_slot(map.page(free_space_slot(far).block), free_space_slot(far).slot, 90);
    const Page root = map.page(BlockNumber{0});

    update_free_space_parents(map, BlockNumber{0}, near + 1);
    CHECK(most_free_space(root) == 40);
    update_free_space_parents(map, far, far + 1);
    CHECK(free_space_in_slot(root, 1) == 90);

    truncate_free_space_map(map, raw(far));
    CHECK(most_free_space(root) == 40);
    truncate_free_space_map(map, raw(near));
    CHECK(map.block_count() == 3);
    CHECK(most_free_space(root) == 0);
}

}  // namespace walkit
