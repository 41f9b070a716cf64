// One verdict on a backup and its WAL. Neither is changed.
#pragma once

#include <array>
#include <chrono>

#include "heapfile/inspect/report.h"
#include "libwal/recovery/open_source.h"

namespace walkit {

struct ProofRequest {
    RecoveryOptions recovery;
    BackupChoice backup_choice;
    std::optional<std::chrono::seconds> max_age;
    /// For one of several runs: whether a piece of work, by its number, is this run's. Empty for
    /// all.
    std::function<bool(std::uint64_t)> owns;
    std::size_t limit = SIZE_MAX;  ///< On the findings and the manifest's problems that are listed.
};

struct ProofStep {
    enum class Outcome : std::uint8_t { not_checked, passed, failed };

    std::string_view name;
    Outcome outcome = Outcome::not_checked;
    std::string summary;
    std::vector<std::string> details;
};

std::string_view outcome_name(ProofStep::Outcome outcome);

/// The targets at which recovery can stop.
struct RecoverableSpan {
    Lsn first{};
    Lsn last{};
    Timestamp first_time{};
    /// That of the last commit or, if the WAL has none after the first time, that time.
    Timestamp last_time{};
};

struct Proof {
    ProofStep manifest{"manifest"};
    ProofStep wal{"wal"};
    ProofStep check{"check"};
    ProofStep age{"age"};

    /// If it was chosen among several.
    std::optional<std::string> backup_name;
    std::uint64_t files_verified = 0;
    std::uint64_t bytes_verified = 0;
    /// These are known once the WAL has been replayed.
    std::optional<RecoverySummary> replayed;
    std::optional<RecoverableSpan> span;
    std::optional<FindingReport> report;

    std::array<const ProofStep*, 4> steps() const { return {&manifest, &wal, &check, &age}; }
    bool holds() const;
};

/// What is wrong with the backup or its WAL fails a step. What keeps this run from telling, such as
/// a file that it may not read, throws.
Proof prove_backup(FileSystem& fs, ProofRequest request);

}  // namespace walkit
