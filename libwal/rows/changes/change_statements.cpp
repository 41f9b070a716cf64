#include "libwal/rows/changes/change_statements.h"

#include <fmt/format.h>

#include "heapfile/base/timestamp.h"
#include "heapfile/types/identifier.h"
#include "libwal/rows/row_text.h"

namespace walkit {
namespace {

/// psql reads its argument as one line, and libpq then as a list of settings.
std::string connect_command(std::string_view database) {
    std::string setting = "dbname='";
    for (const char character : database) {
        setting.append(character == '\\' || character == '\'' ? "\\" : "").push_back(character);
    }
    std::string argument;
    for (const char character : setting + '\'') {
        const auto byte = static_cast<Byte>(character);
        argument += byte < ' ' || byte >= 0x7F
                        ? fmt::format("\\{:03o}", byte)
                        : std::string(character == '\\' || character == '\'' ? 2 : 1, character);
    }
    return fmt::format("\\connect -reuse-previous=on '{}'\n", argument);
}

}  // namespace

void ChangeStatements::finish(TextBuffer& out) {
    if (std::exchange(open_commit_, Lsn::invalid) != Lsn::invalid) {
        out.put("COMMIT;\n");
    }
}

void ChangeStatements::enter(const RowChange& change, TextBuffer& out) {
    if (open_commit_ == change.commit.lsn) {
        return;
    }
    finish(out);
    const Relation& relation = *change.version->table->relation;
    if (database_ != relation.database) {
        // The first database is the one that psql was given, which may be a copy under another
        // name.
        out.put(database_ ? connect_command(relation.name.database) : "\\set ON_ERROR_STOP on\n",
                sql_settings(change.version->encoding),
                sql_comment("Cascades and triggers have left their own changes."),
                "SET session_replication_role = replica;\n");
        database_ = relation.database;
    }
    out.put('\n',
            sql_comment(fmt::format("Transaction {} in database {}, committed at {}",
                                    change.commit.xid, quote_identifier(relation.name.database),
                                    to_iso8601(change.commit.time))),
            "BEGIN;\n");
    open_commit_ = change.commit.lsn;
}

std::string ChangeStatements::literal(RowImage& row, std::size_t column) {
    const std::optional<std::string_view> text = row.text(column);
    return text ? sql_literal(*text) : "NULL";
}

std::string ChangeStatements::insertion(const std::string& table) {
    const TableVersion& version = images_.new_row.version();
    std::vector<std::string> names;
    std::vector<std::string> values;
    bool has_identity = false;
    for (const std::size_t index : version.columns) {
        if (const ColumnRow& column = version.table->columns[index]; column.generated == 0) {
            names.push_back(sql_identifier(column.name, version_));
            values.push_back(literal(images_.new_row, index));
            has_identity = has_identity || column.identity != 0;
        }
    }
    if (names.empty()) {
        return fmt::format("INSERT INTO {} DEFAULT VALUES;\n", table);
    }
    return fmt::format("INSERT INTO {} ({}){} VALUES ({});\n", table, fmt::join(names, ", "),
                       has_identity ? " OVERRIDING SYSTEM VALUE" : "", fmt::join(values, ", "));
}

/// Finds the old row by its key, or else one row with its content. Two rows may share a deferrable
/// key until the commit.
std::string ChangeStatements::row_condition(const std::string& table) {
    RowImage& row = images_.old_row;
    const TableVersion& version = row.version();
    std::vector<std::string> tests;
    const auto add_tests = [&](std::span<const std::size_t> columns, auto make_test) {
        for (const std::size_t index : columns) {
            const DeclaredType declared = version.table->types[index];
            tests.push_back(make_test(
                sql_identifier(version.table->columns[index].name, version_),
                fmt::format("{}::{}", literal(row, index), to_string(sql_base_type(declared))),
                *declared.type));
        }
    };
    add_tests(version.key, sql_equal);
    if (!version.key.empty() && !version.key_is_deferrable) {
        return fmt::format("{}", fmt::join(tests, " AND "));
    }
    add_tests(version.columns, sql_identical);
    return fmt::format("ctid = (SELECT ctid FROM ONLY {}{}{} LIMIT 1)", table,
                       tests.empty() ? "" : " WHERE ", fmt::join(tests, " AND "));
}

std::string ChangeStatements::statement_of(const RowChange& change) {
    const TableVersion& version = *change.version;
    const std::string table = sql_table_name(version.table->relation->name, version_);
    if (change.head.kind == ChangeKind::truncate) {
        // TRUNCATE would refuse a table that others refer to, even though they follow.
        return fmt::format("DELETE FROM ONLY {}; -- TRUNCATE\n", table);
    }
    if (change.head.kind == ChangeKind::insert) {
        return insertion(table);
    }
    const std::string condition = row_condition(table);
    std::string removal = fmt::format("DELETE FROM ONLY {} WHERE {};\n", table, condition);
    if (change.head.kind == ChangeKind::remove) {
        return removal;
    }
    std::vector<std::string> assignments;
    for (const std::size_t index : version.columns) {
        const ColumnRow& column = version.table->columns[index];
        if (column.generated != 0 ||
            images_.old_row.has_same_value(index, images_.new_row, index)) {
            continue;
        }
        if (column.identity == 'a') {
            return removal + insertion(table);  // UPDATE cannot give it a value.
        }
        assignments.push_back(sql_identifier(column.name, version_) + " = " +
                              literal(images_.new_row, index));
    }
    return assignments.empty() ? ""
                               : fmt::format("UPDATE ONLY {} SET {} WHERE {};\n", table,
                                             fmt::join(assignments, ", "), condition);
}

std::string ChangeStatements::put(const RowChange& change, TextBuffer& out) {
    if (!images_.load(change)) {
        return {};
    }
    try {
        if (change.version->table == nullptr) {
            throw DataError("{}", change.version->unknown_because);
        }
        images_.require_no_doubt();
        enter(change, out);
        out.put(statement_of(change));
        return {};
    } catch (const DataError& error) {
        out.put(sql_comment(fmt::format("The {} of {} at {} is unavailable: {}",
                                        change_kind_names[raw(change.head.kind)],
                                        change.version->name, change.head.lsn, error.what())));
        return error.what();
    }
}

}  // namespace walkit
