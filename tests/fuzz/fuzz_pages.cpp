#include "heapfile/check/page_check.h"
#include "heapfile/compare/page_diff.h"
#include "tests/fuzz/targets.h"
#include "tools/pagediff/show.h"

namespace walkit {
namespace {

/// An integer, a text, a numeric, a timestamp and a C string.
std::vector<ColumnRow> sample_columns() {
    return {{.name = "a", .type = Oid{23}, .length = 4, .alignment = 4},
            {.name = "b", .type = Oid{25}, .length = -1, .alignment = 4},
            {.name = "c", .type = Oid{1700}, .length = -1, .alignment = 4},
            {.name = "d", .type = Oid{1184}, .length = 8, .alignment = 8},
            {.name = "e", .type = Oid{2275}, .length = -2}};
}

}  // namespace

void fuzz_pages(Cursor in) {
    const auto choice = in.read<Byte>();
    const std::vector<ColumnRow> columns =
        (choice & 4) != 0 ? sample_columns() : std::vector<ColumnRow>{};
    const PageContext context{static_cast<Fork>(choice % fork_count), BlockNumber{}, columns};
    const auto a = std::make_unique<PageBuffer>();
    a->page().write(0, in.read_bytes(page_size));
    const auto b = std::make_unique<PageBuffer>(*a);
    while (in.remaining() >= 3) {
        Byte& changed = b->bytes.at(in.read<std::uint16_t>() % page_size);
        changed ^= in.read<Byte>();
    }

    const auto differ = [&](const PageBuffer& left, const PageBuffer& right, MaskProfile profile) {
        return !compare_pages(left.page(), right.page(), profile, context).empty();
    };
    require(differ(*a, *b, MaskProfile::exact) == (a->bytes != b->bytes),
            "exactly equal means equal bytes");
    require(differ(*a, *b, MaskProfile::standby) == differ(*b, *a, MaskProfile::standby),
            "the order of two pages does not matter");

    MemoryFileSystem fs;
    const DataDirectory cluster = make_empty_cluster(fs, PgVersion::newest);
    fs.put("/data/pg_xact/0000", a->bytes);
    fs.put("/data/pg_multixact/offsets/0000", a->bytes);
    fs.put("/page", b->bytes);
    TextBuffer out;
    show_file(fs, StoredRelations::of_file(fs, "/page", context.fork), context.fork, {},
              (choice & 8) != 0 ? ShowAs::json : ShowAs::text, out);
    Findings findings;
    const PageFindings place{&findings, Fork::main, BlockNumber{}, ""};
    if (check_page_structure(b->page(), false, place) && page_kind(b->page()) == PageKind::heap) {
        TupleClaims claims(cluster);
        check_hints(b->page(), claims, place);
        check_visibility(b->page(), choice >> 6, claims, place);
    }
}

}  // namespace walkit
