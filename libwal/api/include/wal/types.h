// The values that the rest of libwal speaks in.
//
// A plain struct here never changes, and most mirror a format of PostgreSQL's. Whatever may grow is
// a class with a hidden body, so that a program keeps working with later builds of the library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#define WAL_API __attribute__((visibility("default")))
#define WAL_PRIVATE __attribute__((visibility("hidden")))

namespace wal {

/// Every expected failure. The message names the file, the position and the cause. One that is
/// of none of the kinds below is a refusal, such as a target that the WAL does not reach.
class WAL_API Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Stored bytes break their format: in the WAL, a cluster, a backup or the input of a load.
class WAL_API DamageError : public Error {
public:
    using Error::Error;
};

/// The operating system refused, or a request to a bucket failed. It says nothing about the data.
class WAL_API IoError : public Error {
public:
    IoError(const std::string& message, std::error_code reason) : Error(message), code_(reason) {}

    std::error_code code() const noexcept { return code_; }

private:
    std::error_code code_;
};

/// The arguments or the settings are wrong, whatever the data.
class WAL_API UsageError : public Error {
public:
    using Error::Error;
};

/// A progress handler returned false.
class WAL_API Cancelled : public Error {
public:
    using Error::Error;
};

/// How far a long call has come in its present step. Steps may repeat, and then count from 0 again.
struct Progress {
    enum class Step : std::uint8_t { reading_files, replaying_wal };

    Step step = Step::reading_files;
    std::uint64_t done = 0;   ///< In bytes.
    std::uint64_t total = 0;  ///< An estimate, never less than `done`; 0 if there is none.
};

// The handlers of one call may run on any thread, but never two at once. An exception from a
// handler ends the call, and comes out of it unchanged.

/// Returning false ends the call with Cancelled.
using ProgressHandler = std::function<bool(const Progress&)>;
using MessageHandler = std::function<void(std::string_view)>;

/// The library's release, such as "0.1.0".
WAL_API std::string_view version() noexcept;

/// A byte position in the log.
enum class Lsn : std::uint64_t {};
/// A transaction id; 0 means none.
enum class Xid : std::uint32_t {};

/// "16/B374D848".
WAL_API std::string to_string(Lsn lsn);
/// Throws Error unless the text is an LSN in that form.
WAL_API Lsn parse_lsn(std::string_view text);

using Bytes = std::span<const std::uint8_t>;
inline constexpr std::size_t page_size = 8192;

/// What all segments of one cluster's log have in common.
struct LogFormat {
    int pg_version = 0;  ///< The major release, from 13.
    std::uint64_t system_id = 0;
    std::uint32_t segment_size = 16 << 20;
};

/// Names a relation's files.
struct Relation {
    std::uint32_t tablespace = 0;
    std::uint32_t database = 0;
    std::uint32_t filenode = 0;
};

enum class Fork : std::uint8_t { main, free_space_map, visibility_map, init };

/// A record's reference to one page. It borrows its data.
struct Block {
    std::uint8_t id = 0;  ///< Its role, as the record's type defines it.
    Relation relation;
    Fork fork = Fork::main;
    std::uint32_t number = 0;
    bool will_init = false;  ///< Redo builds the page from nothing.
    Bytes data;
};

/// A heap tuple as it is logged: without the header fields that redo works out.
struct Tuple {
    std::uint16_t infomask2 = 0;  ///< The number of columns, and flags.
    std::uint16_t infomask = 0;
    std::uint8_t header_length = 0;  ///< Where the columns start in the whole tuple.
    Bytes body;  ///< The whole tuple from byte 23 on: null bitmap, padding and columns.
};

/// A Heap2 MULTI_INSERT record: rows added to one page. It borrows the tuples' bytes.
struct MultiInsert {
    static constexpr std::uint8_t all_visible_cleared = 0x01;
    static constexpr std::uint8_t last_in_multi = 0x02;
    static constexpr std::uint8_t all_frozen_set = 0x20;  ///< From PostgreSQL 14.

    Relation relation;
    std::uint32_t block = 0;
    std::uint8_t flags = 0;
    /// Each tuple's line pointer. Empty if the record begins the page: they then count from 1.
    std::vector<std::uint16_t> offsets;
    /// Empty when read from a record that holds a page image in their place.
    std::vector<Tuple> tuples;
};

}  // namespace wal
