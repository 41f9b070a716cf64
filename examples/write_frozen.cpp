// Adds to a log three frozen rows for an empty table of one int column, as COPY FREEZE would,
// and reads them back.
#include <wal/wal.h>

#include <array>
#include <cstdio>

int main(int argc, char** argv) try {
    if (argc != 5) {
        std::fputs("usage: write_frozen WALDIR XID DATABASE FILENODE\n", stderr);
        return 2;
    }
    const auto number = [&](int index) {
        return static_cast<std::uint32_t>(std::stoul(argv[index]));
    };

    // One byte pads the tuple's header to 24; the little-endian int follows.
    const std::array<std::array<std::uint8_t, 5>, 3> rows{
        {{0, 10, 0, 0, 0}, {0, 20, 0, 0, 0}, {0, 30, 0, 0, 0}}};
    constexpr std::uint16_t frozen_and_not_deleted = 0x0B00;

    wal::MultiInsert insert;
    insert.relation = {.tablespace = 1663, .database = number(3), .filenode = number(4)};
    insert.flags = wal::MultiInsert::all_frozen_set | wal::MultiInsert::last_in_multi;
    for (const auto& row : rows) {
        insert.tuples.push_back(
            {.infomask2 = 1, .infomask = frozen_and_not_deleted, .header_length = 24, .body = row});
    }

    const wal::Xid xid{number(2)};
    wal::Writer writer = wal::Writer::open(argv[1]);
    const wal::Lsn start = writer.append_multi_insert(xid, insert);
    writer.append_commit(xid);
    writer.sync();

    wal::Reader reader(argv[1]);
    reader.seek(start);
    while (const wal::Record* record = reader.next()) {
        std::puts(record->text().c_str());
        if (const std::optional<wal::MultiInsert> found = record->multi_insert()) {
            for (const wal::Tuple& tuple : found->tuples) {
                std::printf("  row %d\n", tuple.body[1]);
            }
        }
    }
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "write_frozen: %s\n", error.what());
    return 2;
}
