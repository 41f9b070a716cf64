#include "libwal/api/boundary.h"

namespace wal {

std::string_view version() noexcept {
    return WALKIT_VERSION;
}

std::string to_string(Lsn lsn) {
    return walkit::to_string(internal(lsn));
}

Lsn parse_lsn(std::string_view text) {
    const std::optional<walkit::Lsn> lsn = walkit::parse_lsn(text);
    if (!lsn) {
        throw Error(fmt::format("\"{}\" is not an LSN such as 16/B374D848", text));
    }
    return published(*lsn);
}

walkit::PgVersion known_version(int pg_version) {
    using walkit::PgVersion;
    if (pg_version < format_as(PgVersion::oldest) || pg_version > format_as(PgVersion::newest)) {
        throw Error(fmt::format("PostgreSQL {} is not one of {} to {}", pg_version,
                                PgVersion::oldest, PgVersion::newest));
    }
    return static_cast<PgVersion>(pg_version);
}

}  // namespace wal
