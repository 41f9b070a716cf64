#include "libwal/load/target/target_database.h"

#include <algorithm>
#include <charconv>

#include "heapfile/base/timestamp.h"
#include "heapfile/cluster/replication_slots.h"
#include "heapfile/heap/heap_page.h"

namespace walkit {
namespace {

InputRules rules_in(const DataDirectory& directory, const DatabaseRow& database, InputRules rules) {
    const std::optional<TextEncoding> encoding = find_encoding(database.encoding);
    if (!encoding || encoding->width == CharacterWidth::other) {
        throw Error(
            "database \"{}\" has the encoding {}, and walload writes only UTF8 and single-byte "
            "ones; use the server's COPY",
            database.name, encoding ? encoding->name : "unknown");
    }
    rules.version = directory.version();
    rules.encoding = *encoding;
    return rules;
}

Attribute attribute_of(const ColumnRow& column, DeclaredType declared,
                       ToastCompression default_compression) {
    const TypeLayout layout = declared.type->layout;
    const bool known_storage =
        std::string_view(layout.width == 0 ? "pemx" : "p").find(column.storage) !=
        std::string_view::npos;
    if (column.length != (layout.width == 0 ? -1 : layout.width) ||
        column.alignment != layout.alignment || !known_storage) {
        throw DataError("pg_attribute gives column \"{}\" a layout that its type cannot have",
                        column.name);
    }
    if (declared.character_limit().value_or(0) > (10 << 20)) {
        throw DataError("pg_attribute gives column \"{}\" an impossible length", column.name);
    }
    const ToastCompression chosen =
        column.compression == 'l' ? ToastCompression::lz4 : ToastCompression::pglz;
    return {layout, static_cast<Storage>(column.storage),
            column.compression == 0 ? default_compression : chosen};
}

/// Sets `value` if `option` is "NAME=number".
void read_storage_option(std::string_view option, std::string_view name, std::size_t least,
                         std::size_t most, std::size_t& value) {
    if (!option.starts_with(name) || !option.substr(name.size()).starts_with('=')) {
        return;
    }
    const auto read = std::from_chars(option.begin() + name.size() + 1, option.end(), value);
    if (read.ec != std::errc{} || read.ptr != option.end() || value < least || value > most) {
        throw Error(
            "its option {} is not a plain number from {} to {}; set it again with ALTER TABLE",
            option, least, most);
    }
}

TargetForeignKey::Form comparable_form(const Type& own, const Type& referenced) {
    using Form = TargetForeignKey::Form;
    if (is_integer_type(own) && is_integer_type(referenced)) {
        return Form::integer;
    }
    if (routine::is_text(own) && routine::is_text(referenced)) {
        return Form::bytes;
    }
    if (own.oid == referenced.oid) {
        if (own.oid == type_oid::bpchar) {
            return Form::trimmed;
        }
        if (own.extension == "citext") {
            return Form::lowered;
        }
        if (own.form == TypeForm::enumeration || own.order != TypeOrder::other) {
            return Form::bytes;
        }
        if (own.can(TypeOperation::comparison) && own.can(TypeOperation::hash)) {
            return Form::by_type;
        }
    }
    throw UnsupportedExpression("it compares {} with {}", own.sql_name(), referenced.sql_name());
}

std::size_t index_of_column(std::int16_t number, std::span<const ColumnRow> columns) {
    if (number < 1 || number > std::ssize(columns) || columns[number - 1].is_dropped) {
        throw DataError("a key has column {}, which its table lacks", number);
    }
    return static_cast<std::size_t>(number - 1);
}

}  // namespace

TargetDatabase::TargetDatabase(const DataDirectory& directory, const Catalog& catalog, Oid database,
                               const ConfiguredSettings& settings, InputRules rules,
                               Exemptions exemptions)
    : catalog_(catalog),
      database_(database),
      settings_(settings),
      rules_(rules_in(directory, *catalog.find_database(database), std::move(rules))),
      exemptions_(exemptions),
      logical_slots_(logical_slots(directory, database)),
      tables_(catalog, database),
      readable_(directory, catalog, database, {}),
      types_(readable_.types()),
      collations_(catalog, database),
      indexes_(readable_.indexes()),
      keys_(catalog, types_, collations_, settings.toast_compression),
      compiler_(catalog, database, types_, collations_, expression_settings()) {}

// A default is computed as in a new session, unless the user names a zone.
ExpressionSettings TargetDatabase::expression_settings() const {
    ExpressionSettings session{rules_, current_time(), rules_.zone};
    if (!session.zone) {
        const std::string own = tables_.database_setting("timezone");
        session.zone = TimeZone::find(own.empty() ? settings_.time_zone : own);
    }
    return session;
}

void TargetDatabase::require_fillable(const Relation& relation) const {
    const RelationKind kind = relation.row.kind;
    if (kind != RelationKind::table && kind != RelationKind::partitioned_table) {
        throw Error("its kind is \"{}\"; walload fills only tables", kind_name(kind));
    }
    if (relation.row.oid < first_oid_past_catalogs) {
        throw Error("it is a system catalog");
    }
    if (kind == RelationKind::table && relation.row.access_method != access_method::heap) {
        throw Error("its access method is not heap; use the server's COPY");
    }
}

void TargetDatabase::require_not_decoded(const TargetTable& table) const {
    if (const auto publication = tables_.publication_of(*table.relation);
        publication && !table.is_unlogged) {
        throw Error(
            "it is in the publication \"{}\", and walload's records are not meant for logical "
            "decoding; take it out for the load, or use the server's COPY",
            *publication);
    }
    // A slot reads the changes to pg_class that go with indexes, even of an unlogged table.
    if (!logical_slots_.empty() &&
        (!table.is_unlogged || !indexes_.of(table.relation->row.oid).empty())) {
        throw Error(
            "the logical slot \"{}\" would decode it, and walload's records are not meant for "
            "that; drop the slot, or use the server's COPY",
            logical_slots_.front());
    }
}

void TargetDatabase::describe_columns(TargetTable& table) {
    const std::span<const ColumnRow> columns = catalog_.columns(*table.relation);
    const TableFacts& facts = tables_.of(table.relation->row.oid);
    for (const ColumnRow& row : columns) {
        TargetColumn& column = table.columns.emplace_back(TargetColumn{.name = row.name});
        Attribute& attribute = table.attributes.emplace_back();
        if (row.is_dropped) {
            continue;
        }
        column.declared = types_.of(row);
        column.is_generated = row.generated != 0;
        const Type& type = *column.declared.type;
        if (is_virtual(row)) {  // It is stored as NULL.
            if (row.not_null) {
                table.unevaluated.push_back(
                    {fmt::format("NOT NULL on column \"{}\"", row.name), "the column is virtual"});
            }
            continue;
        }
        column.not_null = row.not_null;
        column.guard = compiler_.guard_for(type, table.unevaluated);
        const auto own_default = facts.defaults.find(row.number);
        const std::string_view tree =
            own_default != facts.defaults.end() ? own_default->second : compiler_.default_of(type);
        try {
            if (row.identity != 0) {
                column.computed = next_value_expression(
                    tables_.identity_sequence(*table.relation, row), type.base());
            } else if (!tree.empty()) {
                column.computed = compiler_.compile_value(tree, columns);
            }
        } catch (const UnsupportedExpression& error) {
            column.why_not_computed = error.what();
        }
        if (type.can(TypeOperation::input) || column.computed) {
            attribute = attribute_of(row, column.declared, settings_.toast_compression);
        }
        if (column.computed && column.computed->type->layout.width != attribute.layout.width) {
            throw DataError("the default of column \"{}\" is of another type", row.name);
        }
    }
}

void TargetDatabase::describe_storage(TargetTable& table) const {
    const Relation& relation = *table.relation;
    const TableFacts& facts = tables_.of(relation.row.oid);
    table.locator = relation.locator.value_or(Locator{});
    table.recorded_pages = facts.pages;
    table.recorded_rows = facts.rows;
    for (const std::string& option : facts.options) {
        read_storage_option(option, "fillfactor", 10, 100, table.fillfactor);
        read_storage_option(option, "toast_tuple_target", 128, max_heap_tuple_size,
                            table.toast_target);
    }
    if (relation.row.toast_table == Oid::invalid) {
        return;
    }
    const Relation* heap = catalog_.find(database_, relation.row.toast_table);
    const std::span<const IndexDefinition> indexes = indexes_.of(relation.row.toast_table);
    if (heap == nullptr || !heap->locator || indexes.size() != 1 || !indexes[0].relation->locator) {
        throw Error(
            "its TOAST table is missing or has not exactly one index; drop what a failed REINDEX "
            "CONCURRENTLY left");
    }
    table.toast = {heap, indexes[0].relation};
}

TargetForeignKey TargetDatabase::describe_foreign_key(const TargetTable& table,
                                                      const ConstraintFacts& facts) {
    if (facts.has_period) {
        throw UnsupportedExpression("it has a PERIOD");
    }
    const Relation& referenced = tables_.relation(facts.referenced_table);
    TargetForeignKey key{.name = facts.name,
                         .origin = facts.oid,
                         .referenced = &referenced,
                         .is_match_full = facts.is_match_full};
    for (const ConstraintFacts* above = tables_.find_constraint(facts.parent);
         above != nullptr &&
         above->table == tables_.of(tables_.find_constraint(key.origin)->table).parent;
         above = tables_.find_constraint(above->parent)) {
        key.origin = above->oid;
    }
    for (const Relation* holder : readable_.partitions().leaves_of(referenced)) {
        if (holder->row.access_method != access_method::heap) {
            throw UnsupportedExpression("it refers to a table whose access method is not heap");
        }
        key.holders.push_back(&readable_.describe(*holder));
        for (const IndexDefinition& index : indexes_.of(holder->row.oid)) {
            for (const IndexedColumn& column : index.key_columns()) {
                compiler_.require_deterministic(index.is_unique ? column.collation : Oid::invalid);
            }
        }
    }
    const std::span<const ColumnRow> theirs = catalog_.columns(referenced);
    if (facts.columns.empty() || facts.columns.size() != facts.referenced_columns.size()) {
        throw DataError("the columns of the foreign key \"{}\" do not pair up", facts.name);
    }
    for (std::size_t part = 0; part < facts.columns.size(); ++part) {
        const std::size_t own =
            index_of_column(facts.columns[part], catalog_.columns(*table.relation));
        const ColumnRow& partner = theirs[index_of_column(facts.referenced_columns[part], theirs)];
        const Type& type = types_.find(catalog_.columns(*table.relation)[own].type).base();
        const TargetForeignKey::Form form = comparable_form(type, types_.find(partner.type).base());
        key.parts.push_back({own, partner.name, form, &type,
                             form == TargetForeignKey::Form::lowered
                                 ? compiler_.order_of(default_collation)
                                 : nullptr});
    }
    return key;
}

void TargetDatabase::describe_constraints(TargetTable& table) {
    const TableFacts& facts = tables_.of(table.relation->row.oid);
    for (const ConstraintFacts* constraint : facts.constraints) {
        const bool is_check = constraint->referenced_table == Oid::invalid;
        // A key that refers to a partitioned table has a child for each partition there.
        if (const ConstraintFacts* parent = tables_.find_constraint(constraint->parent);
            parent != nullptr && parent->table == constraint->table) {
            continue;
        }
        const std::string name = fmt::format(
            "the {} \"{}\"", is_check ? "CHECK constraint" : "foreign key", constraint->name);
        if (is_check ? exemptions_.unvalidated_checks && !constraint->is_validated
                     : exemptions_.foreign_keys) {
            table.unevaluated.push_back({name, ""});
            continue;
        }
        try {
            if (!is_check) {
                table.foreign_keys.push_back(describe_foreign_key(table, *constraint));
            } else {
                table.checks.push_back(
                    {constraint->name,
                     compiler_.compile(constraint->condition, catalog_.columns(*table.relation))});
            }
        } catch (const UnsupportedExpression& error) {
            table.unevaluated.push_back({name, error.what()});
        }
    }
    for (const TargetForeignKey& key : table.foreign_keys) {
        for (const TargetForeignKey::Part& part : key.parts) {
            table.columns[part.column].is_key = true;
        }
    }
    for (const std::string& trigger : facts.triggers) {
        table.unevaluated.push_back(
            {fmt::format("the trigger \"{}\"", trigger), "only the server can run it"});
    }
    if (facts.has_row_security) {
        table.unevaluated.push_back({"the row security", "only the server can apply its policies"});
    }
}

TargetIndex TargetDatabase::describe_index(TargetTable& table, const IndexDefinition& definition) {
    if (definition.is_exclusion) {
        throw UnknownOrder("it is an exclusion constraint");
    }
    const std::span<const ColumnRow> columns = catalog_.columns(*table.relation);
    TargetIndex index{&definition, keys_.of(definition)};
    std::vector<std::size_t> needed;
    if (definition.is_partial()) {
        index.predicate = compiler_.compile(definition.predicate, columns);
        needed = index.predicate->columns;
    }
    const TreeNode trees =
        definition.has_expressions() ? TreeNode::parse(definition.expressions) : TreeNode();
    for (std::size_t at = 0; at < definition.columns.size(); ++at) {
        if (const std::int16_t number = definition.columns[at].table_column; number != 0) {
            needed.push_back(index_of_column(number, columns));
            continue;
        }
        const std::size_t place = index.expressions.size();
        if (place == trees.items().size()) {
            throw DataError("pg_index lacks an expression of index \"{}\"", index.key.index_name);
        }
        const Expression& value =
            index.expressions.emplace_back(compiler_.compile(trees.items()[place], columns));
        KeyColumn& key = index.key.columns[at];
        if (!key.is_c_string && value.type->layout.width != key.attribute.layout.width) {
            throw DataError("an expression of index \"{}\" is of another type than its column",
                            index.key.index_name);
        }
        key.table_column = columns.size() + place;
        needed.insert(needed.end(), value.columns.begin(), value.columns.end());
    }
    for (const std::size_t column : needed) {
        table.columns[column].is_key = true;
    }
    return index;
}

void TargetDatabase::describe_indexes(TargetTable& table) {
    for (const IndexDefinition& definition : indexes_.of(table.relation->row.oid)) {
        if (!definition.is_ready) {
            continue;
        }
        if (!definition.relation->locator) {
            throw DataError("pg_class gives the index \"{}\" no file",
                            definition.relation->row.name);
        }
        try {
            table.indexes.push_back(describe_index(table, definition));
        } catch (const UnknownOrder& error) {
            table.foreign_indexes.push_back({&definition, error.what()});
        } catch (const UnsupportedExpression& error) {
            table.foreign_indexes.push_back({&definition, error.what()});
        }
    }
}

const TargetTable& TargetDatabase::describe(const Relation& table) {
    if (const auto known = described_.find(table.row.oid); known != described_.end()) {
        return known->second;
    }
    TargetTable target{.name = to_string(QualifiedName{"", table.name.schema, table.name.relation}),
                       .relation = &table,
                       .is_unlogged = table.row.persistence == Persistence::unlogged};
    try {
        require_fillable(table);
        describe_columns(target);
        describe_constraints(target);
        if (table.row.kind == RelationKind::table) {
            require_not_decoded(target);
            describe_storage(target);
            describe_indexes(target);
        }
    } catch (Error& error) {
        error.add_context(fmt::format("cannot load {}", target.name));
        throw;
    }
    return described_.emplace(table.row.oid, std::move(target)).first->second;
}

const PartitionScheme& TargetDatabase::scheme_of(const Relation& partitioned) {
    return schemes_
        .try_emplace(partitioned.row.oid, partitioned, catalog_.columns(partitioned), tables_,
                     types_, compiler_)
        .first->second;
}

}  // namespace walkit
