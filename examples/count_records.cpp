// Counts the records of a log by type.
#include <wal/wal.h>

#include <cstdio>
#include <map>

int main(int argc, char** argv) try {
    if (argc != 2) {
        std::fputs("usage: count_records WALDIR\n", stderr);
        return 2;
    }
    std::map<std::string, long> counts;
    wal::Reader reader(argv[1]);
    while (const wal::Record* record = reader.next()) {
        ++counts[record->manager() + "/" + record->type()];
    }
    for (const auto& [type, count] : counts) {
        std::printf("%s %ld\n", type.c_str(), count);
    }
    return 0;
} catch (const wal::Error& error) {
    std::fprintf(stderr, "count_records: %s\n", error.what());
    return 2;
}
