// Brings a copy of a cluster forward to an LSN.
#include <wal/wal.h>

#include <cinttypes>
#include <cstdio>

int main(int argc, char** argv) try {
    if (argc != 4) {
        std::fputs("usage: replay_to_lsn DATADIR WALDIR LSN\n", stderr);
        return 2;
    }
    wal::Replay replay(argv[1]);
    replay.wal_path(argv[2]).target_lsn(wal::parse_lsn(argv[3])).run();
    std::printf("%" PRIu64 " records, the last at %s\n", replay.records(),
                wal::to_string(replay.last_record()).c_str());
    return 0;
} catch (const wal::Error& error) {
    std::fprintf(stderr, "replay_to_lsn: %s\n", error.what());
    return 2;
}
