#include "heapfile/cluster/status/two_phase.h"

#include <algorithm>
#include <charconv>

#include "heapfile/base/crc32c.h"
#include "heapfile/base/error.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

constexpr std::uint32_t two_phase_magic = 0x57F94534;
constexpr std::size_t longest_two_phase_file = 1 << 30;

std::size_t two_phase_name_digits(PgVersion version) {
    return version >= PgVersion::v17 ? 16 : 8;
}

ByteVector read_two_phase_file(const DataDirectory& directory, const std::string& path, Xid xid) {
    ByteVector state = read_file(directory.fs(), path, longest_two_phase_file);
    try {
        Cursor in(state);
        const Bytes body = in.read_bytes(std::max<std::size_t>(state.size(), 4) - 4);
        if (crc32c(body) != in.read<std::uint32_t>()) {
            throw DataError("its CRC is wrong");
        }
        if (const Xid found = PreparedState::decode(body, directory.version()).xid; found != xid) {
            throw DataError("it holds transaction {} instead", found);
        }
        state.resize(body.size());
    } catch (Error& error) {
        error.add_context(path);
        throw;
    }
    return state;
}

}  // namespace

DroppedStatistics::Item DroppedStatistics::operator[](std::size_t index) const {
    Cursor in(bytes_);
    in.skip(index * item_size_);
    return {in.read<std::int32_t>(), in.read<Oid>(),
            item_size_ == 16 ? in.read<std::uint64_t>() : in.read<std::uint32_t>()};
}

PreparedState PreparedState::decode(Bytes state, PgVersion version) {
    Cursor in(state);
    if (const auto magic = in.read<std::uint32_t>(); magic != two_phase_magic) {
        throw DataError("a prepared transaction's state has the wrong magic number {:08X}", magic);
    }
    if (const auto length = in.read<std::uint32_t>(); length != state.size() + 4) {
        throw DataError("a prepared transaction's state has {} bytes but claims {}",
                        state.size() + 4, length);
    }
    PreparedState prepared{in.read<Xid>(), in.read<Oid>(), in.read<Timestamp>(), in.read<Oid>()};
    const bool has_statistics = version >= PgVersion::v15;
    const auto subtransactions = in.read<std::uint32_t>();
    const auto commit_relations = in.read<std::uint32_t>();
    const auto abort_relations = in.read<std::uint32_t>();
    const auto commit_statistics = has_statistics ? in.read<std::uint32_t>() : 0;
    const auto abort_statistics = has_statistics ? in.read<std::uint32_t>() : 0;
    const auto invalidations = in.read<std::uint32_t>();
    prepared.invalidates_init_file = in.read_bool();
    in.align(2);
    const auto gid_length = in.read<std::uint16_t>();
    prepared.origin_lsn = in.read<Lsn>();
    prepared.origin_time = in.read<Timestamp>();

    const auto padded = [&in](auto part) {
        in.align(8);
        return part;
    };
    prepared.gid = padded(in.read_padded_string(gid_length));
    prepared.subtransactions = padded(in.read_array<Xid>(subtransactions));
    prepared.dropped_on_commit = padded(in.read_array<Locator>(commit_relations));
    prepared.dropped_on_abort = padded(in.read_array<Locator>(abort_relations));
    prepared.statistics_on_commit = padded(DroppedStatistics(in, commit_statistics, version));
    prepared.statistics_on_abort = padded(DroppedStatistics(in, abort_statistics, version));
    prepared.invalidations = in.read_array<Invalidation>(invalidations);
    return prepared;
}

void for_each_prepared_state(const DataDirectory& directory,
                             const std::function<void(const PreparedState&)>& visit) {
    for (const DirectoryEntry& entry : directory.fs().list(directory.path("pg_twophase"))) {
        try {
            const ByteVector file =
                read_file(directory.fs(), directory.path("pg_twophase/" + entry.name),
                          longest_two_phase_file);
            const Bytes state = Cursor(file).read_bytes(file.size() - sizeof(std::uint32_t));
            visit(PreparedState::decode(state, directory.version()));
        } catch (const DataError&) {
            // PreparedTransactions reports it.
        }
    }
}

PreparedTransactions::PreparedTransactions(const DataDirectory& directory, TransactionLog& statuses,
                                           FullXid next_xid)
    : directory_(&directory) {
    for (const DirectoryEntry& entry : directory.fs().list(directory.path("pg_twophase"))) {
        const std::string& name = entry.name;
        if (name.size() != two_phase_name_digits(directory.version()) ||
            name.find_first_not_of("0123456789ABCDEF") != std::string::npos) {
            continue;
        }
        std::uint64_t number = 0;
        std::from_chars(name.data(), name.data() + name.size(), number, 16);
        const Xid xid = xid_of(FullXid{number});
        const std::string path = directory.path("pg_twophase/" + name);
        if (!precedes(xid, xid_of(next_xid)) ||
            statuses.status(xid) != TransactionStatus::in_progress) {
            obsolete_files_.insert(path);
        } else {
            open_[widen(xid, next_xid)].state = read_two_phase_file(directory, path, xid);
        }
    }
}

std::string PreparedTransactions::file_path(FullXid xid) const {
    const std::size_t digits = two_phase_name_digits(directory_->version());
    return directory_->path(
        fmt::format("pg_twophase/{:0{}X}", digits == 16 ? raw(xid) : raw(xid_of(xid)), digits));
}

void PreparedTransactions::add(FullXid xid, Bytes state, Lsn record_end) {
    open_.try_emplace(xid, Entry{ByteVector(state.begin(), state.end()), record_end});
}

void PreparedTransactions::remove(FullXid xid) {
    if (const auto found = open_.find(xid); found != open_.end()) {
        if (found->second.prepared_at == Lsn::invalid) {
            obsolete_files_.insert(file_path(xid));
        }
        open_.erase(found);
    }
}

bool PreparedTransactions::needs_flush(Lsn redo) const {
    return !obsolete_files_.empty() || std::ranges::any_of(open_, [&](const auto& entry) {
        return entry.second.prepared_at != Lsn::invalid && entry.second.prepared_at <= redo;
    });
}

void PreparedTransactions::flush(Lsn redo) {
    FileSystem& fs = directory_->fs();
    for (const std::string& path : obsolete_files_) {
        fs.remove(path);
    }
    if (!obsolete_files_.empty()) {
        fs.sync_directory(directory_->path("pg_twophase"));
        obsolete_files_.clear();
    }
    for (auto& [xid, entry] : open_) {
        if (entry.prepared_at != Lsn::invalid && entry.prepared_at <= redo) {
            ByteVector file = entry.state;
            append_value(file, crc32c(entry.state));
            replace_file(fs, file_path(xid), file);
            entry.prepared_at = Lsn::invalid;
        }
    }
}

}  // namespace walkit
