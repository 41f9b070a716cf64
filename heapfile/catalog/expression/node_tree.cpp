#include "heapfile/catalog/expression/node_tree.h"

#include <algorithm>
#include <charconv>

#include "heapfile/base/error.h"

namespace walkit {

class TreeNode::Parser {
public:
    explicit Parser(std::string_view text) : rest_(text) {}

    TreeNode read_whole() {
        TreeNode tree = read_value(0);
        if (!peek().empty()) {
            throw DataError("a stored expression goes on after its end");
        }
        return tree;
    }

private:
    /// An operator takes two levels: its node, and the list of its operands.
    static constexpr std::size_t deepest = 4000;
    static constexpr std::string_view blanks = " \n\t";
    static constexpr std::string_view brackets = "(){}";

    std::string_view peek() {
        rest_.remove_prefix(std::min(rest_.find_first_not_of(blanks), rest_.size()));
        std::size_t length = 0;
        while (length < rest_.size() && blanks.find(rest_[length]) == std::string_view::npos &&
               brackets.find(rest_[length]) == std::string_view::npos) {
            length += rest_[length] == '\\' ? 2 : 1;
        }
        return rest_.substr(0, std::max<std::size_t>(length, 1));
    }

    std::string_view take() {
        const std::string_view token = peek();
        if (token.empty()) {
            throw DataError("a stored expression ends too soon");
        }
        rest_.remove_prefix(token.size());
        return token;
    }

    TreeNode read_value(std::size_t depth) {
        const std::string_view token = take();
        if (depth > deepest) {
            throw DataError("a stored expression is nested more than {} deep", deepest);
        }
        if (token == ")" || token == "}") {
            throw DataError("a stored expression has a stray \"{}\"", token);
        }
        TreeNode value;
        if (token == "(") {
            while (peek() != ")") {
                value.parts_.push_back(read_value(depth + 1));
            }
            take();
        } else if (token == "{") {
            value.word_ = take();
            while (peek() != "}") {
                TreeNode& field = value.parts_.emplace_back();
                field.word_ = take().substr(1);
                while (peek() != "}" && !peek().starts_with(':')) {
                    field.parts_.push_back(read_value(depth + 1));
                }
            }
            take();
        } else {
            value.word_ = token;
        }
        return value;
    }

    std::string_view rest_;
};

TreeNode TreeNode::parse(std::string_view text) {
    return Parser(text).read_whole();
}

std::span<const TreeNode> TreeNode::values_of(std::string_view field) const {
    const auto found = std::ranges::find(parts_, field, &TreeNode::word_);
    if (found == parts_.end() || found->parts_.empty()) {
        throw DataError("a stored expression's node \"{}\" lacks the field {}", word_, field);
    }
    return found->parts_;
}

const TreeNode& TreeNode::child(std::string_view field) const {
    return values_of(field).front();
}

std::int64_t TreeNode::as_number() const {
    std::int64_t value = 0;
    const char* const end = word_.data() + word_.size();
    if (const auto read = std::from_chars(word_.data(), end, value);
        read.ec != std::errc{} || read.ptr != end) {
        throw DataError("a stored expression has \"{}\" in place of a number", word_);
    }
    return value;
}

std::int64_t TreeNode::number(std::string_view field) const {
    return child(field).as_number();
}

ByteVector TreeNode::bytes(std::string_view field) const {
    const std::span<const TreeNode> values = values_of(field);
    if (values.size() < 3 || values[1].word_ != "[" || values.back().word_ != "]") {
        throw DataError("a stored expression has a constant without its bytes");
    }
    ByteVector content;
    content.reserve(values.size() - 3);
    for (const TreeNode& value : values.subspan(2, values.size() - 3)) {
        content.push_back(static_cast<Byte>(value.as_number()));  // They may be printed signed.
    }
    return content;
}

}  // namespace walkit
