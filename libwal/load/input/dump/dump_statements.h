// The few SQL statements of a dump that concern its data, spelt as pg_dump spells them.
#pragma once

#include "libwal/load/input/dump/pg_dump.h"

namespace walkit {

/// Archives and scripts hold the same statements. These throw DataError.
class DumpStatements {
public:
    DumpStatements(std::string path, const TextEncoding& encoding)
        : path_(std::move(path)), dumped_(encoding), wanted_(encoding) {}

    /// Takes note of an encoding, a sequence's value, a refresh or a large object.
    void note(std::string_view statement);
    void note_large_objects() { extras_.has_large_objects = true; }
    DumpedTable parse_copy(std::string_view statement) const;
    [[noreturn]] void refuse_inserts() const;

    const std::string& path() const { return path_; }
    const DumpExtras& extras() const { return extras_; }
    /// What messages call the rows of a table.
    std::string describe(const DumpedTable& table) const;
    InputSource recoded(std::unique_ptr<InputStream> rows) const;

private:
    void note_encoding(std::string_view rest);
    void note_sequence(std::string_view rest);
    std::string recoded_text(std::string_view text) const;
    DumpedName parse_name(std::string_view text) const;
    [[noreturn]] void refuse(std::string_view text) const;

    std::string path_;
    TextEncoding dumped_;
    TextEncoding wanted_;
    DumpExtras extras_;
};

}  // namespace walkit
