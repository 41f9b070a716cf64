#include "libwal/load/input/row_splitter.h"

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"

namespace walkit {
namespace {

/// Takes what follows a backslash off the front of `text`, and returns the byte that it means.
char take_escaped(std::string_view& text) {
    const bool hex = text.size() > 1 && text[0] == 'x' && digit_value(text[1]) < 16;
    if (hex || digit_value(text[0]) < 8) {
        text.remove_prefix(hex ? 1 : 0);
        const unsigned base = hex ? 16 : 8;
        unsigned value = 0;
        for (int left = hex ? 2 : 3; left > 0 && !text.empty() && digit_value(text[0]) < base;
             --left) {
            value = value * base + digit_value(text[0]);
            text.remove_prefix(1);
        }
        return static_cast<char>(value);
    }
    const char letter = text[0];
    text.remove_prefix(1);
    if (letter == '.') {
        throw DataError(
            R"("\." ends the data and must stand alone on its line; a backslash is written "\\")");
    }
    const std::size_t control = std::string_view("btnvfr").find(letter);
    return control == std::string_view::npos ? letter : static_cast<char>('\b' + control);
}

}  // namespace

void RowSplitter::start(std::span<char> text, const CopyFormat& format,
                        const TextEncoding& encoding) {
    text_ = text;
    format_ = &format;
    encoding_ = encoding;
    position_ = 0;
    lines_passed_ = 0;
    const std::string_view view(text.data(), text.size());
    const bool ascii =
        marks_.scan(view, {format.delimiter, '\n', '\r', format.quote, format.escape});
    first_invalid_ = ascii ? std::string_view::npos : find_invalid_text(view, encoding.width);
    invalid_byte_ = first_invalid_ < view.size() ? static_cast<Byte>(view[first_invalid_]) : 0;
}

void RowSplitter::skip_line() {
    while (!at_blank_line()) {
        ++position_;
    }
    position_ += line_break_length(position_);
    ++lines_passed_;
}

inline Field RowSplitter::plain_field(std::size_t start, std::size_t end) const {
    const Field field(text_.data() + start, end - start);
    return field == format_->null ? Field() : field;
}

std::span<const Field> RowSplitter::next_row() {
    const char delimiter = format_->delimiter;
    const char newline = format_->newline;
    const char* const text = text_.data();
    const std::size_t null_size = format_->null.size();
    std::size_t count = 0;
    std::size_t at = position_;
    for (MarkedBytes::Walk marks(marks_, at);; ++at) {
        const std::size_t mark = marks.take();
        if (text[mark] == delimiter || text[mark] == newline) [[likely]] {
            fields_[count] = Field(text + at, mark - at);
            if (mark - at == null_size) [[unlikely]] {
                fields_[count] = plain_field(at, mark);
            }
            at = mark;
        } else if (line_break_length(mark) != 0) {
            fields_[count] = plain_field(at, mark);
            at = mark;
        } else {
            require_valid_text(mark);
            std::size_t end = at;
            fields_[count] = format_->csv ? read_csv_field(end) : read_text_field(end);
            at = end;
            marks = MarkedBytes::Walk(marks_, at + 1);
        }
        if (++count > max_columns) [[unlikely]] {
            throw DataError("the row has more than {} fields", max_columns);
        }
        if (text[at] != delimiter) {
            break;
        }
    }
    require_valid_text(at);
    row_size_ = at - position_;
    position_ = at + line_break_length(at);
    ++lines_passed_;
    return {fields_.data(), count};
}

void RowSplitter::throw_invalid_text() const {
    if (invalid_byte_ == 0) {
        throw DataError("text cannot hold a NUL byte; if the file is UTF-16, set --encoding UTF16");
    }
    throw DataError(
        "byte 0x{:02X} is not valid in {}; name the file's encoding with --encoding, such as "
        "WIN1252 or UTF16",
        invalid_byte_, encoding_.name);
}

bool RowSplitter::ends_field(std::size_t at) const {
    if (text_[at] == format_->delimiter || line_break_length(at) != 0) {
        return true;
    }
    if (text_[at] == '\r' || text_[at] == '\n') {
        throw DataError("a stray {}; inside a value it must be {}",
                        text_[at] == '\r' ? "carriage return" : "line feed",
                        format_->csv ? "quoted" : R"(written "\r" or "\n")");
    }
    return false;
}

Field RowSplitter::read_csv_field(std::size_t& at) {
    // Most quoted values need no byte moved if they may stay where they are, after the quote.
    const std::size_t start = at + (text_[at] == format_->quote ? 1 : 0);
    std::size_t end = start;
    const auto keep_until = [&](std::size_t stop) {
        if (end != at) {
            std::memmove(text_.data() + end, text_.data() + at, stop - at);
        }
        end += stop - at;
        at = stop;
    };
    bool was_quoted = false;
    for (bool quoted = false;;) {
        keep_until(marks_.next(at));
        if (at == text_.size()) {
            throw DataError("a quote opens and is never closed; see --quote and --escape");
        }
        const char mark = text_[at];
        if (quoted && mark == format_->escape &&
            (text_[at + 1] == format_->quote || text_[at + 1] == mark)) {
            ++at;
            keep_until(at + 1);
        } else if (mark == format_->quote) {
            quoted = !quoted;
            was_quoted = true;
            ++at;
        } else if (!quoted && ends_field(at)) {
            quoted_fields_ += was_quoted ? 1 : 0;
            quoted_empty_fields_ += was_quoted && end == start ? 1 : 0;
            return was_quoted ? Field(text_.data() + start, end - start) : plain_field(start, end);
        } else {
            lines_passed_ += mark == format_->newline ? 1 : 0;
            keep_until(at + 1);
        }
    }
}

Field RowSplitter::read_text_field(std::size_t& at) {
    const std::size_t start = at;
    for (at = marks_.next(at); !ends_field(at); at = marks_.next(at + 2)) {
        if (at + 2 >= text_.size()) {
            throw DataError("the input ends with a backslash");
        }
        lines_passed_ += text_[at + 1] == format_->newline ? 1 : 0;
    }
    Field rest = plain_field(start, at);
    if (is_null(rest)) {
        return rest;
    }
    std::size_t end = start;
    bool needs_check = false;
    while (!rest.empty()) {
        char byte = rest[0];
        rest.remove_prefix(1);
        if (byte == '\\') {
            byte = take_escaped(rest);
            needs_check = needs_check || byte == '\0' || (byte & 0x80) != 0;
        }
        text_[end++] = byte;
    }
    const Field field(text_.data() + start, end - start);
    if (needs_check && find_invalid_text(field, encoding_.width) != std::string_view::npos) {
        throw DataError("an escape gives a byte that is not valid in {}", encoding_.name);
    }
    return field;
}

}  // namespace walkit
