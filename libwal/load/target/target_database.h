// The database that a load fills: its tables as the loader must know them.
#pragma once

#include "heapfile/catalog/expression/expression_compiler.h"
#include "libwal/load/target/partition_scheme.h"
#include "libwal/load/target/server_settings.h"
#include "libwal/load/target/table_facts.h"
#include "libwal/load/target/target_table.h"

namespace walkit {

/// For one thread. What it returns lives as long as it does, and any thread may use that.
class TargetDatabase {
public:
    /// The constraints that new rows are not held to.
    struct Exemptions {
        bool foreign_keys = false;
        bool unvalidated_checks = false;
    };

    /// `rules` are the user's; the release and the encoding are added here.
    TargetDatabase(const DataDirectory& directory, const Catalog& catalog, Oid database,
                   const ConfiguredSettings& settings, InputRules rules, Exemptions exemptions);

    Oid oid() const { return database_; }
    const InputRules& rules() const { return rules_; }
    const SchemaFacts& tables() const { return tables_; }

    /// A plain or a partitioned table. Throws Error, with the reason and the way round, for one
    /// that no option lets walload fill.
    const TargetTable& describe(const Relation& table);
    /// Throws UnsupportedExpression.
    const PartitionScheme& scheme_of(const Relation& partitioned);

private:
    ExpressionSettings expression_settings() const;
    void require_fillable(const Relation& relation) const;
    void require_not_decoded(const TargetTable& table) const;
    void describe_columns(TargetTable& table);
    void describe_storage(TargetTable& table) const;
    void describe_constraints(TargetTable& table);
    TargetForeignKey describe_foreign_key(const TargetTable& table, const ConstraintFacts& facts);
    TargetIndex describe_index(TargetTable& table, const IndexDefinition& definition);
    void describe_indexes(TargetTable& table);

    const Catalog& catalog_;
    Oid database_;
    ConfiguredSettings settings_;
    InputRules rules_;
    Exemptions exemptions_;
    std::vector<std::string> logical_slots_;
    SchemaFacts tables_;
    TableCatalog readable_;
    const TypeCatalog& types_;
    CollationCatalog collations_;
    const IndexCatalog& indexes_;
    IndexKeys keys_;
    ExpressionCompiler compiler_;
    std::map<Oid, TargetTable> described_;
    std::map<Oid, PartitionScheme> schemes_;
};

}  // namespace walkit
