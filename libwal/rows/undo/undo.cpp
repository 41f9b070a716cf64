#include "libwal/rows/undo/undo.h"

#include "heapfile/base/shell_word.h"
#include "libwal/rows/row_text.h"
#include "libwal/rows/undo/undo_head.h"
#include "libwal/rows/undo/undo_statements.h"

namespace walkit {
namespace {

std::string source_arguments(const RecoveryOptions& options, const ChangeReader& reader) {
    if (!reader.start().source_is_older) {
        return "-D BACKUP -p ARCHIVE";
    }
    std::string arguments = "-D " + shell_word(reader.request().typed_source);
    for (const std::string& path : options.wal.paths) {
        arguments += " -p " + shell_word(path);
    }
    // A command may hold a secret.
    return arguments + (options.wal.restore_command ? " --restore-command COMMAND" : "");
}

void write_spool(const Spool& spool, const std::function<void(std::string_view)>& write) {
    // Whole lines, so that a terminal's filter never sees half a character.
    std::string pending;
    ByteVector buffer(256 << 10);
    for (std::uint64_t offset = 0; offset < spool.size(); offset += buffer.size()) {
        const MutableBytes piece = MutableBytes(buffer).first(
            std::min<std::uint64_t>(buffer.size(), spool.size() - offset));
        spool.read(offset, piece);
        const std::size_t lines = as_text(piece).rfind('\n') + 1;
        if (lines > 0) {
            write(pending.append(as_text(piece.first(lines))));
            pending.clear();
        }
        pending.append(as_text(piece.subspan(lines)));
    }
}

/// Changes are netted in stages. A stage ends where a row was changed in between by a transaction
/// that is not selected, or where memory is full. The script undoes the newest stage first.
class UndoWriter {
public:
    UndoWriter(ChangeReader& reader, const RecoveryOptions& options, OnConflict on_conflict)
        : reader_(reader),
          most_memory_(options.memory / 4),
          on_conflict_(on_conflict),
          images_(reader),
          net_(reader),
          head_(source_arguments(options, reader)) {}

    void take(const ChangeBatch& batch) {
        kept_versions_.insert(batch.versions.begin(), batch.versions.end());
        for (const Commit& commit : batch.commits) {
            note_ddl(commit);
        }
        for (const RowChange& change : batch.changes) {
            if (images_.load(change)) {
                take(change);
            }
        }
        constexpr std::size_t most_versions = 256;
        if (is_full(kept_versions_.size(), most_versions)) {
            end_stage(false);
            kept_versions_.clear();
        }
    }

    void finish(Shortfalls& shortfalls, const std::function<void(std::string_view)>& write) {
        end_stage(true);
        const std::set<std::string> readers_shortfalls = shortfalls.reported();
        for (const UndoHead::Remainder& remainder : head_.remainders()) {
            shortfalls.add(remainder.text);
        }
        for (const std::string& text : readers_shortfalls) {
            head_.add_remainder(text);
        }
        const Lsn from = std::max(reader_.start().checkpoint.redo, reader_.start().first_commit);
        write(head_.comments(database_name_, from, reader_.end()));
        if (stages_.empty()) {
            return;
        }
        write(sql_comment("") +
              sql_comment("Run it with psql, as a superuser. It is one transaction, and each "
                          "statement is guarded.") +
              sql_comment("Triggers and cascades do not fire, because what they changed is undone "
                          "here too.") +
              "\\set ON_ERROR_STOP on\n" + sql_settings(present_->tables.encoding()) +
              "BEGIN ISOLATION LEVEL READ COMMITTED;\n"
              "SET LOCAL session_replication_role = replica;\n"
              "SET LOCAL work_mem = '256MB'; SET LOCAL jit = off;\n" +
              undo_procedures(on_conflict_));
        for (auto stage = stages_.rbegin(); stage != stages_.rend(); ++stage) {
            for (const auto& [set, sql] : *stage) {
                write(sql.staging);
                write_spool(set.lines, write);
                write(sql.first);
            }
            for (const auto& [set, sql] : *stage) {
                write(sql.second);
                if (set.direct) {
                    write_spool(set.direct->lines, write);
                    write(sql.after_direct_rows);
                }
            }
        }
        for (const Stage& stage : stages_) {
            for (const auto& [set, sql] : stage) {
                write(sql.checks);
            }
        }
        write("COMMIT;\n");
    }

private:
    using Stage = std::vector<std::pair<RowSet, SetStatements>>;

    /// A row that moves between partitions must stay in one stage with its insert.
    bool is_full(std::uint64_t used, std::uint64_t most) const {
        return used > (net_.is_moving() ? 2 * most : most);
    }

    /// Only a selection of whole transactions is meant to cover their DDL.
    bool covers_ddl(Oid database, Oid table) const {
        const TableSelection& selection = reader_.selection();
        return reader_.request().kinds.empty() && reader_.request().conditions.empty() &&
               selection.allows_database(database) &&
               (!selection.names_tables() || selection.names(database, table));
    }

    void note_ddl(const Commit& commit) {
        // Tables come before their indexes and sequences, which would fill the head.
        bool drops_table = false;
        std::uint64_t dropped_besides = 0;
        for (const SchemaChange& change : reader_.names().changes_at(commit.lsn)) {
            if (!covers_ddl(change.database, change.oid) ||
                change.action == SchemaChange::Action::truncate) {
                continue;
            }
            const bool is_drop = change.action == SchemaChange::Action::drop;
            if (is_drop && change.object == "table") {
                head_.add_lost_table("DROP TABLE", change.name, commit.xid, false);
                drops_table = true;
            } else if (is_drop && drops_table &&
                       (change.object.ends_with("index") || change.object == "sequence")) {
                ++dropped_besides;
            } else {
                head_.add_remainder(fmt::format("{} of {} {} in transaction {} cannot be undone",
                                                action_name(change.action), change.object,
                                                change.name, commit.xid));
            }
        }
        if (dropped_besides > 0) {
            head_.add_remainder(
                fmt::format("DROP of indexes and sequences in transaction {} cannot be undone; "
                            "there were {}",
                            commit.xid, dropped_besides));
        }
        for (const ColumnChange& change : reader_.names().column_changes_at(commit.lsn)) {
            if (covers_ddl(change.database, change.table_oid)) {
                head_.add_remainder(
                    fmt::format("{} COLUMN {} of {} in transaction {} cannot be undone",
                                change.action, change.column, change.table, commit.xid));
            }
        }
    }

    void enter_database(const Relation& relation) {
        if (database_ != Oid::invalid && database_ != relation.database) {
            throw Error(
                "the changes are in the databases {} and {}, and one transaction can undo only "
                "those of one; choose it with -d",
                quote_identifier(database_name_), quote_identifier(relation.name.database));
        }
        database_ = relation.database;
        if (!present_) {
            database_name_ = relation.name.database;
            // Nothing is undone unless the foreign keys are known.
            std::shared_ptr<CatalogMoment> moment =
                reader_.versions().moment(database_, {reader_.end()});
            foreign_keys_ = read_foreign_key_rules(moment->tables);
            database_name_ = moment->tables.database().name;
            present_ = std::move(moment);
        }
    }

    /// Throws DataError if it is gone or not known.
    const UndoTable& table_now(const TableVersion& version) {
        if (version.table == nullptr) {
            throw DataError("{}", version.unknown_because);
        }
        const Relation& then = *version.table->relation;
        enter_database(then);
        if (const auto known = tables_.find(then.row.oid); known != tables_.end()) {
            return known->second;
        }
        const Relation* now = present_->catalog.find(database_, then.row.oid);
        if (now == nullptr) {
            throw DataError("the table has been dropped since");
        }
        return tables_.try_emplace(then.row.oid, present_->tables, present_->tables.describe(*now))
            .first->second;
    }

    void take(const RowChange& change) {
        const std::string& name = change.version->name;
        const bool truncates = change.head.kind == ChangeKind::truncate;
        head_.count_transaction(change.commit);
        if (truncates) {
            head_.add_lost_table("TRUNCATE", name, change.commit.xid, true);
        }
        try {
            const UndoTable& table = table_now(*change.version);
            if (truncates) {
                if (const std::uint64_t rows = net_.truncate(table); rows > 0) {
                    head_.count_failure(name, "the table was truncated afterwards", rows);
                }
                return;
            }
            images_.require_no_doubt();
            if (is_full(net_.memory(), most_memory_) || !net_.add(change, table, images_)) {
                end_stage(false);
                net_.add(change, table, images_);
            }
            head_.count_change(name, change.head.kind);
        } catch (const DataError& error) {
            if (!truncates) {
                head_.count_failure(name, error.what());
            }
        }
    }

    void end_stage(bool is_newest) {
        const UndoFailureSink fail = [&](const std::string& table, const std::string& why) {
            head_.count_failure(table, why);
        };
        const UndoContext context{on_conflict_, reader_.version(), reader_.next_xid(),
                                  foreign_keys_};
        Stage stage;
        for (RowSet& set :
             sort_into_sets(net_.rows(), foreign_keys_, on_conflict_, is_newest, reader_, fail)) {
            SetStatements sql = make_set_statements(set, ++sets_, context);
            stage.emplace_back(std::move(set), std::move(sql));
        }
        net_.clear();
        if (!stage.empty()) {
            stages_.push_back(std::move(stage));
        }
    }

    ChangeReader& reader_;
    std::uint64_t most_memory_;
    OnConflict on_conflict_;
    ChangeImages images_;
    NetRows net_;
    UndoHead head_;
    Oid database_{};
    std::string database_name_;
    std::shared_ptr<CatalogMoment> present_;
    std::vector<ForeignKeyRule> foreign_keys_;
    std::map<Oid, UndoTable> tables_;
    std::set<std::shared_ptr<const TableVersion>> kept_versions_;
    std::deque<Stage> stages_;
    std::size_t sets_ = 0;
};

}  // namespace

void write_undo_script(FileSystem& fs, const RecoveryOptions& options, ChangeRequest request,
                       OnConflict on_conflict, Shortfalls& shortfalls,
                       const std::function<void(std::string_view)>& write) {
    request.type_settings = sql_type_settings();
    ChangeReader reader(fs, options, request, shortfalls, true);
    UndoWriter writer(reader, options, on_conflict);
    reader.run([&](const ChangeBatch& batch) { writer.take(batch); });
    writer.finish(shortfalls, write);
}

}  // namespace walkit
