// Changes as a script for psql that makes them again, one statement each.
#pragma once

#include "libwal/rows/changes/row_image.h"

namespace walkit {

class ChangeStatements {
public:
    explicit ChangeStatements(ChangeReader& reader) : images_(reader), version_(reader.version()) {}

    /// Takes the changes in order. Returns why this one could only be a comment; empty otherwise.
    std::string put(const RowChange& change, TextBuffer& out);
    /// Commits the transaction under way.
    void finish(TextBuffer& out);

private:
    void enter(const RowChange& change, TextBuffer& out);
    std::string statement_of(const RowChange& change);
    std::string insertion(const std::string& table);
    std::string row_condition(const std::string& table);
    std::string literal(RowImage& row, std::size_t column);

    ChangeImages images_;
    PgVersion version_;
    std::optional<Oid> database_;
    Lsn open_commit_{};
};

}  // namespace walkit
