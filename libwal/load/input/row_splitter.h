// Splits COPY's text or CSV into rows and fields.
#pragma once

#include "heapfile/base/ascii.h"
#include "heapfile/types/text_encoding.h"
#include "libwal/load/input/copy_format.h"
#include "libwal/load/input/marked_bytes.h"

namespace walkit {

/// The most columns that a table can have.
inline constexpr std::size_t max_columns = 1600;

/// A field's text, with quotes and escapes undone. NULL has no data pointer.
using Field = std::string_view;

constexpr bool is_null(Field field) {
    return field.data() == nullptr;
}

class RowSplitter {
public:
    /// `text` is whole rows, each ending with a line break. Quotes and escapes are undone in
    /// place. The format is borrowed.
    void start(std::span<char> text, const CopyFormat& format, const TextEncoding& encoding);

    bool at_end() const { return position_ == text_.size(); }
    bool at_blank_line() const { return line_break_length(position_) != 0; }
    bool at_line_of_blanks() const {
        std::size_t at = position_;
        while (is_space(text_[at]) && line_break_length(at) == 0 &&
               text_[at] != format_->delimiter) {
            ++at;
        }
        return is_space(text_[at]) && line_break_length(at) != 0;
    }
    /// Whether the next line is "\.".
    bool at_end_marker() const {
        return text_[position_] == '\\' && text_.size() - position_ > 2 &&
               text_[position_ + 1] == '.' && line_break_length(position_ + 2) != 0;
    }
    void skip_line();

    /// The fields to load, valid until the next call. Throws DataError with the cause alone.
    std::span<const Field> next_row();

    /// Moves past the row that next_row last began, if it is two or more fields of nothing.
    bool skip_row_of_separators();

    /// Makes start keep a copy of each text, which set_row_aside needs.
    void keep_original() { keeps_original_ = true; }
    /// Moves past the row that next_row last began, whether or not it threw, and returns it as it
    /// was written, with its line break. Empty without that copy, or if the row never ends.
    std::string_view set_row_aside();

    /// Of the last row, without its line break.
    std::size_t row_size() const { return row_size_; }
    /// The number of lines before the next row.
    std::uint64_t lines_passed() const { return lines_passed_; }
    /// In all the texts so far.
    std::uint64_t quoted_fields() const { return quoted_fields_; }
    std::uint64_t quoted_empty_fields() const { return quoted_empty_fields_; }
    /// In this text, the first row in which a quote that opens in mid-field hides a line break.
    std::optional<std::uint64_t> swallowing_quote_line() const { return swallowing_quote_line_; }

private:
    std::size_t line_break_length(std::size_t at) const {
        if (text_[at] == format_->newline) {
            return 1;
        }
        return text_[at] == '\r' && at + 1 < text_.size() && text_[at + 1] == '\n' ? 2 : 0;
    }
    Field plain_field(std::size_t start, std::size_t end) const;
    /// These two read the field at `at` and leave `at` on the delimiter or line break after it.
    Field read_csv_field(std::size_t& at);
    Field read_text_field(std::size_t& at);
    std::span<const Field> select_fields(std::size_t count);
    void find_first_invalid(std::size_t from, bool is_ascii);
    bool ends_field(std::size_t at) const;
    void require_valid_text(std::size_t end) const {
        if (first_invalid_ < end) [[unlikely]] {
            throw_invalid_text();
        }
    }
    [[noreturn]] void throw_invalid_text() const;

    std::span<char> text_;
    const CopyFormat* format_ = nullptr;
    TextEncoding encoding_{};
    MarkedBytes marks_;
    std::size_t position_ = 0;
    std::size_t row_start_ = 0;
    std::uint64_t row_line_ = 0;
    std::size_t row_size_ = 0;
    std::uint64_t lines_passed_ = 0;
    std::uint64_t quoted_fields_ = 0;
    std::uint64_t quoted_empty_fields_ = 0;
    std::optional<std::uint64_t> swallowing_quote_line_;
    bool keeps_original_ = false;
    std::string original_;
    std::size_t first_invalid_ = 0;
    Byte invalid_byte_ = 0;
    std::array<Field, max_columns + 1> fields_;
};

/// Why a row has not `expected` fields, with the option to set if the row suggests one.
std::string explain_field_count(std::span<const Field> fields, std::size_t expected,
                                const CopyFormat& format);

/// In double quotes and, if long, cut short.
std::string quote_value(std::string_view value);

}  // namespace walkit
