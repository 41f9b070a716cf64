// Reads records in log order.
#pragma once

#include <wal/source.h>
#include <wal/types.h>

#include <chrono>
#include <memory>
#include <optional>

namespace wal {

/// A view of one record. It, and the bytes that it hands out, last until the reader moves on.
class WAL_API Record {
public:
    Record(const Record&) = delete;
    Record& operator=(const Record&) = delete;

    Lsn lsn() const noexcept;
    /// The LSN that redo stamps on pages.
    Lsn end_lsn() const noexcept;
    Lsn previous_lsn() const noexcept;
    Xid xid() const noexcept;
    std::uint32_t total_length() const noexcept;
    std::uint8_t manager_id() const noexcept;
    std::uint8_t info() const noexcept;
    Bytes main_data() const noexcept;

    /// As pg_waldump names them: "Heap2" and "MULTI_INSERT+INIT".
    std::string manager() const;
    std::string type() const;
    /// The line that this release's pg_waldump prints, without the line break.
    std::string text() const;
    /// Its own fields as one JSON object, as waldump prints them: {"offnum":3,...}. They have the
    /// same names in all releases. An extension's record has none.
    std::string fields() const;
    /// One of those: a string's text, or else the value's JSON. Nothing if it is absent or null.
    std::optional<std::string> field(std::string_view name) const;

    std::size_t block_count() const noexcept;
    /// `index` counts from 0, and is not the block's id.
    Block block(std::size_t index) const;
    /// Expands that block's page image into `page`. False if it has none.
    bool copy_image(std::size_t index, std::span<std::uint8_t, page_size> page) const;

    /// Nothing if the record is of another type.
    std::optional<MultiInsert> multi_insert() const;

private:
    friend class Reader;
    struct Body;
    WAL_PRIVATE explicit Record(const Body& body) : body_(&body) {}

    const Body* body_;
};

class WAL_API Reader {
public:
    /// `path` is anything that waldump's -p takes: a pg_wal, an archive, a tar file. Reading begins
    /// with the oldest record, and follows the history of `timeline`; 0 means the newest.
    explicit Reader(const std::string& path, std::uint32_t timeline = 0);
    /// Reading begins with the first record at or after `start`, and seek goes no further back.
    /// Lsn{} means the oldest record, which a restore command cannot tell.
    Reader(const Archive& archive, Lsn start, std::uint32_t timeline = 0);
    Reader(Reader&& other) noexcept;
    Reader& operator=(Reader&& other) noexcept;
    ~Reader();

    LogFormat format() const noexcept;

    /// Goes to the first record that starts at or after `lsn`.
    void seek(Lsn lsn);
    /// Null at the clean end of the log. Damage, or a gap with WAL after it, throws DamageError.
    const Record* next();
    /// The same, but at the end of the log it waits for more, also on a new timeline. Null if none
    /// came within about `patience`; the next call then goes on from the same place.
    const Record* follow(std::chrono::milliseconds patience);

private:
    struct Body;
    std::unique_ptr<Body> body_;
};

}  // namespace wal
