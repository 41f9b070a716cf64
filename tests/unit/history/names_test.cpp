#include "libwal/history/name_search.h"
#include "tests/unit/catch.h"

namespace walkit {

TEST_CASE("A name is typed as in SQL, and any printed name finds itself") {
    const QualifiedName plain{"shop", "public", "invoices"};
    for (const char* typed : {"invoices", "Public.INVOICES", R"(shop."public".invoices)"}) {
        CHECK(NamePattern(typed).matches(plain));
    }
    for (const char* typed : {"shop.invoices", R"("Invoices")", "other.public.invoices"}) {
        CHECK_FALSE(NamePattern(typed).matches(plain));
    }
    const QualifiedName odd{"1st", "a.b", "Say \"hi\""};
    CHECK(to_string(odd) == R"("1st"."a.b"."Say ""hi""")");
    CHECK(NamePattern(to_string(odd)).matches(odd));
    for (const char* typed : {"", "a..b", "a.b.c.d", "\"a", "a."}) {
        CHECK_THROWS_AS(NamePattern(typed), UsageError);
    }
}

TEST_CASE("A name that finds nothing, or too much, says so") {
    CHECK_THROWS_WITH(
        RelationSearch("Bills").choose({}, "here"),
        "no relation is named Bills here; as in SQL, capitals count only inside double quotes");
    const std::vector<RelationSearch::Match> twins{
        {{Oid{5}, Oid{16384}}, RelationKind::table, {"a", "s", "t"}},
        {{Oid{6}, Oid{16384}}, RelationKind::table, {"b", "s", "t"}}};
    CHECK_THROWS_WITH(RelationSearch("t").choose(twins, "here"),
                      "2 relations are named t here: a.s.t, b.s.t; give the whole name of one");
}

TEST_CASE("A file number that is used again means the old relation only up to its drop") {
    const Locator file{default_tablespace, Oid{5}, Oid{16384}};
    const NameHistory names({.files = {{.locator = file, .from = Lsn{900}, .text = "new"},
                                       {.locator = file, .until = Lsn{200}, .text = "old"}},
                             .known_until = Lsn{1000}});

    CHECK(names.find(file, Lsn{200})->text == "old");
    CHECK(names.find(file, Lsn{800})->text == "new");  // Written before its commit.
    CHECK(names.find(file, Lsn{1001}) == nullptr);
}

}  // namespace walkit
