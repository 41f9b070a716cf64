// Makes types whole, most of them from the types that they are built of, which must outlive them.
// Each function takes what pg_type says: oid, names, layout, storage, delimiter and release.
#pragma once

#include "heapfile/types/type.h"

namespace walkit {

/// Makes every operation that has no routine, or has a reason against it, refuse.
Type finished_type(Type type);

/// A type that can do nothing.
Type unusable_type(Type type, const std::string& reason);

Type array_type(Type type, const Type& element);
Type domain_type(Type type, const Type& base, std::int32_t base_modifier);
Type composite_type(Type type, std::vector<TypeField> fields,
                    std::optional<std::uint64_t> row_version);
/// `labels` are in the enum's order.
Type enum_type(Type type, std::vector<EnumLabel> labels);
Type multirange_type(Type type, const Type& range);

/// What pg_range adds.
struct RangeRules {
    bool has_usual_order = true;  ///< The subtype's default order, and bytewise if it is text.
    bool has_own_canonical_form = false;
};
Type range_type(Type type, const Type& subtype, RangeRules rules);

}  // namespace walkit
