#include "heapfile/base/error.h"
#include "heapfile/types/builtin_types.h"
#include "tests/unit/catch.h"

namespace walkit {
namespace {

std::string names_of(std::string_view list, PgVersion version = PgVersion::newest) {
    std::string names;
    for (const DeclaredType declared : parse_type_names(list, version)) {
        names += to_string(declared) + ";";
    }
    return names;
}

std::string reprinted(std::string_view type_name, std::string_view text) {
    const DeclaredType declared = parse_type_name(type_name, PgVersion::newest);
    ByteVector buffer;
    TextBuffer out;
    declared.type->output(declared.type->input(text, declared.modifier, {}, buffer), out);
    return std::string(out.view());
}

std::string repeated(std::string_view part, std::size_t count) {
    std::string text;
    for (; count > 0; --count) {
        text += part;
    }
    return text;
}

}  // namespace

TEST_CASE("Type names are read as people write them in SQL") {
    CHECK(names_of("INT,Numeric (10, 2) , varchar(20)[3][], float(24), \"char\", char") ==
          "integer;numeric(10,2);character varying(20)[];real;\"char\";character(1);");
    CHECK(names_of("timestamp (3) with  time zone, interval day to second(0), bit, text array") ==
          "timestamp(3) with time zone;interval day to second(0);bit(1);text[];");
    CHECK(names_of("public.hstore[], vector(3)") == "hstore[];vector(3);");
    CHECK_THROWS_WITH(names_of("int,,text"), "\"\" is not a type name");
    CHECK_THROWS_WITH(names_of("int(4)"), Catch::Contains("does not take that length"));
    CHECK_THROWS_WITH(names_of("int4multirange", PgVersion::v13),
                      Catch::Contains("not built into release 13"));
}

TEST_CASE("A type whose text needs a cluster has none without one") {
    for (const std::string_view name : {"money", "regclass[]", "aclitem"}) {
        const Type& type = *parse_type_name(name, PgVersion::newest).type;
        CHECK_THAT(type.why_not(TypeOperation::output), Catch::Contains("depends on a cluster's"));
        TextBuffer out;
        CHECK_THROWS_AS(type.output(ByteVector(type.layout.width), out), DataError);
    }
}

TEST_CASE("Values may be nested far deeper than a stack would hold") {
    constexpr std::size_t depth = 100'000;
    const std::string document = repeated("[", depth) + repeated("]", depth);
    CHECK((reprinted("jsonb", document) == document));
    const std::string query = repeated("!", depth) + "'a'";
    CHECK((reprinted("tsquery", query) == query));
}

TEST_CASE("A damaged value is refused rather than printed") {
    const auto refusal = [](std::string_view type_name, const ByteVector& payload) {
        TextBuffer out;
        try {
            parse_type_name(type_name, PgVersion::newest).type->output(payload, out);
        } catch (const DataError& error) {
            return std::string(error.what());
        }
        return std::string(out.view());
    };
    CHECK(refusal("numeric", {0x00, 0x80, 1, 0, 1, 0}) ==
          "a numeric value has more digits than its scale");
    CHECK(refusal("date", {0, 0, 0, 0x81}) ==
          "a value of type date is damaged: it is out of range");
    CHECK(refusal("int[]", {0, 0, 0, 0, 0, 0, 0, 0, 25, 0, 0, 0}) ==
          "a value of type integer[] is damaged: its elements are of another type");
    CHECK(refusal("bigint", {1, 2, 3}) == "a value of type bigint has 3 bytes, not 8");
}

}  // namespace walkit
