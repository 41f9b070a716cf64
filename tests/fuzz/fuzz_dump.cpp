#include "libwal/load/input/dump/pg_dump.h"
#include "tests/fuzz/targets.h"

namespace walkit {

void fuzz_dump(Cursor in) {
    const unsigned options = in.read<Byte>();
    const bool is_directory = (options & 1) != 0;
    MemoryFileSystem fs;
    fs.put(is_directory ? "/dump/toc.dat" : "/dump", in.read_rest());
    if (is_directory) {
        fs.put("/dump/1.dat", as_bytes(std::string_view("1\tone\n\\.\n\n")));
    }
    const std::unique_ptr<PgDump> dump = open_pg_dump(fs, "/dump", utf8_encoding);
    // Small, so that the end marker falls across reads. Compressed rows may be endless.
    ByteVector buffer(1 + (options >> 4));
    std::size_t reads_left = 1 << 16;
    for (unsigned number = 0; dump->next_table(); ++number) {
        if ((options >> (1 + number % 3) & 1) != 0) {
            continue;
        }
        const InputSource rows = dump->open_rows();
        Byte last = '\n';
        while (const std::size_t count = rows.stream->read_next(buffer)) {
            last = buffer[count - 1];
            if (--reads_left == 0) {
                return;
            }
        }
        require(last == '\n', "a table's rows end with a whole line");
    }
}

}  // namespace walkit
