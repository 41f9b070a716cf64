// COPY's text and CSV formats: the options as given, and what they come to.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace walkit {

struct CopyOptions {
    bool csv = false;
    bool header = false;
    std::optional<char> delimiter;
    std::optional<std::string> null;
    std::optional<char> quote;
    std::optional<char> escape;
    /// CSV in which a quote is a character like any other.
    bool never_quotes = false;
    /// No format was asked for, so a header may show that the file is CSV.
    bool may_be_csv = false;
    /// The rows are a server's own output: nothing in them is a mark, a title or a likely mistake.
    bool is_dump = false;
    /// Fields to leave out, by their name in the header or their number from 1.
    std::vector<std::string> skipped_fields;
    /// "column=text". One that names no column is taken whole for `null`.
    std::vector<std::string> column_nulls;
};

/// How the fields of a line become those to load, where the two differ.
struct FieldSelection {
    struct Null {
        std::size_t field;  ///< Among those that are kept.
        std::string text;
    };

    std::size_t count = 0;  ///< In a line.
    std::vector<std::size_t> kept;
    /// Left out because the header has no name for them. They must have no value.
    std::vector<std::size_t> unnamed;
    std::vector<Null> nulls;
};

struct CopyFormat {
    /// Fills in COPY's defaults. Throws UsageError for what COPY refuses.
    explicit CopyFormat(const CopyOptions& options);

    CopyOptions given;
    bool csv;
    bool header;
    char delimiter;
    std::string null;
    char quote;   ///< In the text format, the backslash.
    char escape;  ///< In the text format, the backslash.
    /// What ends a row: CR only in a file whose first line ends with CR alone.
    char newline = '\n';
    std::optional<FieldSelection> selection;

    bool has_quotes() const { return csv && !given.never_quotes; }
    /// Only the header said CSV, so a backslash could as well be an escape of the text format.
    bool is_guessed_csv() const { return csv && given.may_be_csv; }
    /// Nothing said that it is the text format, and a spreadsheet's file with tabs starts alike.
    bool is_guessed_text() const { return !csv && header && given.may_be_csv && !given.null; }
};

/// Follows quotes and escapes byte by byte.
struct CopyLexer {
    bool quoted = false;
    bool escaped = false;

    /// Whether the byte stands for itself, outside quotes.
    bool is_bare(char byte, const CopyFormat& format);
};

}  // namespace walkit
