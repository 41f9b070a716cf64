#include "heapfile/types/derived_types.h"

#include "heapfile/base/error.h"
#include "heapfile/types/routines/routines.h"
#include "heapfile/types/type_lookups.h"

namespace walkit {
namespace {

template <TypeOperation Operation, class Result, class... Arguments>
Result refuse_operation(const Type& type, Arguments... /*arguments*/) {
    throw DataError("{}", type.why_not(Operation));
}

template <TypeOperation Operation, class Result, class... Arguments>
void settle_operation(Type& type, Result (*&routine)(const Type&, Arguments...),
                      std::string_view verb) {
    std::string& reason = type.lacks[raw(Operation)];
    if (routine == nullptr && reason.empty()) {
        reason =
            fmt::format("walkit cannot {} values of type {}", verb, printable(type.sql_name()));
    }
    if (!reason.empty()) {
        routine = refuse_operation<Operation, Result, Arguments...>;
    }
}

void inherit_lacks(Type& type, const Type& part) {
    for (std::size_t operation = 0; operation < type.lacks.size(); ++operation) {
        if (type.lacks[operation].empty()) {
            type.lacks[operation] = part.lacks[operation];
        }
    }
    // A container would not hand on the collation that orders the strings in jsonb.
    if (part.base().oid == type_oid::jsonb && type.form != TypeForm::domain) {
        type.lacks[raw(TypeOperation::comparison)] =
            "walkit cannot order jsonb inside an array, a range or a composite value";
    }
}

void build_on(Type& type, TypeForm form, const TypeRoutines& routines, const Type& element) {
    type.form = form;
    type.routines = routines;
    type.element = &element;
    type.equal_means_identical = element.equal_means_identical;
    inherit_lacks(type, element);
}

constexpr TypeRoutines domain_routines{
    [](const Type& type, Bytes payload, TextBuffer& out) { type.element->output(payload, out); },
    [](const Type& type, std::string_view text, std::int32_t /*modifier*/, const InputRules& rules,
       ByteVector& buffer) { return type.element->input(text, type.base_modifier, rules, buffer); },
    [](const Type& type, Bytes left, Bytes right, const TextOrder* collation) {
        return type.element->compare(left, right, collation);
    },
    [](const Type& type, Bytes payload, std::uint64_t seed) {
        return type.element->hash(payload, seed);
    }};

}  // namespace

Type finished_type(Type type) {
    settle_operation<TypeOperation::output>(type, type.routines.output, "print");
    settle_operation<TypeOperation::input>(type, type.routines.input, "read");
    settle_operation<TypeOperation::comparison>(type, type.routines.compare, "order");
    settle_operation<TypeOperation::hash>(type, type.routines.hash, "hash");
    return type;
}

Type unusable_type(Type type, const std::string& reason) {
    type.lacks.fill(reason);
    type.order = TypeOrder::other;
    type.output_is_plain = type.output_is_payload = false;
    return finished_type(std::move(type));
}

Type array_type(Type type, const Type& element) {
    build_on(type, TypeForm::array, array_routines, element);
    return finished_type(std::move(type));
}

Type domain_type(Type type, const Type& base, std::int32_t base_modifier) {
    build_on(type, TypeForm::domain, domain_routines, base);
    type.base_modifier = base_modifier;
    type.order = base.order;
    type.output_is_plain = base.output_is_plain;
    type.output_is_payload = base.output_is_payload;
    // The operators of enums do not match a domain over one.
    type.equal_means_identical = base.equal_means_identical && base.form != TypeForm::enumeration;
    return finished_type(std::move(type));
}

Type composite_type(Type type, std::vector<TypeField> fields,
                    std::optional<std::uint64_t> row_version) {
    type.form = TypeForm::composite;
    type.routines = composite_routines;
    type.fields = std::move(fields);
    type.lookups = std::make_shared<TypeLookups>(TypeLookups{.row_version = row_version});
    for (const TypeField& field : type.fields) {
        if (field.declared.type != nullptr) {
            inherit_lacks(type, *field.declared.type);
            if (field.declared.type->is_collatable) {
                type.routines.compare = nullptr;  // Each field has a collation of its own.
            }
        }
    }
    return finished_type(std::move(type));
}

Type enum_type(Type type, std::vector<EnumLabel> labels) {
    type.form = TypeForm::enumeration;
    type.routines = enum_routines;
    type.equal_means_identical = true;
    type.labels = std::move(labels);
    auto lookups = std::make_shared<TypeLookups>();
    for (std::size_t place = 0; place < type.labels.size(); ++place) {
        lookups->places[type.labels[place].oid] = place;
        lookups->oids[type.labels[place].text] = type.labels[place].oid;
    }
    type.lookups = std::move(lookups);
    return finished_type(std::move(type));
}

Type multirange_type(Type type, const Type& range) {
    if (range.form != TypeForm::range) {
        return unusable_type(std::move(type), "the catalogs do not describe a multirange's range");
    }
    build_on(type, TypeForm::multirange, multirange_routines, range);
    return finished_type(std::move(type));
}

Type range_type(Type type, const Type& subtype, RangeRules rules) {
    build_on(type, TypeForm::range, range_routines, subtype);
    std::string& no_order = type.lacks[raw(TypeOperation::comparison)];
    std::string& no_input = type.lacks[raw(TypeOperation::input)];
    if (!rules.has_usual_order) {
        type.equal_means_identical = false;
        no_order = fmt::format("type {} orders its bounds by a collation or operators of its own",
                               printable(type.sql_name()));
    }
    if (rules.has_own_canonical_form) {
        no_input = fmt::format("type {} has a canonical function that only the server can run",
                               printable(type.sql_name()));
    } else if (no_input.empty()) {
        no_input = no_order;  // The bounds must be checked.
    }
    return finished_type(std::move(type));
}

}  // namespace walkit
