// A table's rows at any moment, and their changes, as walrows gives them.
#pragma once

#include <wal/source.h>
#include <wal/types.h>

#include <chrono>
#include <memory>
#include <optional>

namespace wal {

/// A view of one row. It, and the text that it hands out, last until the handler returns. All text
/// is UTF-8. Columns count from 0; dropped and virtual ones are left out.
class WAL_API Row {
public:
    Row(const Row&) = delete;
    Row& operator=(const Row&) = delete;

    /// 0 if not even the table's columns are known.
    std::size_t size() const noexcept;
    std::string_view name(std::size_t column) const;
    /// Nothing if it has no column of exactly that name.
    std::optional<std::size_t> find(std::string_view column_name) const noexcept;

    /// The value as the server prints it in time zone UTC, or nothing for NULL. A value that is
    /// unavailable throws Error, which says why.
    std::optional<std::string_view> value(std::size_t column) const;
    std::optional<std::string_view> value(std::string_view column_name) const;

    /// Only the rows of a Change can lack anything.
    bool is_available(std::size_t column) const;
    /// Whether its columns are known, and all their values.
    bool is_complete() const noexcept;

private:
    friend struct Bodies;
    struct Body;
    WAL_PRIVATE explicit Row(const Body* body) : body_(body) {}

    const Body* body_;
};

/// Set what differs from the defaults, then call run:
///     wal::Rows rows(wal::Source("backup"), "shop", "public.orders");
///     rows.target(wal::Target().xid(xid).exclusive()).run([](const wal::Row& row) { ... });
class WAL_API Rows {
public:
    /// `table` is written as in SQL. A partitioned table stands for its partitions.
    Rows(const Source& source, const std::string& database, const std::string& table);
    Rows(Rows&& other) noexcept;
    Rows& operator=(Rows&& other) noexcept;
    ~Rows();

    Rows& target(const Target& moment);
    /// Only these, in this order.
    Rows& columns(const std::vector<std::string>& names);

    /// 0, the default, means one thread for each core.
    Rows& jobs(std::size_t count);
    /// What does not fit goes to $TMPDIR. The default is 1 GB, and the least 16 MB.
    Rows& memory(std::uint64_t bytes);
    /// Hears of what the result may lack, such as a catalog that could not be read whole. Without a
    /// handler, the first of these ends the run with Error.
    Rows& on_shortfall(MessageHandler handler);
    /// Warnings are otherwise dropped.
    Rows& on_warning(MessageHandler handler);
    Rows& on_progress(ProgressHandler handler);

    /// Hands over the rows in the order of their pages. If it throws, those are not the table.
    void run(const std::function<void(const Row&)>& handler);

    /// Of the last run: the position in the WAL that the rows are of.
    Lsn end_lsn() const noexcept;

private:
    struct Body;
    std::unique_ptr<Body> body_;
};

/// A view of one committed change. It lasts until the handler returns.
class WAL_API Change {
public:
    enum class Kind : std::uint8_t { insert, update, remove, truncate };

    Change(const Change&) = delete;
    Change& operator=(const Change&) = delete;

    Kind kind() const noexcept;
    /// "shop.public.orders", as it was named then; its file's numbers if that is not known. A
    /// partition goes by its own name.
    std::string_view table() const noexcept;
    Lsn lsn() const noexcept;
    /// The top-level transaction, and its commit record.
    Xid xid() const noexcept;
    Lsn commit_lsn() const noexcept;
    std::chrono::sys_time<std::chrono::microseconds> commit_time() const noexcept;

    /// Null only if this kind of change has no such row.
    const Row* old_row() const noexcept;
    const Row* new_row() const noexcept;

private:
    friend struct Bodies;
    struct Body;
    WAL_PRIVATE explicit Change(const Body* body) : body_(body) {}

    const Body* body_;
};

/// The committed changes that meet every condition that is set, in commit order. They need no
/// logical decoding and no replica identity.
class WAL_API Changes {
public:
    explicit Changes(const Source& source);
    Changes(Changes&& other) noexcept;
    Changes& operator=(Changes&& other) noexcept;
    ~Changes();

    /// Each of these may be repeated.
    Changes& database(const std::string& name);
    Changes& table(const std::string& name);
    Changes& xid(Xid transaction);

    /// These choose whole transactions by their commits: from `start`, and before `end`; from
    /// `since`, and up to `until`.
    Changes& start(Lsn position);
    Changes& end(Lsn position);
    Changes& since(std::chrono::system_clock::time_point time);
    Changes& until(std::chrono::system_clock::time_point time);
    /// Waits for more at the end of the WAL. Progress is reported meanwhile, so that it can cancel.
    Changes& follow(bool on = true);

    /// These are as in Rows. A shortfall is, for example, a transaction that began before the WAL
    /// at hand.
    Changes& jobs(std::size_t count);
    Changes& memory(std::uint64_t bytes);
    Changes& on_shortfall(MessageHandler handler);
    Changes& on_warning(MessageHandler handler);
    Changes& on_progress(ProgressHandler handler);

    void run(const std::function<void(const Change&)>& handler);

    /// Of the last run: the part of the WAL in which commits were looked for. A run that starts at
    /// this end gives the changes that come next, if this one had no `until` or `xid`.
    Lsn start_lsn() const noexcept;
    Lsn end_lsn() const noexcept;

private:
    struct Body;
    std::unique_ptr<Body> body_;
};

}  // namespace wal
