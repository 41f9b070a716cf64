// The text of a pg_node_tree, as a tree. Fields are found by name, because releases add some.
#pragma once

#include <string>
#include <vector>

#include "heapfile/base/bytes.h"
#include "heapfile/base/types.h"

namespace walkit {

/// Whatever does not have the expected shape throws DataError.
class TreeNode {
public:
    static TreeNode parse(std::string_view text);

    /// "OPEXPR". Empty for a list.
    const std::string& tag() const { return word_; }
    /// A list's members; none for "<>".
    std::span<const TreeNode> items() const { return parts_; }

    bool is_null(std::string_view field) const { return child(field).word_ == "<>"; }
    const TreeNode& child(std::string_view field) const;
    const std::string& word(std::string_view field) const { return child(field).word_; }
    bool flag(std::string_view field) const { return word(field) == "true"; }
    std::int64_t number(std::string_view field) const;
    Oid oid(std::string_view field) const { return static_cast<Oid>(number(field)); }
    /// What "4 [ 1 0 0 0 ]" has between its brackets.
    ByteVector bytes(std::string_view field) const;

private:
    class Parser;

    std::span<const TreeNode> values_of(std::string_view field) const;
    std::int64_t as_number() const;

    /// A node's parts are its fields. A field has its name here, and its values as parts.
    std::string word_;
    std::vector<TreeNode> parts_;
};

}  // namespace walkit
