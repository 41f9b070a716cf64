#include "heapfile/types/builtin_types.h"

#include <algorithm>
#include <charconv>
#include <deque>
#include <mutex>
#include <unordered_map>

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"
#include "heapfile/types/derived_types.h"
#include "heapfile/types/type_modifier.h"
#include "heapfile/types/type_table.h"

namespace walkit {
namespace {

struct BuiltinRange {
    std::string_view stem;
    Oid subtype;
    std::uint32_t range;  ///< Its array has the next oid.
    std::uint32_t multirange;
    std::uint32_t multirange_array;
};

constexpr std::array<BuiltinRange, 6> builtin_ranges{{
    {"int4", type_oid::int4, 3904, 4451, 6150},
    {"num", type_oid::numeric, 3906, 4532, 6151},
    {"ts", type_oid::timestamp, 3908, 4533, 6152},
    {"tstz", type_oid::timestamptz, 3910, 4534, 6153},
    {"date", type_oid::date, 3912, 4535, 6155},
    {"int8", type_oid::int8, 3926, 4536, 6157},
}};

/// The types of one release.
class BuiltinTypes {
public:
    static const BuiltinTypes& of(PgVersion version) {
        static std::array<std::once_flag, releases.size()> made;
        static std::array<BuiltinTypes, releases.size()> all;
        BuiltinTypes& types = all[release_index(version)];
        std::call_once(made[release_index(version)], [&] { types.fill(version); });
        return types;
    }

    const Type* find(Oid oid) const {
        const auto found = by_oid_.find(oid);
        return found != by_oid_.end() ? found->second : nullptr;
    }

    template <class Test>
    const Type* first(Test test) const {
        const auto found = std::find_if(types_.begin(), types_.end(), test);
        return found != types_.end() ? &*found : nullptr;
    }

private:
    static Type container_of(const Type& part, std::uint32_t oid, std::string name) {
        return {.oid = Oid{oid},
                .schema = part.schema,
                .name = std::move(name),
                .layout = {0, std::max<std::uint8_t>(part.layout.alignment, 4)},
                .storage = 'x',
                .is_collatable = part.is_collatable,
                .version = part.version,
                .delimiter = part.delimiter};
    }

    const Type& add(Type type) {
        const Type& kept = types_.emplace_back(std::move(type));
        if (kept.oid != Oid::invalid) {
            by_oid_[kept.oid] = &kept;
        }
        return kept;
    }

    const Type& add_with_array(Type type, std::uint32_t array_oid) {
        const Type& kept = add(std::move(type));
        if (array_oid != 0 || kept.oid == Oid::invalid) {
            add(array_type(container_of(kept, array_oid, "_" + kept.name), kept));
        }
        return kept;
    }

    void fill(PgVersion version) {
        for (const TypeRow& row : builtin_type_rows()) {
            add_with_array(row.make(version), row.array_oid);
        }
        for (const ExtensionTypeRow& known : extension_type_rows()) {
            Type type = known.row.make(version);
            type.extension = known.extension;
            add_with_array(std::move(type), 0);
        }
        for (const BuiltinRange& row : builtin_ranges) {
            const Type& subtype = *by_oid_.at(row.subtype);
            const std::string stem(row.stem);
            const Type& range = add_with_array(
                range_type(container_of(subtype, row.range, stem + "range"), subtype, {}),
                row.range + 1);
            if (version >= PgVersion::v14) {
                add_with_array(multirange_type(
                                   container_of(range, row.multirange, stem + "multirange"), range),
                               row.multirange_array);
            }
        }
    }

    std::deque<Type> types_;
    std::unordered_map<Oid, const Type*> by_oid_;
};

/// A type name taken apart.
struct SpelledType {
    std::string words;
    std::vector<std::int32_t> numbers;  ///< In its round brackets.
    bool is_array = false;
};

std::optional<SpelledType> take_type_name_apart(std::string_view text) {
    SpelledType spelled;
    while (trim(text).ends_with(']') && text.find('[') != std::string_view::npos) {
        spelled.is_array = true;
        text = text.substr(0, text.rfind('['));
    }
    std::string outside = to_lower(text);
    if (const std::size_t open = text.find('('); open != std::string_view::npos) {
        const std::size_t close = text.find(')', open);
        if (close == std::string_view::npos) {
            return std::nullopt;
        }
        for (std::size_t at = open + 1; at <= close;) {
            const std::size_t end = std::min(text.find(',', at), close);
            const std::string_view digits = trim(text.substr(at, end - at));
            const auto read =
                std::from_chars(digits.begin(), digits.end(), spelled.numbers.emplace_back());
            if (read.ec != std::errc{} || read.ptr != digits.end()) {
                return std::nullopt;
            }
            at = end + 1;
        }
        outside.replace(open, close + 1 - open, 1, ' ');
    }
    for (const char character : trim(outside)) {
        if (!is_space(character)) {
            spelled.words += character;
        } else if (spelled.words.back() != ' ') {
            spelled.words += ' ';
        }
    }
    if (constexpr std::string_view suffix = " array"; spelled.words.ends_with(suffix)) {
        spelled.is_array = true;
        spelled.words.resize(spelled.words.size() - suffix.size());
    }
    // pg_dump writes the extensions' types with their schema.
    if (constexpr std::string_view prefix = "public."; spelled.words.starts_with(prefix)) {
        spelled.words.erase(0, prefix.size());
    }
    return spelled;
}

/// Gives pg_type's name for SQL's other spellings.
std::string_view catalog_name_of(SpelledType& spelled) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 7> aliases{{
        {"int", "int4"},
        {"decimal", "numeric"},
        {"dec", "numeric"},
        {"char", "bpchar"},
        {"char varying", "varchar"},
        {"\"char\"", "char"},
        {"\"bit\"", "bit"},
    }};
    for (const auto& [alias, name] : aliases) {
        if (spelled.words == alias) {
            return name;
        }
    }
    if (spelled.words == "float") {
        const std::int32_t bits = spelled.numbers.size() == 1 ? spelled.numbers[0] : 0;
        const bool has_bits = bits >= 1 && bits <= 53;
        spelled.numbers.resize(has_bits ? 0 : spelled.numbers.size());
        return has_bits && bits <= 24 ? "float4" : "float8";
    }
    const std::string_view words = spelled.words;
    return words.starts_with("interval ") ? "interval" : words;
}

std::optional<std::int32_t> interval_modifier(const SpelledType& spelled) {
    const std::vector<std::int32_t>& numbers = spelled.numbers;
    for (const auto& [name, fields] : interval_fields_names) {
        if (name == spelled.words && numbers.empty()) {
            return fields == IntervalLimits::all ? -1 : IntervalLimits{fields, -1}.packed();
        }
        if (name == spelled.words && numbers.size() == 1 && numbers[0] >= 0 && numbers[0] <= 6 &&
            (fields & IntervalLimits::second) != 0) {
            return IntervalLimits{fields, numbers[0]}.packed();
        }
    }
    return std::nullopt;
}

std::optional<std::int32_t> spelled_modifier(const Type& type, const SpelledType& spelled) {
    const std::vector<std::int32_t>& numbers = spelled.numbers;
    const ModifierStyle style = type.modifier_style;
    if (style == ModifierStyle::interval) {
        return interval_modifier(spelled);
    }
    if (numbers.empty()) {
        if (type.oid == type_oid::bpchar && spelled.words != "bpchar") {
            return modifier_bias + 1;
        }
        return spelled.words == "bit" ? 1 : -1;
    }
    const auto first_within = [&](std::int32_t least, std::int32_t most) {
        return numbers[0] >= least && numbers[0] <= most;
    };
    if (style == ModifierStyle::characters && numbers.size() == 1 && first_within(1, 10 << 20)) {
        return modifier_bias + numbers[0];
    }
    if (numbers.size() == 1 && ((style == ModifierStyle::seconds && first_within(0, 6)) ||
                                (style == ModifierStyle::number && first_within(1, 80 << 20)))) {
        return numbers[0];
    }
    if (style == ModifierStyle::numeric && numbers.size() <= 2 && first_within(1, 1000)) {
        const std::int32_t scale = numbers.size() == 2 ? numbers[1] : 0;
        if (scale >= -1000 && scale <= 1000) {
            return NumericLimits{numbers[0], scale}.packed();
        }
    }
    return std::nullopt;
}

}  // namespace

const Type* find_builtin_type(Oid oid, PgVersion version) {
    return BuiltinTypes::of(version).find(oid);
}

DeclaredType parse_type_name(std::string_view text, PgVersion version) {
    std::optional<SpelledType> spelled = take_type_name_apart(text);
    if (!spelled || spelled->words.empty()) {
        throw UsageError("\"{}\" is not a type name", text);
    }
    const BuiltinTypes& types = BuiltinTypes::of(version);
    const std::string_view name = catalog_name_of(*spelled);
    const Type* const named = types.first(
        [&](const Type& type) { return type.name == name || type.standard_name == name; });
    const Type* found = named;
    if (named != nullptr && spelled->is_array) {
        found = types.first([&](const Type& type) {
            return type.form == TypeForm::array && type.element == named;
        });
    }
    if (found == nullptr) {
        throw UsageError(
            "type \"{}\" is not supported: it is not built into release {}, nor one of citext, "
            "hstore, ltree, vector, geometry and geography",
            text, version);
    }
    if (const std::optional<std::int32_t> modifier = spelled_modifier(*named, *spelled)) {
        return {found, *modifier};
    }
    throw UsageError("\"{}\": type {} does not take that length or precision", text,
                     named->sql_name());
}

std::vector<DeclaredType> parse_type_names(std::string_view text, PgVersion version) {
    std::vector<DeclaredType> types;
    bool in_brackets = false;
    std::size_t start = 0;
    for (std::size_t at = 0; at <= text.size(); ++at) {
        if (at == text.size() || (text[at] == ',' && !in_brackets)) {
            types.push_back(parse_type_name(trim(text.substr(start, at - start)), version));
            start = at + 1;
        } else if (text[at] == '(' || text[at] == ')') {
            in_brackets = text[at] == '(';
        }
    }
    return types;
}

}  // namespace walkit
