#include <deque>

#include "heapfile/types/builtin_types.h"
#include "heapfile/types/derived_types.h"
#include "heapfile/types/stored_value.h"
#include "heapfile/types/type_lookups.h"
#include "heapfile/types/type_table.h"
#include "tests/fuzz/targets.h"

namespace walkit {
namespace {

/// The built-in types, and one of each kind that only a catalog gives.
class FuzzedTypes {
public:
    explicit FuzzedTypes(PgVersion version) : version_(version) {
        auto lookups = std::make_shared<TypeLookups>();
        lookups->names = {{Oid{10}, "postgres"}, {Oid{11}, "a \"b"}};
        lookups->oids = {{"postgres", Oid{10}}, {"a \"b", Oid{11}}};
        lookups->money = MoneyFormat::of_locale("C", utf8_encoding);
        for (const TypeRow& row : builtin_type_rows()) {
            if ((row.traits & TypeRow::looked_up) != 0) {
                own_.push_back(row.make(version, lookups));
            }
        }
        const Type& mood =
            own_.emplace_back(enum_type(named("mood", {4, 4}), {{Oid{2}, "ok"}, {Oid{1}, ""}}));
        const DeclaredType text = parse_type_name("text", version);
        const Type& range = own_.emplace_back(range_type(named("textrange"), *text.type, {}));
        own_.push_back(multirange_type(named("textmultirange"), range));
        const Type& item = own_.emplace_back(
            composite_type(named("item"),
                           {{"mood", {&mood}, mood.layout},
                            {"dropped", {}, {8, 8}},
                            {"span", {&range}, range.layout, 'x'},
                            {"list", parse_type_name("int8[]", version), {0, 8}, 'x'}},
                           1));
        own_.push_back(array_type(named("items"), item));
    }

    DeclaredType find(std::string_view name) const {
        for (const Type& type : own_) {
            if (type.name == name) {
                return {&type};
            }
        }
        return parse_type_name(name, version_);
    }

private:
    Type named(std::string name, TypeLayout layout = {0, 8}) const {
        return {.oid = static_cast<Oid>(20000 + own_.size()),
                .name = std::move(name),
                .layout = layout,
                .version = version_};
    }

    PgVersion version_;
    std::deque<Type> own_;
};

void use_as_stored(const Type& type, Bytes payload, Bytes other) {
    TextBuffer text;
    attempt([&] {
        type.output(payload, text);
        require(!type.output_is_payload || text.view() == as_text(payload),
                "output is the payload");
        require(!type.output_is_plain || (!text.empty() && text.view().find_first_of(
                                                               "\"\\,\t\r\n") == std::string::npos),
                "plain output needs no escapes");
    });
    attempt([&] {
        const int order = type.compare(payload, other);
        require((order < 0) == (type.compare(other, payload) > 0), "comparison is symmetric");
        require(order != 0 || type.hash(payload, 1) == type.hash(other, 1), "equals hash alike");
    });
    stored_value_text(type, payload);
}

/// Empty if the text is refused.
ByteVector read_and_print(DeclaredType declared, std::string_view text, PgVersion version) {
    const InputRules rules{.version = version, .date_order = DateOrder::month_first};
    ByteVector buffer;
    std::optional<Bytes> payload;
    if (find_invalid_text(text, CharacterWidth::utf8) == std::string_view::npos) {
        attempt([&] { payload = declared.type->input(text, declared.modifier, rules, buffer); });
    }
    if (!payload) {
        return {};
    }
    try {
        TextBuffer printed;
        declared.type->output(*payload, printed);
    } catch (const Error& error) {
        require(false, fmt::format("what was read can be printed, but: {}", error.what()));
    }
    return {payload->begin(), payload->end()};
}

}  // namespace

void fuzz_values(Cursor in) {
    static std::array<std::unique_ptr<FuzzedTypes>, releases.size()> by_release;
    const PgVersion version = read_version(in);
    std::unique_ptr<FuzzedTypes>& types = by_release[release_index(version)];
    if (!types) {
        types = std::make_unique<FuzzedTypes>(version);
    }
    const DeclaredType declared = types->find(in.read_c_string());
    to_string(declared);
    const Bytes whole = Cursor(in).read_rest();
    use_as_stored(*declared.type, whole, whole);

    const ByteVector value = read_and_print(declared, in.read_c_string(), version);
    ByteVector damaged = value;
    while (in.remaining() >= 2 && !damaged.empty()) {
        const auto [place, change] = in.read<std::array<Byte, 2>>();
        damaged[place % damaged.size()] ^= change;
    }
    use_as_stored(*declared.type, damaged, value);
    damaged.resize(damaged.size() * (in.at_end() ? 128 : in.read<Byte>()) / 256);
    use_as_stored(*declared.type, damaged, value);
}

}  // namespace walkit
