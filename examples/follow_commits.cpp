// Prints each commit from a position on, and waits for more until the log rests for some seconds.
#include <wal/wal.h>

#include <cstdio>

int main(int argc, char** argv) try {
    if (argc < 4) {
        std::fputs("usage: follow_commits LSN SECONDS WALDIR... | RESTORE-COMMAND\n", stderr);
        return 2;
    }
    wal::Archive archive;
    for (const std::string place : std::span(argv + 3, argv + argc)) {
        if (place.find("%p") != std::string::npos) {
            archive.restore_command(place);
        } else {
            archive.path(place);
        }
    }
    wal::Reader reader(archive, wal::parse_lsn(argv[1]));
    const std::chrono::seconds patience(std::stoi(argv[2]));
    while (const wal::Record* record = reader.follow(patience)) {
        if (record->manager() == "Transaction" && record->type() == "COMMIT") {
            std::printf("%u %s %s\n", static_cast<unsigned>(record->xid()),
                        record->field("time").value().c_str(), record->fields().c_str());
            std::fflush(stdout);
        }
    }
    return 0;
} catch (const wal::DamageError& error) {
    std::fprintf(stderr, "follow_commits: %s\n", error.what());
    return 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "follow_commits: %s\n", error.what());
    return 2;
}
