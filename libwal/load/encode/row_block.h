// Finished rows, kept as MULTI_INSERT carries them, so that a record's data is one slice.
#pragma once

#include <algorithm>

#include "heapfile/heap/tuple.h"

namespace walkit {

/// t_hoff: the header with its null bitmap, if it has one, and padding.
constexpr std::size_t header_length_for(std::size_t column_count, bool has_nulls) {
    return max_align(tuple_header_size + (has_nulls ? (column_count + 7) / 8 : 0));
}

class RowBlock {
public:
    /// Before a row's body: its size, infomask2, infomask and t_hoff.
    static constexpr std::size_t row_header_size = 7;
    /// That many bytes may be written past the end of the last row.
    static constexpr std::size_t slack = 16;

    struct Row {
        std::uint32_t offset;
        std::uint32_t input_size;  ///< Of its line: COPY ends a batch by this.
        std::uint16_t tuple_size;
        bool frozen;
        bool ends_batch;

        std::size_t body_size() const { return tuple_size - tuple_header_size; }
        std::size_t end() const { return offset + row_header_size + body_size(); }
    };

    struct NewRow {
        std::size_t tuple_size;
        std::size_t header_length;
        std::size_t column_count;
        unsigned content_bits;  ///< The infomask's bits about nulls, widths and TOAST.
        bool frozen;
        std::size_t input_size;
    };

    /// Lets the next row's body be written before add, while its size is only known not to pass
    /// `room`.
    Byte* next_body(std::size_t room) {
        make_room(row_header_size + room);
        return &bytes_[used_ + row_header_size];
    }

    /// Returns where the body goes: all of the tuple from the null bitmap on.
    Byte* add(const NewRow& row) {
        const std::size_t body_size = row.tuple_size - tuple_header_size;
        Byte* header = grow(row_header_size + body_size);
        // Field by field: a Row built first and then copied would stall the processor.
        Row& added = rows_.emplace_back();
        added.offset = static_cast<std::uint32_t>(header - bytes_.data());
        added.input_size = static_cast<std::uint32_t>(row.input_size);
        added.tuple_size = static_cast<std::uint16_t>(row.tuple_size);
        added.frozen = row.frozen;
        store(header, static_cast<std::uint16_t>(body_size));
        store(header + 2, static_cast<std::uint16_t>(row.column_count));
        store(header + 4, static_cast<std::uint16_t>(row.content_bits | infomask::xmax_invalid |
                                                     (row.frozen ? infomask::xmin_frozen : 0)));
        header[6] = static_cast<Byte>(row.header_length);
        header[row_header_size + body_size] = 0;  // Padding, if the next row needs any.
        return header + row_header_size;
    }

    void append(const RowBlock& other, std::span<const Row> rows) {
        for (Row row : rows) {
            const Bytes bytes =
                Bytes(other.bytes_).subspan(row.offset, align_up(row.end(), 2) - row.offset);
            Byte* to = grow(bytes.size());
            copy_bytes(to, bytes);
            row.offset = static_cast<std::uint32_t>(to - bytes_.data());
            rows_.push_back(row);
        }
    }

    /// Keeps the memory.
    void clear() {
        rows_.clear();
        used_ = 0;
    }

    std::span<Row> rows() { return rows_; }
    std::span<const Row> rows() const { return rows_; }
    std::size_t byte_size() const { return used_; }
    Byte* data() { return bytes_.data(); }

    /// The tuple from infomask2 on; also the block data of an INSERT.
    Bytes logged_tuple(const Row& row) const {
        return {&bytes_[row.offset + 2], row.end() - row.offset - 2};
    }
    /// The block data of a MULTI_INSERT.
    Bytes logged_tuples(std::span<const Row> rows) const {
        return {&bytes_[rows.front().offset], rows.back().end() - rows.front().offset};
    }
    Byte* body(const Row& row) { return &bytes_[row.offset + row_header_size]; }
    const Byte* body(const Row& row) const { return &bytes_[row.offset + row_header_size]; }

private:
    void make_room(std::size_t size) {
        if (used_ + size + slack > bytes_.size()) [[unlikely]] {
            bytes_.resize(used_ + size + slack + std::min<std::size_t>(used_, 32 << 10));
        }
    }

    Byte* grow(std::size_t size) {
        make_room(size);
        Byte* start = &bytes_[used_];
        used_ = align_up(used_ + size, 2);
        return start;
    }

    ByteVector bytes_;
    std::size_t used_ = 0;
    std::vector<Row> rows_;
};

}  // namespace walkit
