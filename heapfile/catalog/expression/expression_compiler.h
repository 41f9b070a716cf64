// Turns the expressions in a database's catalogs into ones that can be evaluated.
#pragma once

#include <set>

#include "heapfile/catalog/collation_catalog.h"
#include "heapfile/catalog/expression/node_tree.h"
#include "heapfile/catalog/expression/routines.h"
#include "heapfile/catalog/type_catalog.h"

namespace walkit {

/// The next value of a sequence, as an integer type.
Expression next_value_expression(Oid sequence, const Type& type);

/// For one thread. It reads each catalog when it first needs it, and borrows its arguments. Its
/// expressions live as long as it does.
class ExpressionCompiler {
public:
    ExpressionCompiler(const Catalog& catalog, Oid database, const TypeCatalog& types,
                       const CollationCatalog& collations, ExpressionSettings settings)
        : catalog_(catalog),
          database_(database),
          types_(types),
          collations_(collations),
          settings_(std::move(settings)) {}
    ExpressionCompiler(const ExpressionCompiler&) = delete;
    ExpressionCompiler& operator=(const ExpressionCompiler&) = delete;

    /// `columns` are all those of the table. Throws UnsupportedExpression for what walkit cannot
    /// evaluate, and DataError for a tree that is damaged.
    Expression compile(const TreeNode& tree, std::span<const ColumnRow> columns);
    Expression compile(std::string_view text, std::span<const ColumnRow> columns) {
        return compile(TreeNode::parse(text), columns);
    }

    /// For a default or a generated value. Its cast to a domain is left to the column's guard.
    Expression compile_value(std::string_view text, std::span<const ColumnRow> columns);

    /// Covers the domains on a type and inside it; empty if they have no constraints. Those that
    /// it leaves out are added to `unevaluated`.
    DomainGuard guard_for(const Type& type, std::vector<UnevaluatedRule>& unevaluated);
    /// The text of a domain's default; empty if the type has none.
    std::string_view default_of(const Type& type);

    /// Throws UnsupportedExpression if text may be equal under it without having equal bytes.
    void require_deterministic(Oid collation);
    /// Null for an invalid oid. Throws UnsupportedExpression if this machine lacks the order.
    const Collation* order_of(Oid collation) const;

private:
    class Translation;

    struct Routine {
        std::string name;
        bool is_builtin = false;
        std::string_view as_operator;  ///< The built-in operator whose work a function does.
    };
    struct DomainRules {
        bool not_null = false;
        std::string default_value;
        std::vector<std::pair<std::string, std::string>> checks;  ///< Names and trees.
    };

    const Routine& function_named_by(Oid function);
    const Routine& operator_named_by(Oid oid);
    const DomainRules& rules_of(const Type& domain);
    DomainGuard guard_for_domain(const Type& domain, std::vector<UnevaluatedRule>& unevaluated);

    const Catalog& catalog_;
    Oid database_;
    const TypeCatalog& types_;
    const CollationCatalog& collations_;
    ExpressionSettings settings_;
    std::map<Oid, Routine> functions_;
    std::map<Oid, Routine> operators_;
    std::optional<std::map<Oid, DomainRules>> domains_;
    std::optional<std::set<Oid>> nondeterministic_;
};

}  // namespace walkit
