#include <algorithm>

#include "heapfile/base/timestamp.h"
#include "heapfile/io/bucket/request_error.h"
#include "libwal/api/boundary.h"
#include "libwal/api/wording.h"

namespace wal {

void throw_published(const walkit::Error& error) {
    const std::string message = without_flags(error.what());
    if (const auto* refused = dynamic_cast<const walkit::IoError*>(&error)) {
        throw IoError(message, {refused->error_number(), std::generic_category()});
    }
    if (dynamic_cast<const walkit::BucketRequestError*>(&error) != nullptr) {
        throw IoError(message, std::make_error_code(std::errc::io_error));
    }
    if (dynamic_cast<const walkit::DataError*>(&error) != nullptr) {
        throw DamageError(message);
    }
    if (dynamic_cast<const walkit::UsageError*>(&error) != nullptr) {
        throw UsageError(message);
    }
    throw Error(message);
}

walkit::Timestamp internal(std::chrono::system_clock::time_point time) {
    const auto since_1970 = std::chrono::floor<std::chrono::microseconds>(time.time_since_epoch());
    return walkit::Timestamp{raw(walkit::from_unix_seconds(0)) + since_1970.count()};
}

std::chrono::sys_time<std::chrono::microseconds> published(walkit::Timestamp time) {
    const std::int64_t year_1970 = raw(walkit::from_unix_seconds(0));
    // A record may hold any time, and the last 30 years of the range do not fit.
    return std::chrono::sys_time<std::chrono::microseconds>(
        std::chrono::microseconds(std::min(raw(time), INT64_MAX + year_1970) - year_1970));
}

std::string_view version() noexcept {
    return WALKIT_VERSION;
}

std::string to_string(Lsn lsn) {
    return walkit::to_string(internal(lsn));
}

Lsn parse_lsn(std::string_view text) {
    const std::optional<walkit::Lsn> lsn = walkit::parse_lsn(text);
    if (!lsn) {
        throw UsageError(fmt::format("\"{}\" is not an LSN such as 16/B374D848", text));
    }
    return published(*lsn);
}

walkit::PgVersion known_version(int pg_version) {
    using walkit::PgVersion;
    if (pg_version < format_as(PgVersion::oldest) || pg_version > format_as(PgVersion::newest)) {
        throw UsageError(fmt::format("PostgreSQL {} is not one of {} to {}", pg_version,
                                     PgVersion::oldest, PgVersion::newest));
    }
    return static_cast<PgVersion>(pg_version);
}

}  // namespace wal
