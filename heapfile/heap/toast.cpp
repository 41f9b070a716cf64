#include "heapfile/heap/toast.h"

#include "heapfile/heap/heap_page.h"

namespace walkit {

void RowShrinker::shrink(std::span<AttributeValue> values, std::size_t header_length) {
    values_ = values;
    compression_tried_.assign(values.size(), false);
    compressed_.clear();
    moved_.clear();
    // As in the server, a header longer than the target leaves unlimited room.
    const std::size_t room = target_ - header_length;

    while (const auto column = next_candidate(Goal::compress, false, room)) {
        compress(*column);
        // One that is too long by itself goes at once, which spares the others compression.
        if (stored_size(*column) > room && toast_table_ != Oid::invalid) {
            move_out(*column);
        }
    }
    while (const auto column = next_candidate(Goal::move, false, room)) {
        move_out(*column);
    }
    while (const auto column = next_candidate(Goal::compress, true, room)) {
        compress(*column);
    }
    while (const auto column =
               next_candidate(Goal::move, true, max_heap_tuple_size - header_length)) {
        move_out(*column);
    }
}

std::size_t RowShrinker::stored_size(std::size_t column) const {
    return value_end(0, attributes_[column], values_[column]);
}

std::optional<std::size_t> RowShrinker::next_candidate(Goal goal, bool kept_inline,
                                                       std::size_t room) const {
    if ((goal == Goal::move && toast_table_ == Oid::invalid) ||
        column_data_size(attributes_, values_) <= room) {
        return std::nullopt;
    }
    std::optional<std::size_t> largest;
    std::size_t largest_size = max_align(ToastPointer::stored_size);
    for (std::size_t column = 0; column < values_.size(); ++column) {
        const Storage storage = attributes_[column].storage;
        const bool eligible = !values_[column].is_null && storage != Storage::plain &&
                              (storage == Storage::main) == kept_inline &&
                              !(goal == Goal::compress && compression_tried_[column]);
        if (eligible && stored_size(column) > largest_size) {
            largest = column;
            largest_size = stored_size(column);
        }
    }
    return largest;
}

void RowShrinker::compress(std::size_t column) {
    compression_tried_[column] = true;
    const Attribute& attribute = attributes_[column];
    AttributeValue& value = values_[column];
    ByteVector packed;
    if (attribute.storage != Storage::external &&
        compress_value(value.payload, attribute.compression, packed)) {
        value.payload = compressed_.emplace_back(std::move(packed));
        value.form = VarlenaForm::compressed;
    }
}

void RowShrinker::move_out(std::size_t column) {
    AttributeValue& value = values_[column];
    const bool compressed = value.form == VarlenaForm::compressed;
    const std::size_t plain_size =
        compressed ? load<std::uint32_t>(value.payload.data()) & max_varlena_size
                   : value.payload.size();
    const ToastPointer pointer{
        static_cast<std::uint32_t>(plain_size + long_varlena_header_size),
        size_and_method(value.payload.size(),
                        compressed ? attributes_[column].compression : ToastCompression{}),
        Oid::invalid, toast_table_};
    moved_.push_back({column, value.payload, pointer});
    value.payload = bytes_of(moved_.back().pointer);
    value.form = VarlenaForm::external;
}

}  // namespace walkit
