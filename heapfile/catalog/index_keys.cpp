#include "heapfile/catalog/index_keys.h"

#include <algorithm>

namespace walkit {
namespace {

/// record, anyarray, anyenum, anyrange and anymultirange.
constexpr std::array<Oid, 5> polymorphic_inputs{Oid{2249}, Oid{2277}, Oid{3500}, Oid{3831},
                                                Oid{4537}};

KeyOrder key_order_of(const Type& type, const Collation* collation) {
    if (type.order == TypeOrder::text || type.oid == type_oid::name ||
        type.oid == type_oid::bpchar) {
        return collation == nullptr || collation->is_bytewise() ? KeyOrder::bytes
                                                                : KeyOrder::collated;
    }
    switch (type.order) {
        case TypeOrder::signed_integer:
            return KeyOrder::signed_integer;
        case TypeOrder::unsigned_integer:
            return KeyOrder::unsigned_integer;
        case TypeOrder::bytes:
            return KeyOrder::bytes;
        default:
            return KeyOrder::by_type;
    }
}

}  // namespace

BtreeKey IndexKeys::layout_of(const IndexDefinition& index) const {
    const std::span<const ColumnRow> stored = catalog_.columns(*index.relation);
    if (stored.size() != index.columns.size()) {
        throw DataError("pg_attribute and pg_index disagree on the columns of index \"{}\"",
                        index.relation->row.name);
    }
    BtreeKey key{.index_name = index.relation->row.name, .key_count = index.key_count};
    for (std::size_t at = 0; at < stored.size(); ++at) {
        const ColumnRow& row = stored[at];
        const IndexedColumn& definition = index.columns[at];
        KeyColumn& column = key.columns.emplace_back();
        column.name = row.name;
        if (definition.table_column > 0) {
            column.table_column = static_cast<std::size_t>(definition.table_column - 1);
        }
        column.attribute = {
            {static_cast<std::uint16_t>(std::max<std::int16_t>(row.length, 0)), row.alignment},
            static_cast<Storage>(row.storage),
            row.compression == 'l'   ? ToastCompression::lz4
            : row.compression == 'p' ? ToastCompression::pglz
                                     : default_compression_};
        column.is_c_string = row.length == -2;
        column.type = &types_.find(column.is_c_string ? type_oid::name : row.type);
        column.descending = definition.descending;
        column.nulls_first = definition.nulls_first;
    }
    return key;
}

void IndexKeys::find_order(const IndexedColumn& definition, KeyColumn& column) const {
    const OperatorClass& operators = *definition.operator_class;
    const Type& type = std::ranges::count(polymorphic_inputs, operators.input_type) != 0
                           ? column.type->base()
                           : types_.find(operators.input_type);
    const bool is_pattern = operators.is_builtin && operators.name.ends_with("_pattern_ops");
    const bool is_types_own = operators.is_builtin
                                  ? operators.is_default || operators.name == "varchar_ops" ||
                                        operators.name == "cidr_ops"
                                  : operators.is_default && !type.extension.empty();
    if ((!is_pattern && !is_types_own) ||
        operators.equal_image == OperatorClass::EqualImage::unknown) {
        throw UnknownOrder("walkit does not know the operator class \"{}\"", operators.name);
    }
    if (!type.can(TypeOperation::comparison)) {
        throw UnknownOrder("{}", type.why_not(TypeOperation::comparison));
    }
    if (!column.is_c_string && type.layout.width != column.attribute.layout.width) {
        throw UnknownOrder("column \"{}\" is not stored as its type {} is", column.name, type.name);
    }
    try {
        if (definition.collation != Oid::invalid && !is_pattern) {
            column.collation = &collations_.find(definition.collation);
        }
        if (type.oid == type_oid::jsonb) {
            column.collation = &collations_.find(default_collation);
        }
        if (type.extension == "citext") {
            collations_.find(default_collation);
        }
    } catch (const UnusableCollation& error) {
        throw UnknownOrder("{}", error.what());
    }
    column.ordering_type = &type;
    column.order = key_order_of(type, column.collation);
    column.ignores_padding = type.oid == type_oid::bpchar;
}

BtreeKey IndexKeys::of(const IndexDefinition& index) const {
    if (index.method() != access_method::btree) {
        throw UnknownOrder("it is not a B-tree");
    }
    BtreeKey key = layout_of(index);
    key.all_equal_image = index.key_count == index.columns.size();
    for (std::size_t at = 0; at < index.key_count; ++at) {
        find_order(index.columns[at], key.columns[at]);
        if (index.columns[at].operator_class->equal_image == OperatorClass::EqualImage::never) {
            key.all_equal_image = false;
        }
    }
    return key;
}

}  // namespace walkit
