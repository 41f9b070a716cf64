#include "heapfile/types/containers/array_reader.h"

#include "heapfile/types/stored_value.h"
#include "heapfile/types/varlena.h"

namespace walkit {

ArrayReader::ArrayReader(Bytes payload, TypeLayout element) : in_(payload), element_(element) {
    shape_.dimensions = in_.read<std::uint32_t>();
    const std::size_t data_offset = in_.read<std::uint32_t>();
    element_type_ = in_.read<Oid>();
    if (shape_.dimensions > max_array_dimensions) {
        throw DataError("an array has {} dimensions", shape_.dimensions);
    }
    size_ = shape_.dimensions > 0 ? 1 : 0;
    for (std::size_t at = 0; at < shape_.dimensions; ++at) {
        shape_.lengths[at] = in_.read<std::int32_t>();
        size_ *= static_cast<std::uint32_t>(shape_.lengths[at]);
        if (shape_.lengths[at] < 0 || size_ > 8 * payload.size()) {
            throw DataError("an array of {} bytes cannot hold its dimensions", payload.size());
        }
    }
    for (std::size_t at = 0; at < shape_.dimensions; ++at) {
        shape_.lower_bounds[at] = in_.read<std::int32_t>();
    }
    if (data_offset != 0) {
        present_ = in_.read_bytes((size_ + 7) / 8);
        in_.skip(data_offset - long_varlena_header_size - in_.position());
    }
    in_ = Cursor(in_.read_rest());
}

std::optional<Bytes> ArrayReader::next() {
    const std::size_t index = done_++;
    if (!present_.empty() && (present_[index / 8] >> index % 8 & 1) == 0) {
        return std::nullopt;
    }
    in_.align(element_.alignment);
    return element_.width != 0
               ? in_.read_bytes(element_.width)
               : inline_payload(take_stored_value(in_, element_), element_, expanded_);
}

}  // namespace walkit
