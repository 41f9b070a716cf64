// json and jsonb. A jsonb container is a header, an entry for each child, and the children's data.
// An object has all its keys before its values.
#include "heapfile/types/jsonb.h"

#include <algorithm>
#include <tuple>

#include "heapfile/types/numeric.h"
#include "heapfile/types/routines/json_scanner.h"
#include "heapfile/types/varlena.h"

namespace walkit {
namespace {

namespace jsonb_bits {
/// Of a header, the count; of an entry, its data's length or end.
constexpr std::uint32_t size_mask = 0x0FFFFFFF;
constexpr std::uint32_t scalar = 0x10000000;
constexpr std::uint32_t object = 0x20000000;
constexpr std::uint32_t array = 0x40000000;
constexpr std::uint32_t entry_has_end = 0x80000000;
constexpr int kind_shift = 28;
constexpr std::size_t entries_per_end = 32;
}  // namespace jsonb_bits

enum class JsonbKind : std::uint8_t { string, number, no, yes, null, container };

struct JsonbChild {
    JsonbKind kind;
    Bytes data;
};

/// A container that is being read.
class JsonbWalk {
public:
    JsonbWalk(const Type& type, Bytes container) {
        Cursor in(container);
        const auto header = in.read<std::uint32_t>();
        count_ = header & jsonb_bits::size_mask;
        form_ = header & ~jsonb_bits::size_mask;
        require_sound(is_object() || form_ == jsonb_bits::array || (is_scalar() && count_ == 1),
                      type, "a container is of no known kind");
        entries_ = in.read_array<std::uint32_t>(is_object() ? 2 * count_ : count_);
        data_ = in.read_rest();
        while (is_object() && values_.entry < count_) {
            take(values_);
        }
    }

    bool is_object() const { return form_ == jsonb_bits::object; }
    bool is_scalar() const { return form_ == (jsonb_bits::array | jsonb_bits::scalar); }
    std::uint32_t count() const { return count_; }
    bool at_start() const { return values_.entry + count_ == entries_.size(); }
    bool at_end() const { return values_.entry == entries_.size(); }
    JsonbChild next_key() { return take(keys_); }
    JsonbChild next_value() { return take(values_); }

private:
    struct Place {
        std::size_t entry = 0;
        std::size_t offset = 0;
    };

    JsonbChild take(Place& place) const {
        const std::uint32_t entry = entries_[place.entry++];
        const auto kind = static_cast<JsonbKind>(entry >> jsonb_bits::kind_shift & 7);
        const std::size_t start = place.offset;
        place.offset = (entry & jsonb_bits::size_mask) +
                       ((entry & jsonb_bits::entry_has_end) != 0 ? 0 : start);
        Cursor in = cursor_at(bytes_at(data_, 0, place.offset), start);
        if (kind == JsonbKind::number || kind == JsonbKind::container) {
            in.align(4);
        }
        return {kind, in.read_rest()};
    }

    std::uint32_t count_;
    std::uint32_t form_;
    PackedArray<std::uint32_t> entries_;
    Bytes data_;
    Place keys_;
    Place values_;
};

void put_jsonb_scalar(const Type& type, JsonbChild child, TextBuffer& out) {
    switch (child.kind) {
        case JsonbKind::string:
            put_json_string(out, as_text(child.data));
            return;
        case JsonbKind::number:
            put_stored_numeric(out, child.data);
            return;
        case JsonbKind::no:
            out.put("false");
            return;
        case JsonbKind::yes:
            out.put("true");
            return;
        case JsonbKind::null:
            out.put("null");
            return;
        default:
            throw_damaged(type, "an entry is of no known kind");
    }
}

void output_jsonb(const Type& type, Bytes payload, TextBuffer& out) {
    JsonbWalk root(type, payload);
    if (root.is_scalar()) {
        put_jsonb_scalar(type, root.next_value(), out);
        return;
    }
    thread_local std::vector<JsonbWalk> open;
    open.assign(1, root);
    const std::size_t start = out.size();
    out.put(root.is_object() ? '{' : '[');
    while (!open.empty()) {
        limit_text(out.size() - start);
        JsonbWalk& walk = open.back();
        if (walk.at_end()) {
            out.put(walk.is_object() ? '}' : ']');
            open.pop_back();
            continue;
        }
        if (!walk.at_start()) {
            out.put(", ");
        }
        if (walk.is_object()) {
            const JsonbChild key = walk.next_key();
            require_sound(key.kind == JsonbKind::string, type, "a key is not a string");
            put_json_string(out, as_text(key.data));
            out.put(": ");
        }
        const JsonbChild value = walk.next_value();
        if (value.kind == JsonbKind::container) {
            const JsonbWalk& inner = open.emplace_back(type, value.data);
            require_sound(!inner.is_scalar(), type, "a scalar is wrapped inside a container");
            out.put(inner.is_object() ? '{' : '[');
        } else {
            put_jsonb_scalar(type, value, out);
        }
    }
}

/// Objects come after arrays, longer containers after shorter ones, and a lone scalar before an
/// array of one. So the empty array is the lowest value of all, as on the server.
int compare_jsonb_shapes(const JsonbWalk& left, const JsonbWalk& right) {
    const auto shape = [](const JsonbWalk& walk) {
        return std::tuple(walk.is_object(), walk.count(), !walk.is_scalar());
    };
    return three_way(shape(left), shape(right));
}

/// Two containers count as equal here.
int compare_jsonb_children(const Type& type, JsonbChild left, JsonbChild right,
                           const TextOrder* collation) {
    if (left.kind != right.kind) {
        return three_way(std::pair(left.kind != JsonbKind::null, left.kind),
                         std::pair(right.kind != JsonbKind::null, right.kind));
    }
    if (left.kind == JsonbKind::string) {
        return collation != nullptr ? collation->compare(as_text(left.data), as_text(right.data))
                                    : compare_memory(left.data, right.data);
    }
    if (left.kind == JsonbKind::number) {
        return numeric_routines.compare(type, read_varlena(left.data).payload,
                                        read_varlena(right.data).payload, nullptr);
    }
    return 0;
}

/// The server orders the strings by the database's collation, which the caller must give.
int compare_jsonb(const Type& type, Bytes left, Bytes right, const TextOrder* collation) {
    thread_local std::vector<std::pair<JsonbWalk, JsonbWalk>> open;
    const auto enter = [&](Bytes one, Bytes other) {
        open.emplace_back(JsonbWalk(type, one), JsonbWalk(type, other));
        return compare_jsonb_shapes(open.back().first, open.back().second);
    };
    open.clear();
    int order = enter(left, right);
    while (order == 0 && !open.empty()) {
        auto& [first, second] = open.back();
        if (first.at_end()) {
            open.pop_back();
            continue;
        }
        if (first.is_object()) {
            order = compare_jsonb_children(type, first.next_key(), second.next_key(), collation);
        }
        const JsonbChild one = first.next_value();
        const JsonbChild other = second.next_value();
        order = order != 0 ? order : compare_jsonb_children(type, one, other, collation);
        if (order == 0 && one.kind == JsonbKind::container) {
            order = enter(one.data, other.data);
        }
    }
    return order;
}

std::optional<JsonbChild> find_jsonb_member(JsonbWalk walk, std::string_view key) {
    while (walk.is_object() && !walk.at_end()) {
        const bool is_wanted = as_text(walk.next_key().data) == key;
        if (const JsonbChild value = walk.next_value(); is_wanted) {
            return value;
        }
    }
    return std::nullopt;
}

std::string jsonb_child_text(const Type& type, JsonbChild child) {
    TextBuffer text;
    if (child.kind == JsonbKind::container) {
        output_jsonb(type, child.data, text);
    } else {
        put_jsonb_scalar(type, child, text);
    }
    return std::string(text.view());
}

/// Collects a document as a tree, and then stores it. One object serves many documents.
class JsonbBuilder final : public JsonReceiver {
public:
    void build(std::string_view text, const InputRules& rules, ByteVector& out) {
        version_ = rules.version;
        pool_.clear();
        loose_.clear();
        children_.clear();
        starts_.clear();
        scan_json(text, rules.encoding, this);
        if (loose_.back().kind != JsonbKind::container) {
            starts_.push_back(0);
            end_container(false);
            loose_.back().form |= jsonb_bits::scalar;
        }
        out.clear();
        write(out);
    }

    void begin_container() override { starts_.push_back(loose_.size()); }

    void end_container(bool is_object) override {
        const std::span<const Node> members = std::span(loose_).subspan(starts_.back());
        const std::size_t first = children_.size();
        if (is_object) {
            adopt_pairs(members);
        } else {
            children_.insert(children_.end(), members.begin(), members.end());
        }
        loose_.resize(starts_.back());
        starts_.pop_back();
        loose_.push_back({JsonbKind::container, is_object ? jsonb_bits::object : jsonb_bits::array,
                          first, children_.size() - first});
    }

    void string(std::string_view text) override { add_scalar(JsonbKind::string, as_bytes(text)); }

    void number(std::string_view text) override {
        parse_numeric(text, std::nullopt, version_, digits_);
        add_scalar(JsonbKind::number, digits_);
    }

    void literal(char initial) override {
        add_scalar(initial == 'n'   ? JsonbKind::null
                   : initial == 't' ? JsonbKind::yes
                                    : JsonbKind::no,
                   {});
    }

private:
    struct Node {
        JsonbKind kind;
        std::uint32_t form;  ///< A container's header bits.
        std::size_t first;   ///< In `children_` for a container, otherwise in `pool_`.
        std::size_t size;
    };

    /// A container that is being written.
    struct Progress {
        Node node;
        std::size_t entries_at;
        std::size_t done;
        std::size_t child_start;
    };

    Bytes data_of(const Node& scalar) const {
        return Bytes(pool_).subspan(scalar.first, scalar.size);
    }

    void add_scalar(JsonbKind kind, Bytes data) {
        loose_.push_back({kind, 0, pool_.size(), data.size()});
        append(pool_, data);
    }

    /// Keys go by length, then by bytes. Of equal ones the last counts.
    void adopt_pairs(std::span<const Node> members) {
        keys_.clear();
        for (std::size_t at = 0; at < members.size(); at += 2) {
            keys_.push_back(at);
        }
        const auto order_of = [&](std::size_t left, std::size_t right) {
            const int by_size = three_way(members[left].size, members[right].size);
            return by_size != 0 ? by_size
                                : compare_memory(data_of(members[left]), data_of(members[right]));
        };
        std::sort(keys_.begin(), keys_.end(), [&](std::size_t left, std::size_t right) {
            const int order = order_of(left, right);
            return order != 0 ? order < 0 : left > right;
        });
        keys_.erase(std::unique(keys_.begin(), keys_.end(),
                                [&](auto left, auto right) { return order_of(left, right) == 0; }),
                    keys_.end());
        for (const std::size_t step : {0, 1}) {
            for (const std::size_t key : keys_) {
                children_.push_back(members[key + step]);
            }
        }
    }

    void open_container(const Node& node, ByteVector& out) {
        const std::size_t count = node.form == jsonb_bits::object ? node.size / 2 : node.size;
        pad_to(out, 4);
        append_value(out, node.form | static_cast<std::uint32_t>(count));
        open_.push_back({node, out.size(), 0, out.size() + 4 * node.size});
        out.resize(open_.back().child_start);
    }

    /// Writes the entry of the child whose data has just ended.
    void close_child(ByteVector& out) {
        if (out.size() > jsonb_bits::size_mask) {
            throw DataError("jsonb holds at most {} bytes", jsonb_bits::size_mask);
        }
        Progress& parent = open_.back();
        const JsonbKind kind = children_[parent.node.first + parent.done].kind;
        const std::size_t data_start = parent.entries_at + 4 * parent.node.size;
        const std::size_t extent = parent.done % jsonb_bits::entries_per_end == 0
                                       ? (out.size() - data_start) | jsonb_bits::entry_has_end
                                       : out.size() - parent.child_start;
        store(&out[parent.entries_at + 4 * parent.done++],
              std::uint32_t{raw(kind)} << jsonb_bits::kind_shift |
                  static_cast<std::uint32_t>(extent));
        parent.child_start = out.size();
    }

    void write(ByteVector& out) {
        open_.clear();
        open_container(loose_.back(), out);
        while (open_.size() > 1 || open_.back().done < open_.back().node.size) {
            const Progress& top = open_.back();
            if (top.done == top.node.size) {
                open_.pop_back();
                close_child(out);
                continue;
            }
            const Node& child = children_[top.node.first + top.done];
            if (child.kind == JsonbKind::container) {
                open_container(child, out);
                continue;
            }
            if (child.kind == JsonbKind::number) {
                pad_to(out, 4);
                append_value(out, long_varlena_header(child.size));
            }
            append(out, data_of(child));
            close_child(out);
        }
    }

    PgVersion version_ = PgVersion::newest;
    ByteVector pool_;
    ByteVector digits_;
    std::vector<Node> loose_;  ///< The members of containers that have not ended.
    std::vector<Node> children_;
    std::vector<std::size_t> starts_;
    std::vector<std::size_t> keys_;
    std::vector<Progress> open_;
};

Bytes input_jsonb(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                  const InputRules& rules, ByteVector& buffer) {
    thread_local JsonbBuilder builder;
    builder.build(text, rules, buffer);
    return buffer;
}

Bytes input_json(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                 const InputRules& rules, ByteVector& /*buffer*/) {
    scan_json(text, rules.encoding, nullptr);
    return as_bytes(text);
}

}  // namespace

std::optional<std::string> jsonb_member(const Type& jsonb, Bytes payload, std::string_view key) {
    const std::optional<JsonbChild> member = find_jsonb_member({jsonb, payload}, key);
    return member ? std::optional(jsonb_child_text(jsonb, *member)) : std::nullopt;
}

std::optional<std::string> jsonb_member_as_text(const Type& jsonb, Bytes payload,
                                                std::string_view key) {
    const std::optional<JsonbChild> member = find_jsonb_member({jsonb, payload}, key);
    if (!member || member->kind == JsonbKind::null) {
        return std::nullopt;
    }
    return member->kind == JsonbKind::string ? std::string(as_text(member->data))
                                             : jsonb_child_text(jsonb, *member);
}

bool jsonb_has_key(const Type& jsonb, Bytes payload, std::string_view key) {
    for (JsonbWalk walk(jsonb, payload); !walk.at_end();) {
        const JsonbChild value = walk.next_value();
        const JsonbChild name = walk.is_object() ? walk.next_key() : value;
        if (name.kind == JsonbKind::string && as_text(name.data) == key) {
            return true;
        }
    }
    return false;
}

const TypeRoutines json_routines{output_verbatim, input_json};
const TypeRoutines jsonb_routines{output_jsonb, input_jsonb, compare_jsonb};

}  // namespace walkit
