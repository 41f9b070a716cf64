#include "libwal/rows/undo/undo_statements.h"

#include <fmt/format.h>

#include <algorithm>

#include "heapfile/types/identifier.h"
#include "libwal/rows/row_text.h"

namespace walkit {
namespace {

using ColumnPlaces = std::span<const std::size_t>;
using ColumnText = std::function<std::string(std::size_t)>;

std::string listed(ColumnPlaces columns, std::string_view separator, const ColumnText& text) {
    std::string list;
    for (const std::size_t column : columns) {
        list.append(list.empty() ? "" : separator).append(text(column));
    }
    return list;
}

std::string all_of_them(std::initializer_list<std::string> tests) {
    std::string conjunction;
    for (const std::string& test : tests) {
        conjunction.append(conjunction.empty() || test.empty() ? "" : "\n        AND ")
            .append(test);
    }
    return conjunction.empty() ? "true" : conjunction;
}

// In all statements, `t` is the table and `s` the set. The set's columns are named by number.
std::string old_value(std::size_t column) {
    return fmt::format("s.old_{}", column + 1);
}
std::string new_value(std::size_t column) {
    return fmt::format("s.new_{}", column + 1);
}

class SetWriter {
public:
    SetWriter(const RowSet& set, std::size_t number, const UndoContext& context)
        : set_(set),
          table_(*set.kind.table),
          context_(context),
          staged_(fmt::format("pg_temp.walrows_{}", number)),
          taken_(staged_ + "_taken"),
          by_key_(set.kind.match == RowMatch::key),
          overwrites_(context.on_conflict == OnConflict::overwrite) {}

    SetStatements write() {
        SetStatements sql;
        if (!set_.direct || !set_.old_columns.empty()) {
            sql = {staging(), fmt::format("\\.\nANALYZE {};\n", staged_)};
        }
        switch (set_.kind.action) {
            case UndoAction::remove:
                sql.first +=
                    guarded("DELETE FROM ONLY " + table_.sql_name + " t USING " + join_with_rows());
                break;
            case UndoAction::update:
                sql.first += guarded(update());
                break;
            case UndoAction::rebuild:
                write_rebuild(sql);
                break;
            case UndoAction::restore:
                if (set_.direct) {
                    write_direct_restore(*set_.direct, sql);
                } else {
                    write_restore(sql);
                }
                break;
        }
        sql.checks = constraint_checks();
        return sql;
    }

private:
    const Type& type_of(std::size_t column) const { return *table_.table->types[column].type; }
    std::string current(std::size_t column) const { return "t." + table_.sql_columns[column]; }
    ColumnText current() const {
        return [this](std::size_t column) { return current(column); };
    }
    static std::string content(ColumnPlaces columns, const ColumnText& value) {
        return fmt::format(R"(ROW({})::text COLLATE "C")", listed(columns, ", ", value));
    }
    std::string same_key(const ColumnText& value) const {
        return listed(table_.key, " AND ", [&](std::size_t column) {
            return sql_equal(current(column), value(column), type_of(column));
        });
    }
    std::string was_left_alone(std::size_t column) const {
        return sql_identical(old_value(column), new_value(column), type_of(column));
    }

    std::string staging() const {
        constexpr std::array<std::string_view, 4> purposes{
            "Remove {} inserted into {}", "Take back the update of {} of {}",
            "Take back the update of {} of {}", "Put back {} deleted from {}"};
        const std::string_view purpose = set_.direct ? "The foreign keys of the {} deleted from {}"
                                                     : purposes.at(raw(set_.kind.action));
        std::vector<std::string> columns;
        const auto add = [&](std::string_view side, std::size_t column) {
            columns.push_back(fmt::format("    {}_{} {}", side, column + 1,
                                          to_string(sql_base_type(table_.table->types[column]))));
            return printable(table_.sql_columns[column]);
        };
        std::vector<std::string> meanings;
        meanings.reserve(set_.old_columns.size() + set_.new_columns.size() + 1);
        for (const std::size_t column : set_.old_columns) {
            meanings.push_back(add("old", column) + ", before");
        }
        for (const std::size_t column : set_.new_columns) {
            meanings.push_back(add("new", column) + ", as the change left it");
        }
        if (!by_key_) {
            columns.emplace_back("    writer text");
            meanings.emplace_back("the transaction");
        }
        std::string sql = '\n' +
                          sql_comment(fmt::format(fmt::runtime(purpose), counted(set_.count, "row"),
                                                  table_.sql_name)) +
                          fmt::format("CREATE TEMPORARY TABLE {} (\n", staged_);
        for (std::size_t index = 0; index < columns.size(); ++index) {
            sql += columns[index] + (index + 1 < columns.size() ? ", " : " ") +
                   sql_comment(meanings[index]);
        }
        return sql + fmt::format(") ON COMMIT DROP;\nCOPY {} FROM stdin;\n", staged_);
    }

    /// Whether the row is still as the change left it, in the columns that matter.
    std::string is_as_left() const {
        std::string tests;
        for (const std::size_t column : overwrites_ ? ColumnPlaces() : set_.new_columns) {
            const auto change = set_.changed.find(column);
            if (set_.kind.action != UndoAction::remove && change == set_.changed.end()) {
                continue;
            }
            const std::string test =
                sql_identical(current(column), new_value(column), type_of(column));
            tests.append(tests.empty() ? "" : "\n        AND ")
                .append(change == set_.changed.end() || change->second
                            ? test
                            : fmt::format("({} OR {})", test, was_left_alone(column)));
        }
        return tests;
    }

    /// Gives each row of the set the `place` of one row with its content, or a null.
    std::string paired_by_content() const {
        const bool is_exact = set_.kind.match == RowMatch::content_and_writer && !overwrites_;
        const std::string theirs = content(set_.new_columns, current());
        const std::string ours = content(set_.new_columns, new_value);
        return fmt::format(
            "(SELECT s.*, t.place FROM\n"
            "        (SELECT s.*, {0} AS content, row_number() OVER (PARTITION BY {0}{3}) AS n "
            "FROM {1} s) s LEFT JOIN\n"
            "        (SELECT t.ctid AS place, t.xmin::text AS writer, {2} AS content,\n"
            "            row_number() OVER (PARTITION BY {2}{4} ORDER BY age(t.xmin) DESC) AS n\n"
            "         FROM ONLY {5} t WHERE {6}) t USING (content, n{7}))",
            ours, staged_, theirs, is_exact ? ", s.writer" : "", is_exact ? ", t.xmin::text" : "",
            table_.sql_name,
            all_of_them(
                {overwrites_ ? "" : fmt::format("age(t.xmin) <= age('{}'::xid)", set_.first_writer),
                 fmt::format("{} IN (SELECT {} FROM {} s)", theirs, ours, staged_)}),
            is_exact ? ", writer" : "");
    }

    /// What follows USING or FROM.
    std::string join_with_rows() const {
        return by_key_ ? fmt::format("{} s\n    WHERE {}", staged_,
                                     all_of_them({same_key(new_value), is_as_left()}))
                       : paired_by_content() + " s\n    WHERE t.ctid = s.place";
    }

    /// An expression that names a row of the set, by its key or its content.
    std::string row_name(ColumnPlaces all, const ColumnText& value) const {
        const ColumnPlaces columns = by_key_ ? ColumnPlaces(table_.key) : all;
        const std::string names = column_names(columns);
        return fmt::format("{} || ROW({})::text", sql_literal("(" + names + ")="),
                           listed(columns, ", ", value));
    }

    std::string call_guarded(const std::string& command, const std::string& strays,
                             std::string_view fault) const {
        return fmt::format("CALL pg_temp.walrows_apply({},\n    {},\n    {},\n    {});\n",
                           set_.count, sql_literal(command), sql_literal(strays),
                           sql_literal(fmt::format("of {} {}", table_.sql_name, fault)));
    }

    /// For a command that must find every row of the set.
    std::string guarded(const std::string& command) const {
        const std::string strays =
            by_key_ ? fmt::format("{} s WHERE NOT EXISTS (SELECT FROM ONLY {} t WHERE {})", staged_,
                                  table_.sql_name, all_of_them({same_key(new_value), is_as_left()}))
                    : paired_by_content() + " s WHERE s.place IS NULL";
        return call_guarded(
            command,
            fmt::format("SELECT min({}) FROM {}", row_name(set_.new_columns, new_value), strays),
            overwrites_ ? "is gone" : "is no longer as the change left it");
    }

    /// What a column is to become.
    std::string undone(std::size_t column) const {
        const auto change = set_.changed.find(column);
        if (change == set_.changed.end()) {
            return current(column);
        }
        return change->second
                   ? old_value(column)
                   : fmt::format("CASE WHEN {} THEN {} ELSE {} END", was_left_alone(column),
                                 current(column), old_value(column));
    }

    std::string update() const {
        std::vector<std::string> assignments;
        assignments.reserve(set_.changed.size());
        for (const auto& [column, in_all] : set_.changed) {
            assignments.push_back(table_.sql_columns[column] + " = " + undone(column));
        }
        return fmt::format("UPDATE ONLY {} t SET {}\n    FROM {}", table_.sql_name,
                           fmt::join(assignments, ", "), join_with_rows());
    }

    /// The columns of the rows that a rebuild or a restore inserts.
    std::vector<std::size_t> insertable() const {
        std::vector<std::size_t> columns;
        for (std::size_t column = 0; column < table_.table->columns.size(); ++column) {
            if (!table_.table->columns[column].is_dropped &&
                table_.table->columns[column].generated == 0 &&
                (set_.kind.action == UndoAction::rebuild ||
                 std::ranges::count(set_.old_columns, column) > 0)) {
                columns.push_back(column);
            }
        }
        return columns;
    }

    std::string column_names(ColumnPlaces columns) const {
        return listed(columns, ", ",
                      [&](std::size_t column) { return table_.sql_columns[column]; });
    }

    std::string insertion(ColumnPlaces columns, const ColumnText& value,
                          const std::string& from) const {
        const std::string names = column_names(columns);
        return fmt::format("INSERT INTO {}{} OVERRIDING SYSTEM VALUE\n    SELECT {} FROM {}",
                           set_.kind.target->sql_name, names.empty() ? "" : " (" + names + ")",
                           listed(columns, ", ", value), from);
    }

    void write_rebuild(SetStatements& sql) const {
        const std::vector<std::size_t> columns = insertable();
        sql.first += fmt::format(
            "CREATE TEMPORARY TABLE {} ON COMMIT DROP AS\n    SELECT {} FROM ONLY {} t WITH NO "
            "DATA;\n",
            taken_,
            listed(columns, ", ",
                   [&](std::size_t column) {
                       return fmt::format("{} AS old_{}", current(column), column + 1);
                   }),
            table_.sql_name);
        sql.first += guarded(fmt::format(
            "WITH taken AS (DELETE FROM ONLY {} t USING {}\n    RETURNING {})\n    INSERT INTO {} "
            "TABLE taken",
            table_.sql_name, join_with_rows(),
            listed(columns, ", ", [&](std::size_t column) { return undone(column); }), taken_));
        sql.second = insertion(columns, old_value, taken_ + " s") + ";\n";
    }

    void write_restore(SetStatements& sql) const {
        // A table with no key may have had the same row twice, so only a row that is newer than the
        // script shows that this has run before. Its own rows have no age.
        const std::string is_there = fmt::format(
            "EXISTS (SELECT FROM ONLY {} t WHERE {})", table_.sql_name,
            by_key_ ? same_key(old_value)
                    : all_of_them({fmt::format("age(t.xmin) BETWEEN 1 AND age('{}'::xid)",
                                               context_.next_xid),
                                   content(set_.old_columns, current()) + " = " +
                                       content(set_.old_columns, old_value)}));
        if (overwrites_ && by_key_) {
            sql.second = fmt::format("DELETE FROM ONLY {} t USING {} s WHERE {};\n",
                                     table_.sql_name, staged_, same_key(old_value));
        }
        const bool skips_any_clash =
            context_.on_conflict == OnConflict::skip && table_.deferrable_keys.empty();
        sql.second +=
            call_guarded(insertion(insertable(), old_value,
                                   fmt::format("{} s\n    WHERE NOT {}{}", staged_, is_there,
                                               skips_any_clash ? " ON CONFLICT DO NOTHING" : "")),
                         fmt::format("SELECT min({}) FROM {} s WHERE {}",
                                     row_name(set_.old_columns, old_value), staged_, is_there),
                         "exists again");
    }

    /// Each insert would visit the deleted row through its index entry, and then clear such entries
    /// from a full page. An index scan marks them dead more cheaply, and ends at a few live rows.
    std::string scan_of_dead_entries(const std::array<ByteVector, 2>& range) const {
        const std::size_t column = table_.key.front();
        const Type& type = type_of(column).base();
        const auto bound = [&](const ByteVector& value) {
            TextBuffer scratch;
            return sql_literal(value_as_text(&type, value, scratch)) + "::" + type.sql_name();
        };
        const std::string body = fmt::format(
            "BEGIN PERFORM FROM ONLY {0} t\n    WHERE {1} BETWEEN {2} AND {3} ORDER BY {1} LIMIT "
            "100; END",
            table_.sql_name, current(column), bound(range[0]), bound(range[1]));
        return sql_comment("This index scan changes no row. It makes the inserts faster.") +
               fmt::format("DO {};\n", sql_literal(body));
    }

    void write_direct_restore(const DirectRows& direct, SetStatements& sql) const {
        sql.second =
            '\n' +
            sql_comment(fmt::format("Put back {} deleted from {}", counted(set_.count, "row"),
                                    table_.sql_name)) +
            sql_comment(fmt::format("If one exists again, {} fails the transaction and names it.",
                                    table_.sql_key_index)) +
            (direct.key_range ? scan_of_dead_entries(*direct.key_range) : "") +
            fmt::format("COPY {} ({}) FROM stdin;\n", table_.sql_name,
                        column_names(direct.columns));
        const std::string lost_index = fmt::format(
            "SELECT {0} WHERE NOT EXISTS (SELECT FROM pg_index WHERE indexrelid = "
            "to_regclass({0})\n"
            "        AND indrelid = {1}::regclass AND indisunique AND indimmediate AND indisvalid)",
            sql_literal(table_.sql_key_index), sql_literal(table_.sql_name));
        sql.after_direct_rows =
            "\\.\n" + call_check(lost_index, "this script needs the unique index");
    }

    /// Fails the script if the query gives a text, which then ends the message.
    static std::string call_check(std::string_view query, std::string_view fault) {
        return fmt::format("CALL pg_temp.walrows_check(\n    {},\n    {});\n", sql_literal(query),
                           sql_literal(fault));
    }

    static bool has_all(ColumnPlaces available, ColumnPlaces columns) {
        return !columns.empty() && std::ranges::all_of(columns, [&](std::size_t column) {
            return std::ranges::count(available, column) > 0;
        });
    }

    /// The rows of one side of a key that have the values of `v`.
    std::string rows_with(const ForeignKeyRule::Side& side) const {
        std::vector<std::string> tests;
        tests.reserve(side.columns.size());
        for (const std::size_t column : side.columns) {
            tests.push_back(sql_equal(
                "t." + sql_identifier(side.table->columns[column].name, context_.version),
                fmt::format("v.value_{}", tests.size() + 1), *side.table->types[column].type));
        }
        const Relation& relation = *side.table->relation;
        return fmt::format("FROM {}{} t WHERE {}", relation.locator ? "ONLY " : "",
                           sql_table_name(relation.name, context_.version),
                           fmt::join(tests, " AND "));
    }

    std::string check_values(const std::string& from, ColumnPlaces columns, const ColumnText& value,
                             const std::string& is_broken, const std::string& fault) const {
        std::size_t count = 0;
        const std::string values = listed(columns, ", ", [&](std::size_t column) {
            return fmt::format("{}::{} AS value_{}", value(column),
                               type_of(column).base().sql_name(), ++count);
        });
        return call_check(
            fmt::format(
                "SELECT min(ROW(v.*)::text) FROM (SELECT DISTINCT {} FROM {} s) v\n    WHERE {}",
                values, from, is_broken),
            fault);
    }

    std::string constraint_checks() const {
        const UndoAction action = set_.kind.action;
        const std::string& written = action == UndoAction::rebuild ? taken_ : staged_;
        const std::vector<std::size_t> written_columns =
            action == UndoAction::rebuild ? insertable() : set_.old_columns;
        std::string sql;
        for (const ForeignKeyRule& rule : context_.foreign_keys) {
            const auto is_broken = [&](std::string_view lock) {
                return fmt::format("NOT EXISTS (SELECT {}{})\n        AND EXISTS (SELECT {})",
                                   rows_with(rule.parent), lock, rows_with(rule.child));
            };
            const std::string fault =
                fmt::format("foreign key {} of {} would be broken: {} has no row with",
                            sql_identifier(rule.name, context_.version),
                            sql_table_name(rule.child.table->relation->name, context_.version),
                            sql_table_name(rule.parent.table->relation->name, context_.version));
            if (const std::vector<std::size_t> columns = columns_on_side(table_, rule.child);
                has_all(written_columns, columns)) {
                // The lock keeps a concurrent transaction from deleting the referenced row.
                sql +=
                    check_values(written, columns, old_value, is_broken(" FOR KEY SHARE"), fault);
            }
            if (const std::vector<std::size_t> columns = columns_on_side(table_, rule.parent);
                action != UndoAction::update && has_all(set_.new_columns, columns)) {
                sql += check_values(staged_, columns, new_value, is_broken(""), fault);
            }
        }
        for (const std::vector<std::size_t>& columns : table_.deferrable_keys) {
            if (action != UndoAction::update && has_all(written_columns, columns)) {
                ForeignKeyRule::Side side{set_.kind.target->table};
                for (const std::size_t column : columns) {
                    side.columns.push_back(
                        side.table->require_column(table_.table->columns[column].name));
                }
                sql += check_values(
                    written, columns, old_value,
                    fmt::format("(SELECT count(*) {}) > 1", rows_with(side)),
                    fmt::format("a unique key of {} would be broken: it would twice have",
                                set_.kind.target->sql_name));
            }
        }
        return sql;
    }

    const RowSet& set_;
    const UndoTable& table_;
    const UndoContext& context_;
    std::string staged_;
    std::string taken_;
    bool by_key_;
    bool overwrites_;
};

}  // namespace

SetStatements make_set_statements(const RowSet& set, std::size_t number,
                                  const UndoContext& context) {
    return SetWriter(set, number, context).write();
}

std::string undo_procedures(OnConflict on_conflict) {
    // The row is looked for only after a miss, and with the command's work taken back.
    constexpr std::string_view fails =
        R"(    RAISE EXCEPTION 'the row % %', coalesce(stray, '(changed just now)'), fault USING
        DETAIL = format('%s of %s rows are in conflict. Nothing was undone.', expected - done, expected),
        HINT = 'walrows --undo takes --on-conflict skip or overwrite.';
)";
    constexpr std::string_view skips = R"(    EXECUTE command;
    GET DIAGNOSTICS done = ROW_COUNT;
    RAISE WARNING 'skipped % of % rows: the row % %', expected - done, expected,
        coalesce(stray, '(by another unique key)'), fault;
)";
    return fmt::format(R"(CREATE OR REPLACE PROCEDURE pg_temp.walrows_apply(
    expected bigint, command text, strays text, fault text) LANGUAGE plpgsql AS $$
DECLARE
    done bigint;
    stray text;
BEGIN
    EXECUTE command;
    GET DIAGNOSTICS done = ROW_COUNT;
    IF done <> expected THEN RAISE SQLSTATE 'WK001'; END IF;
EXCEPTION WHEN SQLSTATE 'WK001' THEN
    EXECUTE strays INTO stray;
{}END $$;
CREATE OR REPLACE PROCEDURE pg_temp.walrows_check(query text, fault text) LANGUAGE plpgsql AS $$
DECLARE
    stray text;
BEGIN
    EXECUTE query INTO stray;
    IF stray IS NOT NULL THEN
        RAISE EXCEPTION '% %', fault, stray USING DETAIL = 'Nothing was undone.';
    END IF;
END $$;
)",
                       on_conflict == OnConflict::fail ? fails : skips);
}

}  // namespace walkit
