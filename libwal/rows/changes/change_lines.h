// A change as a line: for reading, or as JSON. For one thread.
#pragma once

#include "libwal/rows/changes/row_image.h"
#include "libwal/rows/row_text.h"

namespace walkit {

class ChangeLines {
public:
    explicit ChangeLines(ChangeReader& reader) : images_(reader) {}

    /// Before the first change of each batch.
    void forget_tables() { json_parts_.clear(); }

    // These add nothing for a change that does not meet the request's conditions. They return why
    // part of the change is unavailable, which is empty if all is known.
    const std::string& put_json(const RowChange& change, TextBuffer& out);
    const std::string& put_readable(const RowChange& change, bool in_colour, TextBuffer& out);

private:
    /// What is the same for all of a table's changes.
    struct JsonParts {
        explicit JsonParts(const TableVersion& version);

        Utf8Writer utf8;
        std::string table;
        std::vector<std::string> keys;  ///< Each with what comes before and after it.
    };

    void put_json_row(RowImage& row, JsonParts& parts, TextBuffer& out);
    void put_readable_value(RowImage& row, std::size_t column, std::string_view colour,
                            TextBuffer& out);
    void put_readable_columns(const RowChange& change, bool in_colour, TextBuffer& out);
    void note_unavailable(std::string_view why);

    ChangeImages images_;
    std::unordered_map<const TableVersion*, JsonParts> json_parts_;
    Lsn described_commit_{};
    TextBuffer commit_text_;
    std::string unavailable_;
};

}  // namespace walkit
