// Writes records into the segments of a directory.
#pragma once

#include <wal/types.h>

#include <memory>

namespace wal {

/// Nothing is visible or durable before sync, and a writer that ends without it leaves no trace.
/// A writer changes only WAL: to fill a cluster's table, use Load. The append functions return
/// where their record starts.
class WAL_API Writer {
public:
    /// Begins a log on timeline 1, in a directory that is empty or does not exist.
    static Writer create(const std::string& directory, const LogFormat& format);
    /// Goes on after the last record of the newest timeline. The segments must be uncompressed,
    /// and nothing else may be writing to them.
    static Writer open(const std::string& directory);

    Writer(Writer&& other) noexcept;
    Writer& operator=(Writer&& other) noexcept;
    ~Writer();

    LogFormat format() const noexcept;

    /// Any record. Its framing is checked, its content is not. Blocks come in rising order of id.
    Lsn append(std::uint8_t manager_id, std::uint8_t info, Xid xid, std::span<const Block> blocks,
               Bytes main_data);
    /// With all_frozen_set, follows it with the VISIBLE record that sets the map, as COPY does.
    Lsn append_multi_insert(Xid xid, const MultiInsert& insert);
    /// Commits a transaction that has no subtransactions and drops no files, at the present time.
    Lsn append_commit(Xid xid);

    void sync();

private:
    struct Body;
    WAL_PRIVATE explicit Writer(std::unique_ptr<Body> body);

    std::unique_ptr<Body> body_;
};

}  // namespace wal
