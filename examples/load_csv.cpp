// Loads a CSV file with a header line, frozen, into an empty table of a stopped cluster.
#include <wal/wal.h>

#include <cinttypes>
#include <cstdio>

int main(int argc, char** argv) try {
    if (argc != 5) {
        std::fputs("usage: load_csv DATADIR DATABASE TABLE FILE\n", stderr);
        return 2;
    }
    wal::Load load(argv[1], argv[2], argv[3]);
    load.csv().header().freeze().file(argv[4]).run();
    std::printf("%" PRIu64 " rows\n", load.rows());
    return 0;
} catch (const wal::Error& error) {
    std::fprintf(stderr, "load_csv: %s\n", error.what());
    return 2;
}
