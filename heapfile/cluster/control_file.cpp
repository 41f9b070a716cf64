#include "heapfile/cluster/control_file.h"

#include "heapfile/base/crc32c.h"
#include "heapfile/base/error.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

constexpr std::size_t control_file_size = 8192;

namespace control_field {
constexpr std::size_t control_version = 8;
constexpr std::size_t catalog_version = 12;
constexpr std::size_t checkpoint = 40;
constexpr std::size_t float_format = 208;
constexpr std::size_t segment_size = 228;
constexpr std::size_t index_max_keys = 236;
constexpr std::size_t large_object_chunk = 244;
constexpr std::size_t float8_by_value = 248;
constexpr std::size_t checksum_version = 252;
constexpr std::size_t char_is_signed = 256;
constexpr std::size_t checkpoint_wal_level = 20;
}  // namespace control_field

/// A choice made when the server was compiled, on which the layout of its files depends.
struct BuildConstant {
    std::size_t position;
    std::uint32_t value;
    std::string_view name;
};

constexpr std::array<BuildConstant, 6> build_constants{{
    {204, 8, "data alignment"},
    {216, 8192, "block size"},
    {220, 131072, "number of blocks per file"},
    {224, 8192, "WAL block size"},
    {232, 64, "identifier length"},
    {240, 1996, "TOAST chunk size"},
}};

constexpr std::size_t control_crc_position(PgVersion version) {
    return version >= PgVersion::v18 ? 292 : 288;
}

// Each layout is stated once, for both reading and writing.
template <class CheckpointType, class Visit>
void visit_checkpoint_fields(CheckpointType& checkpoint, Visit visit) {
    visit(0, checkpoint.redo);
    visit(8, checkpoint.timeline);
    visit(12, checkpoint.previous_timeline);
    visit(16, checkpoint.full_page_writes);
    visit(24, checkpoint.next_xid);
    visit(32, checkpoint.next_oid);
    visit(36, checkpoint.next_multi);
    visit(40, checkpoint.next_multi_offset);
    visit(44, checkpoint.oldest_xid);
    visit(48, checkpoint.oldest_xid_database);
    visit(52, checkpoint.oldest_multi);
    visit(56, checkpoint.oldest_multi_database);
    visit(64, checkpoint.unix_time);
    visit(72, checkpoint.oldest_commit_ts_xid);
    visit(76, checkpoint.newest_commit_ts_xid);
    visit(80, checkpoint.oldest_active_xid);
}

template <class ControlType, class Visit>
void visit_control_fields(ControlType& control, Visit visit) {
    visit(0, control.system_id);
    visit(16, control.status);
    visit(24, control.unix_time);
    visit(32, control.checkpoint_lsn);
    visit(128, control.unlogged_lsn);
    visit(136, control.min_recovery_point);
    visit(144, control.min_recovery_timeline);
    visit(152, control.backup_start);
    visit(160, control.backup_end);
    visit(168, control.backup_end_required);
    visit(172, control.settings.wal_level);
    visit(176, control.settings.wal_log_hints);
    visit(180, control.settings.max_connections);
    visit(184, control.settings.max_worker_processes);
    visit(188, control.settings.max_wal_senders);
    visit(192, control.settings.max_prepared_transactions);
    visit(196, control.settings.max_locks_per_transaction);
    visit(200, control.settings.track_commit_timestamp);
    visit(control_field::segment_size, control.segment_size);
}

struct FieldLoader {
    const Byte* base;

    void operator()(std::size_t at, bool& field) const { field = base[at] != 0; }
    template <Plain T>
    void operator()(std::size_t at, T& field) const {
        field = load<T>(base + at);
    }
};

struct FieldStorer {
    Byte* base;

    void operator()(std::size_t at, bool field) const { base[at] = field ? 1 : 0; }
    template <Plain T>
    void operator()(std::size_t at, T field) const {
        store(base + at, field);
    }
};

/// Each release has the CRC right after its last field.
bool has_crc_anywhere(Bytes bytes) {
    constexpr std::size_t first_place = 200;
    constexpr std::size_t size_limit = 512;
    for (std::size_t at = first_place; at + 4 <= std::min(bytes.size(), size_limit); at += 4) {
        if (crc32c(bytes.first(at)) == load<std::uint32_t>(&bytes[at])) {
            return true;
        }
    }
    return false;
}

PgVersion identify_release(Bytes bytes) {
    const auto control = load<std::uint32_t>(&bytes[control_field::control_version]);
    const auto catalog = load<std::uint32_t>(&bytes[control_field::catalog_version]);
    const std::optional<PgVersion> version = find_version(&Release::catalog_version, catalog);
    if (!version || release_of(*version).control_version != control) {
        // Before 9.5 the CRC was of another kind.
        const bool is_ancient = control >= 800 && control <= 942 && catalog / 10'000'000 == 20;
        if (is_ancient || has_crc_anywhere(bytes)) {
            const bool is_old = catalog < releases.front().catalog_version;
            const bool is_new = catalog > releases.back().catalog_version;
            throw Error("it is of {}, with catalog version {}; only PostgreSQL {} to {} are read",
                        is_old   ? "a release that is too old"
                        : is_new ? "a release that is too new"
                                 : "a beta or a modified release",
                        catalog, PgVersion::oldest, PgVersion::newest);
        }
        throw DataError(
            "control version {} with catalog version {} is none of PostgreSQL {} to {} on a "
            "little-endian machine",
            control, catalog, PgVersion::oldest, PgVersion::newest);
    }
    return *version;
}

std::string control_file_path(const std::string& data_directory) {
    return join_path(data_directory, "global/pg_control");
}

}  // namespace

std::string_view wal_level_name(WalLevel level) {
    constexpr std::array<std::string_view, 3> names{"minimal", "replica", "logical"};
    const auto index = static_cast<std::size_t>(level);
    return index < names.size() ? names[index] : "?";
}

std::string_view status_name(ClusterStatus status) {
    constexpr std::array<std::string_view, 7> names{
        "starting up",       "shut down",           "shut down in recovery", "shutting down",
        "in crash recovery", "in archive recovery", "in production"};
    const auto index = static_cast<std::size_t>(status);
    return index < names.size() ? names[index] : "unrecognized status code";
}

Checkpoint Checkpoint::decode(Cursor& in, PgVersion version) {
    const Bytes bytes = in.read_bytes(stored_size);
    Checkpoint checkpoint;
    visit_checkpoint_fields(checkpoint, FieldLoader{bytes.data()});
    if (version >= PgVersion::v17) {
        checkpoint.wal_level = load<WalLevel>(&bytes[control_field::checkpoint_wal_level]);
    }
    return checkpoint;
}

ByteVector Checkpoint::encode(PgVersion version) const {
    ByteVector bytes(stored_size);
    visit_checkpoint_fields(*this, FieldStorer{bytes.data()});
    if (version >= PgVersion::v17) {
        store(&bytes[control_field::checkpoint_wal_level], wal_level.value_or(WalLevel::replica));
    }
    return bytes;
}

ControlFile ControlFile::fresh(PgVersion version, std::uint64_t system_id,
                               std::uint32_t segment_size) {
    constexpr Oid template_database{1};
    ControlFile control{.version = version,
                        .system_id = system_id,
                        .status = ClusterStatus::shut_down,
                        .checkpoint = {.next_xid = full_xid(0, Xid::first_normal),
                                       .next_oid = Oid{16384},
                                       .next_multi = MultiXactId::first,
                                       .oldest_xid = Xid::first_normal,
                                       .oldest_xid_database = template_database,
                                       .oldest_multi = MultiXactId::first,
                                       .oldest_multi_database = template_database},
                        .unlogged_lsn = Lsn{1000},
                        .segment_size = segment_size};
    const FieldStorer put{control.stored.data()};
    for (const BuildConstant& constant : build_constants) {
        put(constant.position, constant.value);
    }
    put(control_field::float_format, 1234567.0);
    put(control_field::index_max_keys, std::uint32_t{32});
    put(control_field::large_object_chunk, std::uint32_t{2048});
    put(control_field::float8_by_value, true);
    if (version >= PgVersion::v17) {
        control.checkpoint.wal_level = control.settings.wal_level;
    }
    if (version >= PgVersion::v18) {
        put(control_field::char_is_signed, true);
    }
    return control;
}

ControlFile ControlFile::decode(Bytes bytes) {
    ControlFile control;
    if (bytes.size() < control.stored.size()) {
        throw DataError("it has {} bytes, where at least {} are expected", bytes.size(),
                        control.stored.size());
    }
    control.version = identify_release(bytes);
    const std::size_t crc_at = control_crc_position(control.version);
    if (crc32c(bytes.first(crc_at)) != load<std::uint32_t>(&bytes[crc_at])) {
        throw DataError("its CRC is wrong, so it is damaged");
    }
    for (const BuildConstant& constant : build_constants) {
        const auto value = load<std::uint32_t>(&bytes[constant.position]);
        if (value != constant.value) {
            throw Error("the server was built with a {} of {}; only {} is supported", constant.name,
                        value, constant.value);
        }
    }

    copy_bytes(control.stored.data(), bytes.first(control.stored.size()));
    visit_control_fields(control, FieldLoader{bytes.data()});
    Cursor checkpoint_bytes(bytes.subspan(control_field::checkpoint));
    control.checkpoint = Checkpoint::decode(checkpoint_bytes, control.version);
    control.has_checksums = load<std::uint32_t>(&bytes[control_field::checksum_version]) != 0;

    const std::uint32_t size = control.segment_size;
    if (!std::has_single_bit(size) || size < (1U << 20) || size > (1U << 30)) {
        throw DataError("its WAL segment size, {}, is not a power of two from 1 MB to 1 GB", size);
    }
    if (control.status < ClusterStatus::starting_up ||
        control.status > ClusterStatus::in_production) {
        throw DataError("its cluster state, {}, is unknown", raw(control.status));
    }
    return control;
}

ByteVector ControlFile::encode() const {
    ByteVector bytes(control_file_size);
    copy_bytes(bytes.data(), stored);
    const FieldStorer put{bytes.data()};
    visit_control_fields(*this, put);
    put(control_field::control_version, release_of(version).control_version);
    put(control_field::catalog_version, release_of(version).catalog_version);
    put(control_field::checksum_version, has_checksums ? 1U : 0U);
    copy_bytes(&bytes[control_field::checkpoint], checkpoint.encode(version));
    const std::size_t crc_at = control_crc_position(version);
    put(crc_at, crc32c(Bytes(bytes).first(crc_at)));
    return bytes;
}

ControlFile read_control_file(FileSystem& fs, const std::string& data_directory) {
    const std::string path = control_file_path(data_directory);
    const std::optional<ByteVector> bytes = try_read_file(fs, path, control_file_size);
    if (!bytes) {
        throw Error(
            R"("{}" is not a data directory: {})", data_directory,
            fs.exists(data_directory) ? "it has no global/pg_control" : "it does not exist");
    }
    try {
        return ControlFile::decode(*bytes);
    } catch (Error& error) {
        error.add_context(path);
        throw;
    }
}

void write_control_file(FileSystem& fs, const std::string& data_directory,
                        const ControlFile& control) {
    const std::string path = control_file_path(data_directory);
    const ByteVector bytes = control.encode();
    if (const std::unique_ptr<File> file = fs.try_open(path, OpenMode::update)) {
        file->write(0, bytes);
        file->sync();
    } else {
        replace_file(fs, path, bytes);
    }
}

}  // namespace walkit
