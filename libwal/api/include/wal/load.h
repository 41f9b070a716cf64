// Loads rows into a table of a stopped cluster, with WAL, as walload does.
#pragma once

#include <wal/types.h>

#include <functional>
#include <memory>

namespace wal {

/// Set what differs from the defaults, call run, then read the results:
///     wal::Load load("data", "shop", "public.orders");
///     load.csv().freeze().file("orders.csv").run();
class WAL_API Load {
public:
    /// `table` is written as in SQL.
    Load(const std::string& data_directory, const std::string& database, const std::string& table);
    Load(Load&& other) noexcept;
    Load& operator=(Load&& other) noexcept;
    ~Load();

    /// Adds an input file, which may be compressed. All are loaded in one transaction.
    Load& file(const std::string& path);
    /// Makes all rows frozen and all pages all-visible. The table must be empty.
    Load& freeze(bool on = true);

    /// These mean what COPY's options do. The default format is text.
    Load& columns(const std::string& list);
    Load& csv(bool on = true);
    Load& header(bool on = true);
    Load& delimiter(char character);
    Load& null(const std::string& text);
    Load& quote(char character);
    Load& escape(char character);
    Load& encoding(const std::string& name);
    /// For timestamptz values that name no zone.
    Load& time_zone(const std::string& name);

    /// 0, the default, means one thread for each core.
    Load& jobs(std::size_t count);
    /// On by default. Off, a power cut may leave the cluster unusable.
    Load& sync(bool on);
    /// Gets remarks on input that loaded but may be a mistake. They are otherwise dropped.
    Load& on_warning(std::function<void(std::string_view)> handler);
    /// Counts the input. A load that is cancelled leaves the cluster as it was.
    Load& on_progress(ProgressHandler handler);

    /// Throws Error. The server then shows none of the rows, unless the message says otherwise.
    void run();

    /// Of the last run.
    std::uint64_t rows() const noexcept;

private:
    struct Body;
    std::unique_ptr<Body> body_;
};

}  // namespace wal
