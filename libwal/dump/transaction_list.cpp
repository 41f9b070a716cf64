#include "libwal/dump/transaction_list.h"

#include <utility>

#include "libwal/dump/relation_names.h"
#include "libwal/dump/transaction_tracker.h"

namespace walkit {
namespace {

struct TableRows {
    Locator locator;
    const NamedFile* file;  ///< Null if the name is not known.
    RowCounts counts;
};

class TransactionList final : public DumpReport {
public:
    TransactionList(TransactionListOptions options, Output output)
        : options_(std::move(options)),
          output_(std::move(output)),
          tracker_([this](const TrackedTransaction& transaction) { list(transaction); }) {}

    bool consume(const RecordRun& run) override {
        tracker_.add(run);
        flush();
        return listed_ < options_.limit;
    }

    void finish() override {
        if (options_.lists_unfinished) {
            tracker_.finish();
            flush();
        }
    }

private:
    void flush() {
        output_(out_.view());
        out_.clear();
    }

    std::span<const SchemaChange> changes_of(const TrackedTransaction& transaction) const {
        return options_.names != nullptr ? options_.names->changes_at(transaction.last_record)
                                         : std::span<const SchemaChange>();
    }

    std::span<const ColumnChange> column_changes_of(const TrackedTransaction& transaction) const {
        return options_.names != nullptr
                   ? options_.names->column_changes_at(transaction.last_record)
                   : std::span<const ColumnChange>();
    }

    bool is_wanted(const TrackedTransaction& transaction) const {
        const RecordFilter& filter = options_.filter;
        if (transaction.selected.records > 0) {
            return true;
        }
        if (!filter.relation || !filter.block_numbers.empty() || !filter.allows(transaction.xid)) {
            return false;
        }
        const auto is_its_file = [&](const Locator& locator) {
            return filter.relation(locator, transaction.last_record);
        };
        const auto is_its_column = [&](const ColumnChange& change) {
            const NamedFile* file =
                options_.names->find(change.database, change.table_oid, transaction.last_record);
            return file != nullptr && is_its_file(file->locator);
        };
        return options_.relation_commits.contains(transaction.last_record) ||
               std::ranges::any_of(column_changes_of(transaction), is_its_column) ||
               std::any_of(transaction.removed_files.begin(), transaction.removed_files.end(),
                           is_its_file);
    }

    void list(const TrackedTransaction& transaction) {
        if (listed_ == options_.limit || transaction.last_record < options_.ending_from ||
            !is_wanted(transaction)) {
            return;
        }
        ++listed_;
        gather_tables(transaction);
        if (options_.form == OutputForm::json) {
            write_json(transaction);
        } else {
            write_text(transaction);
        }
    }

    /// A table that was truncated or rewritten on the way has several files.
    void gather_tables(const TrackedTransaction& transaction) {
        tables_.clear();
        std::map<std::pair<Oid, Oid>, std::size_t> places;
        for (const auto& [locator, counts] : transaction.rows) {
            const NamedFile* file = options_.names != nullptr
                                        ? options_.names->find(locator, counts.sample_change)
                                        : nullptr;
            const std::size_t place =
                file != nullptr
                    ? places.try_emplace({file->database, file->relation}, tables_.size())
                          .first->second
                    : tables_.size();
            if (place == tables_.size()) {
                tables_.push_back({locator, file, counts});
            } else {
                tables_[place].counts += counts;
            }
        }
    }

    void write_text(const TrackedTransaction& transaction) {
        out_.put("xid ", transaction.xid, ": ", outcome_name(transaction.outcome));
        if (transaction.time) {
            out_.put(' ', *transaction.time);
        }
        out_.put(", lsn ", transaction.first_record, " to ", transaction.last_record, ", ",
                 transaction.volume.bytes, " bytes");
        for (const TableRows& table : tables_) {
            write_rows_text(table);
        }
        const std::span<const SchemaChange> changes = changes_of(transaction);
        for (const SchemaChange& change : changes) {
            out_.put("; ", action_name(change.action), ' ');
            if (change.object != "table") {
                out_.put(change.object, ' ');
            }
            if (!change.old_name.empty()) {
                out_.put(printable(change.old_name), " TO ");
            }
            out_.put(printable(change.name));
        }
        for (const ColumnChange& change : column_changes_of(transaction)) {
            out_.put("; ALTER ", printable(change.table), ' ', change.action, " COLUMN ",
                     printable(change.column), change.detail.empty() ? "" : " ",
                     printable(change.detail));
        }
        for (const Locator& locator : transaction.removed_files) {
            if (options_.names == nullptr ||
                options_.names->find(locator, transaction.last_record) == nullptr) {
                out_.put("; removes file ", locator);
            }
        }
        out_.put('\n');
    }

    void write_rows_text(const TableRows& table) {
        if (table.file == nullptr) {
            out_.put("; ", table.locator);
        } else if (table.file->is_catalog || table.file->kind == RelationKind::toast_table) {
            return;  // These rows only repeat what the DDL and the tables' own rows say.
        } else {
            out_.put("; ", printable(table.file->text));
        }
        const char* separator = ": ";
        for (const auto& [count, verb] : {std::pair{table.counts.inserted, " inserted"},
                                          std::pair{table.counts.updated, " updated"},
                                          std::pair{table.counts.deleted, " deleted"}}) {
            if (count > 0) {
                out_.put(std::exchange(separator, ", "), count, verb);
            }
        }
    }

    void write_json(const TrackedTransaction& transaction) {
        json_.begin_object();
        json_.field("xid", transaction.xid);
        json_.field("outcome", outcome_name(transaction.outcome));
        json_.field("time", transaction.time);
        json_.field("first_lsn", transaction.first_record);
        json_.field("last_lsn", transaction.last_record);
        json_.field("end_lsn", transaction.end);
        write_volume(transaction.volume, json_);
        json_.field("subtransactions", transaction.subtransactions);
        json_.begin_array("tables");
        for (const TableRows& table : tables_) {
            json_.begin_object();
            write_relation(table.locator, table.file, json_);
            json_.field("inserted", table.counts.inserted);
            json_.field("updated", table.counts.updated);
            json_.field("deleted", table.counts.deleted);
            json_.end_object();
        }
        json_.end_array();
        json_.begin_array("ddl");
        for (const SchemaChange& change : changes_of(transaction)) {
            json_.begin_object();
            json_.field("action", action_name(change.action));
            json_.field("object", change.object);
            json_.field("name", std::string_view(change.name));
            if (!change.old_name.empty()) {
                json_.field("old_name", std::string_view(change.old_name));
            }
            json_.end_object();
        }
        json_.end_array();
        json_.begin_array("columns");
        for (const ColumnChange& change : column_changes_of(transaction)) {
            json_.begin_object();
            json_.field("action", change.action);
            json_.field("table", std::string_view(change.table));
            json_.field("column", std::string_view(change.column));
            if (!change.detail.empty()) {
                json_.field("detail", std::string_view(change.detail));
            }
            json_.end_object();
        }
        json_.end_array();
        json_.array("removed_files", transaction.removed_files);
        json_.end_object();
    }

    TransactionListOptions options_;
    Output output_;
    TransactionTracker tracker_;
    TextBuffer out_;
    JsonWriter json_{out_};
    std::vector<TableRows> tables_;
    std::uint64_t listed_ = 0;
};

}  // namespace

std::unique_ptr<DumpReport> make_transaction_list(TransactionListOptions options, Output output) {
    return std::make_unique<TransactionList>(std::move(options), std::move(output));
}

}  // namespace walkit
