#include "heapfile/catalog/expression/node_tree.h"

#include "heapfile/base/error.h"
#include "tests/unit/catch.h"

namespace walkit {

TEST_CASE("A stored expression's fields are found by name, whatever stands between them") {
    const TreeNode tree = TreeNode::parse(
        R"({OPEXPR :rels (b) :name a\ \}b :args ({CONST :constvalue 2 [ -119 28 ]} <>) :opno 96})");
    CHECK(tree.tag() == "OPEXPR");
    CHECK(tree.oid("opno") == Oid{96});
    REQUIRE(tree.child("args").items().size() == 2);
    CHECK(tree.child("args").items()[0].bytes("constvalue") == ByteVector{137, 28});
    CHECK_THROWS_AS(tree.number("name"), DataError);
    CHECK_THROWS_AS(tree.child("absent"), DataError);
    CHECK_THROWS_AS(tree.bytes("opno"), DataError);
}

TEST_CASE("A stored expression that is cut, unbalanced or too deep is refused") {
    for (const std::string& text :
         std::vector<std::string>{"", "{VAR :varno 1", "{VAR :list (1 2}", "{VAR} {VAR}",
                                  "{VAR :name \\", std::string(100000, '(')}) {
        CHECK_THROWS_AS(TreeNode::parse(text), DataError);
    }
}

}  // namespace walkit
