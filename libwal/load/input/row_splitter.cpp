#include "libwal/load/input/row_splitter.h"

#include <algorithm>

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"
#include "heapfile/base/text_buffer.h"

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
    swallowing_quote_line_.reset();
    if (keeps_original_) {
        original_ = view;
    }
    const bool plain = format.given.never_quotes;
    find_first_invalid(0,
                       marks_.scan(view, {format.delimiter, '\n', '\r', plain ? '\n' : format.quote,
                                          plain ? '\n' : format.escape}));
}

void RowSplitter::find_first_invalid(std::size_t from, bool is_ascii) {
    const std::string_view rest = std::string_view(text_.data(), text_.size()).substr(from);
    std::size_t found = is_ascii ? rest.size() : find_invalid_text(rest, encoding_.width);
    if (format_->is_guessed_csv()) {
        found = std::min(found, rest.find('\\'));
    }
    first_invalid_ = found < rest.size() ? from + found : std::string_view::npos;
    invalid_byte_ = found < rest.size() ? static_cast<Byte>(rest[found]) : 0;
}

bool RowSplitter::skip_row_of_separators() {
    std::size_t at = row_start_;
    while (text_[at] == format_->delimiter) {
        ++at;
    }
    if (at == row_start_ || line_break_length(at) == 0) {
        return false;
    }
    position_ = at + line_break_length(at);
    lines_passed_ = row_line_ + 1;
    return true;
}

std::string_view RowSplitter::set_row_aside() {
    CopyLexer lexer;
    std::uint64_t lines = 0;
    for (std::size_t at = row_start_; at < original_.size(); ++at) {
        const bool is_bare = lexer.is_bare(original_[at], *format_);
        lines += original_[at] == format_->newline ? 1 : 0;
        if (is_bare && original_[at] == format_->newline) {
            position_ = at + 1;
            lines_passed_ = row_line_ + lines;
            if (first_invalid_ < position_) {
                find_first_invalid(position_, false);
            }
            return std::string_view(original_).substr(row_start_, position_ - row_start_);
        }
    }
    return {};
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
    row_start_ = position_;
    row_line_ = lines_passed_;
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
    if (format_->selection) [[unlikely]] {
        return select_fields(count);
    }
    return {fields_.data(), count};
}

std::span<const Field> RowSplitter::select_fields(std::size_t count) {
    const FieldSelection& selection = *format_->selection;
    if (count != selection.count) {
        throw DataError("{}",
                        explain_field_count({fields_.data(), count}, selection.count, *format_));
    }
    for (const std::size_t field : selection.unnamed) {
        if (!trim(fields_[field]).empty()) {
            throw DataError(
                "field {0} has the value {1}, but no name in the header; --skip-columns {0} drops "
                "it",
                field + 1, quote_value(fields_[field]));
        }
    }
    for (std::size_t index = 0; index < selection.kept.size(); ++index) {
        fields_[index] = fields_[selection.kept[index]];
    }
    for (const FieldSelection::Null& null : selection.nulls) {
        if (fields_[null.field] == null.text) {
            fields_[null.field] = Field();
        }
    }
    return {fields_.data(), selection.kept.size()};
}

void RowSplitter::throw_invalid_text() const {
    if (invalid_byte_ == '\\') {
        throw DataError(
            "the header looks like CSV, but a backslash may be an escape of COPY's text format; "
            "set --format to csv or text");
    }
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
    const std::size_t start = at + (format_->has_quotes() && text_[at] == format_->quote ? 1 : 0);
    std::size_t end = start;
    const auto keep_until = [&](std::size_t stop) {
        if (end != at) {
            std::memmove(text_.data() + end, text_.data() + at, stop - at);
        }
        end += stop - at;
        at = stop;
    };
    bool was_quoted = false;
    bool opened_in_mid_field = false;
    for (bool quoted = false;;) {
        keep_until(marks_.next(at));
        if (at == text_.size()) {
            throw DataError(
                "a quote opens and is never closed; see --quote and --escape, or set --quote '' if "
                "the file never quotes");
        }
        const char mark = text_[at];
        if (quoted && mark == format_->escape &&
            (text_[at + 1] == format_->quote || text_[at + 1] == mark)) {
            ++at;
            keep_until(at + 1);
        } else if (mark == format_->quote) {
            quoted = !quoted;
            opened_in_mid_field = quoted && end != start;
            was_quoted = true;
            ++at;
        } else if (!quoted && ends_field(at)) {
            quoted_fields_ += was_quoted ? 1 : 0;
            quoted_empty_fields_ += was_quoted && end == start ? 1 : 0;
            return was_quoted ? Field(text_.data() + start, end - start) : plain_field(start, end);
        } else {
            lines_passed_ += mark == format_->newline ? 1 : 0;
            if (opened_in_mid_field && mark == format_->newline && !swallowing_quote_line_) {
                swallowing_quote_line_ = row_line_;
            }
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

std::string explain_field_count(std::span<const Field> fields, std::size_t expected,
                                const CopyFormat& format) {
    const std::string counts = fmt::format("{}, not {}", counted(fields.size(), "field"), expected);
    if (fields.size() > expected) {
        const bool ends_empty = fields.back().empty();
        return counts + (ends_empty   ? "; does the line end with a delimiter? See --skip-columns"
                         : format.csv ? "; a value that holds the delimiter must be quoted (see "
                                        "--delimiter, --quote and --escape)"
                                      : "; see --delimiter and --columns");
    }
    if (fields.size() <= 2 && fields[0].starts_with("sep=")) {
        return counts + "; remove this line, and name the separator with --delimiter";
    }
    for (const char other : {',', ';', '\t', '|'}) {
        std::size_t count = 1;
        for (const Field field : fields) {
            count += std::count(field.begin(), field.end(), other);
        }
        if (other != format.delimiter && count >= expected) {
            return fmt::format("{}; they seem to be separated by {}: set {}--delimiter {}", counts,
                               other == '\t' ? "tabs" : fmt::format("\"{}\"", other),
                               format.csv ? "" : "--format csv ",
                               other == '\t' ? "tab" : fmt::format("'{}'", other));
        }
    }
    return counts + (fields.size() == 1
                         ? "; remove the line if it is a title or a comment, or see --delimiter"
                         : "; if the file lacks columns, list those it has with --columns");
}

std::string quote_value(std::string_view value) {
    const std::size_t shown = text_prefix(value.substr(0, 400), 80, CharacterWidth::utf8).bytes;
    return fmt::format("\"{}{}\"", value.substr(0, shown), shown < value.size() ? "..." : "");
}

}  // namespace walkit
