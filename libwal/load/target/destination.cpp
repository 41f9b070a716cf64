#include "libwal/load/target/destination.h"

#include <algorithm>
#include <set>

#include "libwal/load/target/target_database.h"

namespace walkit {
namespace {

std::size_t column_named(const TargetTable& table, std::string_view name) {
    for (std::size_t column = 0; column < table.columns.size(); ++column) {
        if (table.columns[column].name == name && table.columns[column].declared.type != nullptr) {
            return column;
        }
    }
    return Destination::no_column;
}

std::size_t partner_column(const TargetTable& table, std::string_view name) {
    const std::size_t column = column_named(table, name);
    if (column == Destination::no_column) {
        throw DataError("{} lacks the column \"{}\" of its partition tree", table.name, name);
    }
    return column;
}

std::vector<std::size_t> choose_input_columns(const TargetTable& table,
                                              std::span<const std::string> names) {
    std::vector<std::size_t> chosen;
    for (std::size_t index = 0; names.empty() && index < table.columns.size(); ++index) {
        if (table.columns[index].declared.type != nullptr && !table.columns[index].is_generated) {
            chosen.push_back(index);
        }
    }
    for (const std::string& name : names) {
        const std::size_t column = column_named(table, name);
        if (column == Destination::no_column) {
            throw Error("it has no column \"{}\"", name);
        }
        if (table.columns[column].is_generated) {
            throw Error(
                "column \"{}\" is generated, so the input cannot give it; see --skip-columns",
                name);
        }
        if (std::ranges::count(chosen, column) != 0) {
            throw UsageError("--columns names \"{}\" twice", name);
        }
        chosen.push_back(column);
    }
    return chosen;
}

class DestinationBuilder {
public:
    using Branch = Destination::Level::Branch;

    DestinationBuilder(TargetDatabase& database, Destination& destination)
        : database_(database), tables_(database.tables()), destination_(destination) {}

    void build() {
        const Relation& named = *destination_.table.relation;
        add_ancestors(named);
        const std::size_t ancestors = destination_.levels.size();
        const Branch own = add_table(named);
        if (ancestors > 0) {
            destination_.levels[ancestors - 1].branches = {own};
        }
    }

private:
    void note_unevaluated(const UnevaluatedRule& rule) {
        if (noted_.insert(rule.name).second) {
            destination_.unevaluated.push_back(rule);
        }
    }

    std::size_t add_level(const Relation& table) {
        Destination::Level level{
            .name = to_string(QualifiedName{"", table.name.schema, table.name.relation}),
            .scheme = &database_.scheme_of(table)};
        for (const std::size_t column : level.scheme->key_columns()) {
            level.columns.emplace_back(
                column,
                partner_column(destination_.table, level.scheme->table_columns()[column].name));
        }
        destination_.levels.push_back(std::move(level));
        return destination_.levels.size() - 1;
    }

    /// A row must lie within the bounds of the named table, and so within those of all above it.
    void add_ancestors(const Relation& table) {
        const Oid parent_oid = tables_.of(table.row.oid).parent;
        if (parent_oid == Oid::invalid) {
            return;
        }
        const Relation& parent = tables_.relation(parent_oid);
        try {
            database_.scheme_of(parent);
        } catch (const UnsupportedExpression& error) {
            note_unevaluated({"the partition bound", error.what()});
            return;
        }
        add_ancestors(parent);
        const std::size_t level = add_level(parent);
        const std::vector<Oid>& all = tables_.of(parent_oid).partitions;
        destination_.levels[level].is_above = true;
        destination_.levels[level].first_branch =
            std::ranges::lower_bound(all, table.row.oid) - all.begin();
        if (level > 0) {
            destination_.levels[level - 1].branches = {Branch{.level = level}};
        }
    }

    Branch add_table(const Relation& relation) {
        const TargetTable& table = database_.describe(relation);
        for (const UnevaluatedRule& rule : table.unevaluated) {
            note_unevaluated(rule);
        }
        if (relation.row.kind == RelationKind::table) {
            add_leaf(table);
            return {.leaf = destination_.leaves.size() - 1};
        }
        std::size_t level = 0;
        try {
            level = add_level(relation);
        } catch (const UnsupportedExpression& error) {
            throw Error(
                "cannot load {}: its partition key cannot be evaluated, because {}; load its "
                "partitions one by one, with --trust",
                table.name, error.what());
        }
        for (const Oid oid : tables_.of(relation.row.oid).partitions) {
            const Relation& partition = tables_.relation(oid);
            const Branch below = add_table(partition);
            destination_.levels[level].branches.push_back(below);
        }
        return {.level = level};
    }

    void add_leaf(const TargetTable& table) {
        for (const TargetColumn& column : destination_.table.columns) {
            if (column.declared.type != nullptr &&
                table.columns[partner_column(table, column.name)].declared.type !=
                    column.declared.type) {
                throw DataError("column \"{}\" has another type in {}", column.name, table.name);
            }
        }
        Destination::Leaf leaf{&table};
        bool is_same = table.columns.size() == destination_.table.columns.size();
        for (const TargetColumn& column : table.columns) {
            const bool is_dropped = column.declared.type == nullptr;
            const std::size_t source = is_dropped ? Destination::no_column
                                                  : partner_column(destination_.table, column.name);
            is_same = is_same && (is_dropped || source == leaf.sources.size());
            leaf.sources.push_back(source);
        }
        if (is_same) {
            leaf.sources.clear();
        }
        destination_.leaves.push_back(std::move(leaf));
    }

    TargetDatabase& database_;
    const SchemaFacts& tables_;
    Destination& destination_;
    std::set<std::string> noted_;
};

void require_fillable_column(const TargetColumn& column, bool is_in_input) {
    const Type& type = *column.declared.type;
    if (is_in_input && !type.can(TypeOperation::input)) {
        throw Error(
            "column \"{}\" has the unsupported type {}: {}; load it as text and change its type "
            "afterwards, or leave it out with --columns",
            column.name, type.sql_name(), type.why_not(TypeOperation::input));
    }
    if (is_in_input || column.is_generated) {
        return;
    }
    if (!column.why_not_computed.empty()) {
        throw Error(
            "column \"{}\" is left out but has a default that only the server can compute, because "
            "{}; put its values in the input, or drop the default for the load",
            column.name, column.why_not_computed);
    }
    if (column.not_null && !column.computed) {
        throw Error("column \"{}\" is left out but is NOT NULL; put its values in the input",
                    column.name);
    }
}

}  // namespace

Destination Destination::of_plain(const TargetTable& plain) {
    return {plain, {{&plain}}};
}

Destination Destination::of(TargetDatabase& database, const Relation& relation,
                            std::span<const std::string> names) {
    Destination destination{database.describe(relation)};
    DestinationBuilder(database, destination).build();
    TargetTable& named = destination.table;
    try {
        named.input_columns = choose_input_columns(named, names);
        named.columns_listed = !names.empty();
    } catch (Error& error) {
        error.add_context(fmt::format("cannot load {}", named.name));
        throw;
    }
    destination.require_complete(named.input_columns);
    return destination;
}

void Destination::require_complete(std::span<const std::size_t> field_columns) const {
    try {
        for (std::size_t column = 0; column < table.columns.size(); ++column) {
            if (table.columns[column].declared.type != nullptr) {
                require_fillable_column(table.columns[column],
                                        std::ranges::count(field_columns, column) != 0);
            }
        }
        for (const Leaf& leaf : leaves) {
            for (const TargetColumn& column : leaf.table->columns) {
                if (column.is_generated && !column.why_not_computed.empty()) {
                    throw Error(
                        "column \"{}\" is generated in a way that only the server can follow, "
                        "because {}; add the column after the load",
                        column.name, column.why_not_computed);
                }
            }
        }
    } catch (Error& error) {
        error.add_context(fmt::format("cannot load {}", table.name));
        throw;
    }
}

std::size_t Destination::route(std::span<const AttributeValue> row,
                               std::vector<AttributeValue>& spare, Evaluation& evaluation) const {
    for (const Level* level = levels.data();;) {
        spare.resize(std::max(spare.size(), level->scheme->table_columns().size()));
        for (const auto& [own, source] : level->columns) {
            spare[own] = row[source];
        }
        evaluation.row = spare;
        const std::optional<std::size_t> partition = level->scheme->find(evaluation);
        const std::size_t place = partition ? *partition - level->first_branch : SIZE_MAX;
        const Level::Branch branch =
            place < level->branches.size() ? level->branches[place] : Level::Branch{};
        if (branch.leaf) {
            return *branch.leaf;
        }
        if (!branch.level) {
            const std::string key = level->scheme->key_text(evaluation);
            throw level->is_above
                ? DataError("the key {} is outside the bounds of partition {}", key, table.name)
                : DataError("{} has no partition for the key {}", level->name, key);
        }
        level = &levels[*branch.level];
    }
}

bool Destination::is_read(std::size_t column) const {
    const auto routes = [&](const Level& level) {
        return std::ranges::any_of(level.columns,
                                   [&](const auto& pair) { return pair.second == column; });
    };
    const auto computes = [&](const Leaf& leaf) {
        const auto reads = [&](const Expression& expression) {
            return std::ranges::any_of(expression.columns, [&](std::size_t own) {
                return (leaf.sources.empty() ? own : leaf.sources[own]) == column;
            });
        };
        return std::ranges::any_of(leaf.table->checks, reads, &TableCheck::condition) ||
               std::ranges::any_of(leaf.table->columns, [&](const TargetColumn& other) {
                   return other.computed && reads(*other.computed);
               });
    };
    return table.columns[column].guard || std::ranges::any_of(levels, routes) ||
           std::ranges::any_of(leaves, computes);
}

}  // namespace walkit
