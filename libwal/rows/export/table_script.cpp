#include "libwal/rows/export/table_script.h"

#include <fmt/format.h>

#include "heapfile/types/identifier.h"
#include "libwal/rows/row_text.h"

namespace walkit {
namespace {

/// Creates the schemas, extensions and types that the database lacks, each after what it needs.
class Prerequisites {
public:
    explicit Prerequisites(PgVersion version) : version_(version) {}

    const std::string& sql() const { return sql_; }

    void need_schema(const std::string& schema) {
        if (schemas_.insert(schema).second) {
            const std::string name = sql_identifier(schema, version_);
            create_unless(fmt::format("to_regnamespace({})", sql_literal(name)),
                          "CREATE SCHEMA " + name);
        }
    }

    void need_type(const Type& type) {
        if ((type.oid < first_user_oid && type.extension.empty()) || !types_.insert(&type).second) {
            return;
        }
        if (type.element != nullptr) {
            need_type(*type.element);
        }
        for (const TypeField& field : type.fields) {
            if (field.declared.type != nullptr) {
                need_type(*field.declared.type);
            }
        }
        if (const std::string definition = define(type); !definition.empty()) {
            need_schema(type.schema);
            create_unless(fmt::format("to_regtype({})", sql_literal(type.sql_name())), definition);
        }
    }

private:
    /// Empty for a type that comes with another.
    std::string define(const Type& type) const {
        std::vector<std::string> parts;
        switch (type.form) {
            case TypeForm::base:
                return fmt::format("CREATE EXTENSION {} SCHEMA {}",
                                   sql_identifier(type.extension, version_),
                                   sql_identifier(type.schema, version_));
            case TypeForm::domain:
                return fmt::format("CREATE DOMAIN {} AS {}", type.sql_name(),
                                   type.element->sql_name(type.base_modifier));
            case TypeForm::range:
                return fmt::format("CREATE TYPE {} AS RANGE (subtype = {})", type.sql_name(),
                                   type.element->sql_name());
            case TypeForm::enumeration:
                for (const EnumLabel& label : type.labels) {
                    parts.push_back(sql_literal(label.text));
                }
                return fmt::format("CREATE TYPE {} AS ENUM ({})", type.sql_name(),
                                   fmt::join(parts, ", "));
            case TypeForm::composite:
                for (const TypeField& field : type.fields) {
                    if (field.declared.type != nullptr) {
                        parts.push_back(sql_identifier(field.name, version_) + ' ' +
                                        to_string(field.declared));
                    }
                }
                return fmt::format("CREATE TYPE {} AS ({})", type.sql_name(),
                                   fmt::join(parts, ", "));
            case TypeForm::array:
            case TypeForm::multirange:
                break;
        }
        return {};
    }

    /// IF NOT EXISTS would ask for the right to create even where nothing is created.
    void create_unless(const std::string& lookup, const std::string& command) {
        const std::string body =
            fmt::format(" BEGIN IF {} IS NULL THEN\n    {};\nEND IF; END ", lookup, command);
        std::string quote = "$do$";
        while (body.find(quote) != std::string::npos) {
            quote.insert(1, "x");
        }
        sql_ += fmt::format("DO {0}{1}{0};\n", quote, body);
    }

    PgVersion version_;
    std::set<std::string> schemas_;
    std::set<const Type*> types_;
    std::string sql_;
};

QualifiedName name_to_create(const ExportTable& table, const ExportRequest& request) {
    QualifiedName name = table.name;
    if (request.into) {
        const std::vector<std::string>& parts = request.into->parts();
        name.relation = parts.back();
        name.schema = parts.size() > 1 ? parts[parts.size() - 2] : name.schema;
    }
    if (name.relation.empty()) {
        throw UsageError("a bare file has no name, so --format sql needs --into");
    }
    name.schema = name.schema.empty() ? "public" : name.schema;
    return name;
}

}  // namespace

TableScript make_table_script(const ExportTable& table, const ExportRequest& request,
                              PgVersion version, std::string_view moment) {
    const QualifiedName created = name_to_create(table, request);
    const std::string name = sql_table_name(created, version);
    Prerequisites needed(version);
    needed.need_schema(created.schema);
    std::vector<std::string> columns;
    for (const ExportColumn& column : table.columns) {
        if (column.declared.type != nullptr) {
            needed.need_type(*column.declared.type);
        }
        // Dead rows may be from before the constraint.
        columns.push_back(
            fmt::format("\n    {} {}{}", sql_identifier(column.name, version),
                        column.declared.type != nullptr ? to_string(column.declared) : "bytea",
                        column.not_null && !request.deleted ? " NOT NULL" : ""));
    }
    std::vector<std::string> key;
    key.reserve(table.primary_key.size());
    for (const std::string& column : table.primary_key) {
        key.push_back(sql_identifier(column, version));
    }

    TableScript script;
    // psql reads a line in the encoding of that moment, so users' text comes after the settings.
    script.head = "\\set ON_ERROR_STOP on\n" + sql_settings(table.encoding) + '\n' +
                  sql_comment(fmt::format("The {}rows of {}, {}.", request.deleted ? "dead " : "",
                                          table.title(), moment)) +
                  sql_comment(
                      "Defaults, sequences, identity, collations, triggers, privileges, and other "
                      "constraints and indexes are not restored.") +
                  "BEGIN;\n" + needed.sql() +
                  fmt::format("CREATE TABLE {0} ({1}\n);\nCOPY {0} FROM stdin;\n", name,
                              fmt::join(columns, ","));
    script.tail = "\\.\n";
    if (!key.empty()) {
        script.tail +=
            fmt::format("ALTER TABLE {} ADD PRIMARY KEY ({});\n", name, fmt::join(key, ", "));
    }
    script.tail += "COMMIT;\n";
    return script;
}

}  // namespace walkit
