// Checks a cluster, compares two, or proves a backup, as pagediff and walreplay do. Nothing is
// written. What is wrong with the data is a finding; what keeps a run from telling throws.
#pragma once

#include <wal/source.h>
#include <wal/types.h>

#include <chrono>
#include <memory>
#include <optional>

namespace wal {

/// A view that lasts as long as its report.
class WAL_API Finding {
public:
    /// "shop.public.orders"; else a path, or a part of the cluster such as "pg_xact".
    std::string_view subject() const noexcept;
    /// A name such as "differs" or "damaged_page". Later releases may add names.
    std::string_view problem() const noexcept;
    /// "block 7, item 3, xmax: 0 / 741".
    std::string_view text() const noexcept;

    /// Each gives nothing where it does not apply. `block` is the first, in `fork`.
    std::optional<Relation> relation() const noexcept;
    std::optional<Fork> fork() const noexcept;
    std::optional<std::uint32_t> block() const noexcept;

private:
    friend struct Bodies;
    struct Body;
    WAL_PRIVATE explicit Finding(const Body* body) : body_(body) {}

    const Body* body_;
};

/// All is well only if there are no findings, and nothing that matters to you is unchecked.
class WAL_API Report {
public:
    Report(Report&& other) noexcept;
    Report& operator=(Report&& other) noexcept;
    ~Report();

    /// All are counted, and the first 100,000 are listed.
    std::uint64_t finding_count() const noexcept;
    std::span<const Finding> findings() const noexcept;
    /// What was out of reach, each with its reason.
    std::span<const std::string> unchecked() const noexcept;
    /// What a reader must know, such as that two clusters are at different positions.
    std::span<const std::string> notes() const noexcept;
    /// One line that says what was found, and how much was read.
    std::string_view summary() const noexcept;

private:
    friend struct Bodies;
    struct Body;
    WAL_PRIVATE explicit Report(std::unique_ptr<Body> body);

    std::unique_ptr<Body> body_;
};

/// Whether a server could read all of a cluster. One that needs recovery is checked as its WAL
/// would leave it. The source may have no mapped tablespace and no timeline.
class WAL_API Check {
public:
    explicit Check(const Source& source);
    Check(Check&& other) noexcept;
    Check& operator=(Check&& other) noexcept;
    ~Check();

    /// Only this one. May be repeated.
    Check& relation(const std::string& name);
    /// Only each page by itself, and the visibility maps.
    Check& quick(bool on = true);
    /// For a data directory whose server is running, which is otherwise refused.
    Check& online(bool on = true);

    /// 0, the default, means one thread for each core.
    Check& jobs(std::size_t count);
    /// The default is 1 GB, and the least 16 MB.
    Check& memory(std::uint64_t bytes);
    /// Warnings are otherwise dropped.
    Check& on_warning(MessageHandler handler);
    Check& on_progress(ProgressHandler handler);

    [[nodiscard]] Report run();

private:
    struct Body;
    std::unique_ptr<Body> body_;
};

/// Where two clusters differ, apart from what may differ between a primary and its standby.
class WAL_API Compare {
public:
    Compare(const Source& a, const Source& b);
    Compare(Compare&& other) noexcept;
    Compare& operator=(Compare&& other) noexcept;
    ~Compare();

    /// Compares every byte. It does not go with online.
    Compare& exact(bool on = true);

    /// These are as in Check. Online, the archive of `a` serves both.
    Compare& relation(const std::string& name);
    Compare& online(bool on = true);
    Compare& jobs(std::size_t count);
    Compare& on_warning(MessageHandler handler);
    Compare& on_progress(ProgressHandler handler);

    [[nodiscard]] Report run();

private:
    struct Body;
    std::unique_ptr<Body> body_;
};

/// Whether a backup and its WAL would restore: its manifest, its replay, and a check of the result.
/// The backup is proved if the report has no findings. Each step that fails is a finding whose
/// problem is "failed_step", and whose subject is "manifest", "wal", "check" or "age".
class WAL_API Prove {
public:
    explicit Prove(const Source& source);
    Prove(Prove&& other) noexcept;
    Prove& operator=(Prove&& other) noexcept;
    ~Prove();

    Prove& target(const Target& moment);
    /// Fails if the last commit that can be recovered is older.
    Prove& max_age(std::chrono::seconds age);

    /// These are as in Check.
    Prove& jobs(std::size_t count);
    Prove& memory(std::uint64_t bytes);
    Prove& on_warning(MessageHandler handler);
    Prove& on_progress(ProgressHandler handler);

    [[nodiscard]] Report run();

    /// Of the last run: the first and the last position at which recovery can stop. Nothing if
    /// any step but the age failed.
    std::optional<Lsn> start_lsn() const noexcept;
    std::optional<Lsn> end_lsn() const noexcept;

private:
    struct Body;
    std::unique_ptr<Body> body_;
};

}  // namespace wal
