#include "libwal/rows/undo/undo_head.h"

#include "heapfile/base/shell_word.h"
#include "heapfile/base/timestamp.h"
#include "libwal/rows/row_text.h"

namespace walkit {

void UndoHead::count_transaction(const Commit& commit) {
    if (commit.lsn != last_.lsn) {
        first_ = transactions_++ == 0 ? commit : first_;
        last_ = commit;
    }
}

void UndoHead::add_remainder(const std::string& text, const std::string& command) {
    if (known_remainders_.insert(text).second) {
        remainders_.push_back({text, command});
    }
}

void UndoHead::add_lost_table(std::string_view command, const std::string& table, Xid xid,
                              bool exists) {
    add_remainder(
        fmt::format(
            "{} {} in transaction {} cannot be undone from the WAL, which does not hold its rows",
            command, table, xid),
        fmt::format("walrows {} -t {} --target-xid {} --exclusive --format sql{}", source_,
                    shell_word(table), xid, exists ? " --into recovered" : ""));
}

std::vector<UndoHead::Remainder> UndoHead::remainders() const {
    std::vector<Remainder> all = remainders_;
    all.reserve(all.size() + failures_.size());
    for (const auto& [failure, rows] : failures_) {
        all.push_back({fmt::format("{} of {} cannot be undone: {}", counted(rows, "row"),
                                   failure.first, failure.second)});
    }
    return all;
}

std::string UndoHead::comments(const std::string& database, Lsn from, Lsn to) const {
    std::string text;
    if (transactions_ == 0) {
        text = sql_comment(fmt::format(
            "No row change between {} and {} was selected, so this undoes nothing.", from, to));
    } else {
        const std::string which =
            transactions_ == 1 ? fmt::format("transaction {}, committed at {}", first_.xid,
                                             to_iso8601(first_.time))
                               : fmt::format("{} transactions, from {} at {} to {} at {}",
                                             transactions_, first_.xid, to_iso8601(first_.time),
                                             last_.xid, to_iso8601(last_.time));
        text = sql_comment(
            fmt::format("This undoes, in database {}, {}:", quote_identifier(database), which));
    }
    for (const auto& [table, counts] : changes_) {
        text += sql_comment(fmt::format("    {}: {} inserted, {} updated, {} deleted", table,
                                        counts[0], counts[1], counts[2]));
    }
    const std::vector<Remainder> all = remainders();
    text += all.empty() ? "" : sql_comment("") + sql_comment("What it cannot undo:");
    for (const Remainder& remainder : all) {
        text += sql_comment("    " + remainder.text + '.');
        if (!remainder.command.empty()) {
            text += sql_comment("    From a backup made before it, this brings them back:") +
                    sql_comment("        " + remainder.command);
        }
    }
    return text;
}

}  // namespace walkit
