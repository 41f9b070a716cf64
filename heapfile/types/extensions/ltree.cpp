// ltree: a count, and each label with its length, padded to eight bytes.
#include "heapfile/types/routines/support.h"
#include "heapfile/types/varlena.h"

namespace walkit {
namespace {

class LabelReader {
public:
    explicit LabelReader(Bytes payload) : in_(payload), left_(in_.read<std::uint16_t>()) {
        in_.skip(2);
    }

    bool at_end() const { return left_ == 0; }

    std::string_view next() {
        --left_;
        const std::size_t size = in_.read<std::uint16_t>();
        return as_text(in_.read_bytes(max_align(2 + size) - 2).first(size));
    }

private:
    Cursor in_;
    std::size_t left_;
};

void output_ltree(const Type& /*type*/, Bytes payload, TextBuffer& out) {
    for (LabelReader labels(payload); !labels.at_end();) {
        out.put(labels.next());
        out.put(labels.at_end() ? "" : ".");
    }
}

Bytes input_ltree(const Type& type, std::string_view text, std::int32_t /*modifier*/,
                  const InputRules& /*rules*/, ByteVector& buffer) {
    const bool is_modern = type.version >= PgVersion::v16;
    // Which other characters are letters depends on the database's locale.
    ValueScanner in(text, is_modern ? "not labels of up to 1000 ASCII letters, digits, underscores "
                                      "and hyphens, with dots between them"
                                    : "not labels of up to 255 ASCII letters, digits and "
                                      "underscores, with dots between them");
    buffer.assign(4, 0);
    std::size_t count = 0;
    for (bool more = !in.at_end(); more; more = in.take('.')) {
        const std::string_view label = in.take_while([&](char next) {
            return is_letter(next) || is_digit(next) || next == '_' || (is_modern && next == '-');
        });
        in.require(!label.empty() && label.size() <= (is_modern ? 1000 : 255) &&
                   ++count <= UINT16_MAX);
        append_value(buffer, static_cast<std::uint16_t>(label.size()));
        append(buffer, as_bytes(label));
        pad_to(buffer, 8, long_varlena_header_size);
    }
    in.require(in.at_end());
    store(buffer.data(), static_cast<std::uint16_t>(count));
    return buffer;
}

int compare_ltree(const Type& /*type*/, Bytes left, Bytes right, const TextOrder* /*collation*/) {
    LabelReader first(left);
    LabelReader second(right);
    while (!first.at_end() && !second.at_end()) {
        if (const int order = first.next().compare(second.next()); order != 0) {
            return order;
        }
    }
    return three_way(second.at_end(), first.at_end());
}

}  // namespace

const TypeRoutines ltree_routines{output_ltree, input_ltree, compare_ltree};

}  // namespace walkit
