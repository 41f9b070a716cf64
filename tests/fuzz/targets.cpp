#include "tests/fuzz/targets.h"

#include <cstdlib>

#include "heapfile/io/console.h"

namespace walkit {

FuzzTarget find_fuzz_target(std::string_view name) {
    static constexpr auto targets = std::to_array<std::pair<std::string_view, FuzzTarget>>({
        {"record", fuzz_record},
        {"log", fuzz_log},
        {"files", fuzz_files},
        {"pages", fuzz_pages},
        {"indexes", fuzz_indexes},
        {"rows", fuzz_rows},
        {"dump", fuzz_dump},
        {"backup", fuzz_backup},
        {"values", fuzz_values},
        {"tables", fuzz_tables},
        {"expressions", fuzz_expressions},
    });
    for (const auto& [known, target] : targets) {
        if (known == name) {
            return target;
        }
    }
    throw UsageError(R"(there is no fuzz target "{}")", name);
}

void require(bool holds, std::string_view property) {
    if (!holds) {
        write_stderr(fmt::format("does not hold: {}\n", property));
        std::abort();
    }
}

PgVersion read_version(Cursor& in) {
    const auto major = static_cast<Byte>(in.read<Byte>() - raw(PgVersion::oldest));
    return releases.at(major % releases.size()).version;
}

DataDirectory make_empty_cluster(MemoryFileSystem& fs, PgVersion version) {
    ControlFile control = ControlFile::fresh(version, 1, 1 << 20);
    control.checkpoint_lsn = control.checkpoint.redo = Lsn{0x100028};
    control.settings.track_commit_timestamp = true;
    fs.put("/data/global/pg_control", control.encode());
    for (const char* folder :
         {"base", "base/5", "pg_commit_ts", "pg_logical", "pg_logical/mappings", "pg_multixact",
          "pg_multixact/members", "pg_multixact/offsets", "pg_tblspc", "pg_twophase", "pg_xact"}) {
        fs.make_directory(std::string("/data/") + folder);
    }
    return {fs, "/data"};
}

}  // namespace walkit
