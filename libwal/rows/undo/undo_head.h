// The comments that open an undo script: what it undoes, and what it cannot.
#pragma once

#include <map>

#include "libwal/rows/changes/change_reader.h"

namespace walkit {

class UndoHead {
public:
    /// `source` is how the user would name a backup that has the lost tables: "-D BACKUP -p WAL".
    explicit UndoHead(std::string source) : source_(std::move(source)) {}

    void count_transaction(const Commit& commit);
    void count_change(const std::string& table, ChangeKind kind) {
        ++changes_[table].at(raw(kind));
    }
    void count_failure(const std::string& table, const std::string& why, std::uint64_t rows = 1) {
        failures_[{table, why}] += rows;
    }
    /// For TRUNCATE and DROP, whose rows are not in the WAL.
    void add_lost_table(std::string_view command, const std::string& table, Xid xid, bool exists);
    /// For anything else that stays.
    void add_remainder(const std::string& text, const std::string& command = {});

    struct Remainder {
        std::string text;
        std::string command;  ///< That brings the rows back, if there is one.
    };
    /// All that is not undone.
    std::vector<Remainder> remainders() const;
    std::string comments(const std::string& database, Lsn from, Lsn to) const;

private:
    std::string source_;
    std::uint64_t transactions_ = 0;
    Commit first_;
    Commit last_;
    std::map<std::string, std::array<std::uint64_t, 3>> changes_;
    std::map<std::pair<std::string, std::string>, std::uint64_t> failures_;
    std::vector<Remainder> remainders_;
    std::set<std::string> known_remainders_;
};

}  // namespace walkit
