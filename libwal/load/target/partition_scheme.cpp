#include "libwal/load/target/partition_scheme.h"

#include <algorithm>

namespace walkit {
namespace {

constexpr std::size_t most_key_parts = 32;
constexpr char by_hash = 'h';
constexpr char by_list = 'l';

/// Nothing for NULL.
std::optional<ByteVector> read_bound_constant(const TreeNode& node, ExpressionCompiler& compiler) {
    return routine::constant_operand(compiler.compile(node, {}));
}

/// Whether the class, the default one for `class_type`, is also that of `type`.
bool is_own_class(const Type& type, Oid class_type) {
    constexpr Oid cidr{650};
    return class_type != Oid::invalid &&
           (class_type == type.oid || type.form != TypeForm::base || type.oid == cidr ||
            (type.oid == type_oid::varchar && class_type == type_oid::text));
}

}  // namespace

std::string key_values_text(std::span<const Type* const> types, std::span<const Datum> values) {
    std::string text;
    for (std::size_t part = 0; part < values.size(); ++part) {
        text += part == 0 ? "(" : ", ";
        if (!values[part]) {
            text += "null";
        } else if (types[part]->can(TypeOperation::output)) {
            const std::string whole = routine::output_of(*types[part], *values[part]);
            const std::size_t shown = text_prefix(whole, 80, CharacterWidth::utf8).bytes;
            text += whole.substr(0, shown) + (shown < whole.size() ? "..." : "");
        } else {
            text += "?";
        }
    }
    return text + ")";
}

PartitionScheme::PartitionScheme(const Relation& table, std::span<const ColumnRow> columns,
                                 SchemaFacts& tables, const TypeCatalog& types,
                                 ExpressionCompiler& compiler)
    : columns_(columns), strategy_(tables.of(table.row.oid).key.strategy) {
    const TableFacts& facts = tables.of(table.row.oid);
    read_key(facts.key, tables, types, compiler);
    for (std::size_t partition = 0; partition < facts.partitions.size(); ++partition) {
        read_bound(TreeNode::parse(tables.of(facts.partitions[partition]).bound), partition,
                   compiler);
    }
    std::ranges::sort(entries_, [&](const Entry& left, const Entry& right) {
        return starts_before(left, right);
    });
}

void PartitionScheme::read_key(const PartitionKeyFacts& facts, SchemaFacts& tables,
                               const TypeCatalog& types, ExpressionCompiler& compiler) {
    const std::size_t count = facts.columns.size();
    const TreeNode expressions =
        facts.expressions.empty() ? TreeNode() : TreeNode::parse(facts.expressions);
    if (count == 0 || count > (strategy_ == by_list ? 1 : most_key_parts) ||
        facts.collations.size() != count || facts.operator_classes.size() != count ||
        std::ranges::count(facts.columns, 0) != std::ssize(expressions.items())) {
        throw DataError("pg_partitioned_table gives an impossible key");
    }
    auto expression = expressions.items().begin();
    for (std::size_t part = 0; part < count; ++part) {
        const auto column = static_cast<std::size_t>(facts.columns[part] - 1);
        if (facts.columns[part] != 0 && column >= columns_.size()) {
            throw DataError("pg_partitioned_table gives a key column that the table lacks");
        }
        Expression value =
            facts.columns[part] == 0
                ? compiler.compile(*expression++, columns_)
                : Expression::column(column, types.find(columns_[column].type).base());
        const Type& type = *value.type;
        const auto needed = strategy_ == by_hash ? TypeOperation::hash : TypeOperation::comparison;
        if (!type.can(needed)) {
            throw UnsupportedExpression("{}", type.why_not(needed));
        }
        if (!is_own_class(type, tables.type_of_default_class(facts.operator_classes[part]))) {
            throw UnsupportedExpression("it has an operator class other than its type's default");
        }
        if (type.oid == type_oid::jsonb && strategy_ != by_hash && strategy_ != by_list) {
            throw UnsupportedExpression("it has ranges of jsonb");
        }
        compiler.require_deterministic(facts.collations[part]);
        // Any order finds a listed value, if equal values have equal bytes.
        const bool needs_order =
            strategy_ != by_hash && !(strategy_ == by_list && type.extension.empty());
        key_columns_.insert(key_columns_.end(), value.columns.begin(), value.columns.end());
        key_.push_back(
            {std::move(value), needs_order ? compiler.order_of(facts.collations[part]) : nullptr});
    }
}

PartitionScheme::Bound PartitionScheme::read_range_bound(const TreeNode& list,
                                                         ExpressionCompiler& compiler) const {
    if (list.items().size() != key_.size()) {
        throw DataError("a partition's bound has another length than the key");
    }
    Bound bound(key_.size());
    for (std::size_t part = 0; part < bound.size(); ++part) {
        const TreeNode& datum = list.items()[part];
        bound[part].infinity =
            static_cast<int>(std::clamp<std::int64_t>(datum.number("kind"), -1, 1));
        if (bound[part].infinity == 0) {
            bound[part].payload =
                read_bound_constant(datum.child("value"), compiler).value_or(ByteVector());
        }
    }
    return bound;
}

void PartitionScheme::read_bound(const TreeNode& bound, std::size_t partition,
                                 ExpressionCompiler& compiler) {
    if (bound.flag("is_default")) {
        default_ = partition;
    } else if (strategy_ == by_hash) {
        const auto modulus = static_cast<std::uint64_t>(bound.number("modulus"));
        if (modulus == 0) {
            throw DataError("a partition's modulus is 0");
        }
        hashed_[modulus][static_cast<std::uint64_t>(bound.number("remainder"))] = partition;
    } else if (strategy_ == by_list) {
        for (const TreeNode& item : bound.child("listdatums").items()) {
            if (std::optional<ByteVector> value = read_bound_constant(item, compiler)) {
                entries_.push_back({{{0, std::move(*value)}}, {}, partition});
            } else {
                for_null_ = partition;
            }
        }
    } else {
        entries_.push_back({read_range_bound(bound.child("lowerdatums"), compiler),
                            read_range_bound(bound.child("upperdatums"), compiler), partition});
    }
}

int PartitionScheme::compare(std::span<const Datum> values, const Bound& bound) const {
    for (std::size_t part = 0; part < key_.size(); ++part) {
        if (bound[part].infinity != 0) {
            return -bound[part].infinity;
        }
        if (const int order = key_[part].value.type->compare(*values[part], bound[part].payload,
                                                             key_[part].collation);
            order != 0) {
            return order;
        }
    }
    return 0;
}

bool PartitionScheme::starts_before(const Entry& left, const Entry& right) const {
    for (std::size_t part = 0; part < key_.size(); ++part) {
        const BoundValue& one = left.lower[part];
        const BoundValue& other = right.lower[part];
        if (one.infinity != 0 || other.infinity != 0) {
            return one.infinity < other.infinity;
        }
        if (const int order =
                key_[part].value.type->compare(one.payload, other.payload, key_[part].collation);
            order != 0) {
            return order < 0;
        }
    }
    return false;
}

std::optional<std::size_t> PartitionScheme::find_by_hash(std::span<const Datum> values) const {
    constexpr std::uint64_t seed = 0x7A5B22367996DCFD;
    constexpr std::uint64_t mixer = 0x49A0F4DD15E5A8E3;
    std::uint64_t total = 0;
    for (std::size_t part = 0; part < key_.size(); ++part) {
        if (values[part]) {
            total ^= key_[part].value.type->hash(*values[part], seed) + mixer + (total << 54) +
                     (total >> 7);
        }
    }
    for (const auto& [modulus, remainders] : hashed_) {
        if (const auto found = remainders.find(total % modulus); found != remainders.end()) {
            return found->second;
        }
    }
    return std::nullopt;
}

std::optional<std::size_t> PartitionScheme::find(Evaluation& evaluation) const {
    thread_local std::array<Datum, most_key_parts> values;
    bool has_null = false;
    for (std::size_t part = 0; part < key_.size(); ++part) {
        values[part] = key_[part].value.evaluate(evaluation);
        has_null = has_null || !values[part];
    }
    if (strategy_ == by_hash) {
        return find_by_hash(values);
    }
    if (has_null) {
        return for_null_ ? for_null_ : default_;
    }
    const auto after = std::ranges::partition_point(
        entries_, [&](const Entry& entry) { return compare(values, entry.lower) >= 0; });
    if (after != entries_.begin()) {
        const Entry& entry = *std::prev(after);
        if (strategy_ == by_list ? compare(values, entry.lower) == 0
                                 : compare(values, entry.upper) < 0) {
            return entry.partition;
        }
    }
    return default_;
}

std::string PartitionScheme::key_text(Evaluation& evaluation) const {
    std::vector<const Type*> types(key_.size());
    std::vector<Datum> values(key_.size());
    for (std::size_t part = 0; part < key_.size(); ++part) {
        types[part] = key_[part].value.type;
        values[part] = key_[part].value.evaluate(evaluation);
    }
    return key_values_text(types, values);
}

}  // namespace walkit
