// The types of the system catalogs that are lists of numbers.
#include "heapfile/types/containers/array_reader.h"

namespace walkit {
namespace {

template <class Element>
Element next_number(const Type& type, ArrayReader& array) {
    const std::optional<Bytes> element = array.next();
    if (!element) {
        throw_damaged(type, "it holds a null");
    }
    return load<Element>(element->data());
}

template <class Element>
void output_number_list(const Type& type, Bytes payload, TextBuffer& out) {
    ArrayReader array(payload, {sizeof(Element), sizeof(Element)});
    for (std::size_t index = 0; index < array.size(); ++index) {
        out.put(index > 0 ? " " : "", next_number<Element>(type, array));
    }
}

/// An array of one dimension that counts from 0.
template <class Element, Oid ElementType>
Bytes input_number_list(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                        const InputRules& /*rules*/, ByteVector& buffer) {
    ValueScanner in(text, "not decimal numbers in the type's range, with blanks between them");
    std::array<std::uint32_t, 5> header{1, 0, raw(ElementType), 0, 0};
    buffer.resize(sizeof header);
    for (in.skip_blanks(); !in.at_end(); in.skip_blanks()) {
        const bool is_zero = in.take('0');  // Some releases read 010 as octal.
        append_value(buffer, is_zero ? Element{0} : in.take_number<Element>());
        in.require(in.at_end() || in.peek() == ' ');
        ++header[3];
    }
    store(buffer.data(), header);
    return buffer;
}

/// Unlike arrays, the shorter comes first.
int compare_oid_lists(const Type& type, Bytes left, Bytes right, const TextOrder* /*collation*/) {
    ArrayReader first(left, {sizeof(Oid), sizeof(Oid)});
    ArrayReader second(right, {sizeof(Oid), sizeof(Oid)});
    int order = three_way(first.size(), second.size());
    for (std::size_t due = first.size(); order == 0 && due > 0; --due) {
        order = three_way(next_number<Oid>(type, first), next_number<Oid>(type, second));
    }
    return order;
}

void output_snapshot(const Type& /*type*/, Bytes payload, TextBuffer& out) {
    Cursor in(payload);
    const auto count = in.read<std::uint32_t>();
    const auto [oldest, next] = in.read<std::array<std::uint64_t, 2>>();
    out.put(oldest, ':', next, ':');
    for (std::uint32_t index = 0; index < count; ++index) {
        out.put(index > 0 ? "," : "", in.read<std::uint64_t>());
    }
}

Bytes input_snapshot(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                     const InputRules& /*rules*/, ByteVector& buffer) {
    ValueScanner in(text, "not a snapshot such as 10:20:10,14, with its transactions in order");
    const auto oldest = in.take_number<std::uint64_t>();
    in.expect(':');
    const auto next = in.take_number<std::uint64_t>();
    in.expect(':');
    in.require(oldest <= next && xid_of(FullXid{oldest}) != Xid::invalid &&
               xid_of(FullXid{next}) != Xid::invalid);
    std::uint32_t count = 0;
    keep_value(buffer, count);
    append_value(buffer, std::array{oldest, next});
    for (std::uint64_t last = 0; !in.at_end();) {
        const auto running = in.take_number<std::uint64_t>();
        in.require(running >= std::max(oldest, last) && running < next &&
                   (in.take(',') || in.at_end()));
        if (running != last) {
            append_value(buffer, running);
            ++count;
        }
        last = running;
    }
    store(buffer.data(), count);
    return buffer;
}

/// Extended statistics: a magic number, a kind, a count, and for each item a figure and columns.
template <bool IsDependency>
void output_statistics(const Type& type, Bytes payload, TextBuffer& out) {
    using ColumnCount = std::conditional_t<IsDependency, std::uint16_t, std::uint32_t>;
    Cursor in(payload);
    const auto [magic, kind, count] = in.read<std::array<std::uint32_t, 3>>();
    require_sound(magic == (IsDependency ? 0xB4549A2C : 0xA352BFA4) && kind == 1, type,
                  "its header is unknown");
    out.put('{');
    for (std::uint32_t index = 0; index < count; ++index) {
        const auto figure = in.read<double>();
        const auto columns = in.read_array<std::int16_t>(in.read<ColumnCount>());
        require_sound(figure >= 0 && figure <= INT32_MAX, type, "a figure is out of range");
        out.put(index > 0 ? ", \"" : "\"");
        for (std::size_t at = 0; at < columns.size(); ++at) {
            const bool is_implied = IsDependency && at + 1 == columns.size();
            out.put(is_implied ? " => " : at > 0 ? ", " : "", columns[at]);
        }
        if constexpr (IsDependency) {
            out.format("\": {:f}", figure);
        } else {
            out.put("\": ", static_cast<std::int32_t>(figure));
        }
    }
    out.put('}');
}

}  // namespace

const TypeRoutines int2vector_routines{output_number_list<std::int16_t>,
                                       input_number_list<std::int16_t, type_oid::int2>};
const TypeRoutines oidvector_routines{output_number_list<std::uint32_t>,
                                      input_number_list<std::uint32_t, type_oid::oid>,
                                      compare_oid_lists};
const TypeRoutines snapshot_routines{output_snapshot, input_snapshot};
const TypeRoutines ndistinct_routines{output_statistics<false>};
const TypeRoutines dependencies_routines{output_statistics<true>};

}  // namespace walkit
