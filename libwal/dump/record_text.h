// A record as pg_waldump prints it.
#pragma once

#include <functional>

#include "libwal/rmgr/registry.h"

namespace walkit {

/// The name of a file's relation at a point of the log, or nothing. Called on several threads.
using RelationNamer = std::function<std::string_view(const Locator&, Lsn)>;

/// "INSERT+INIT", or "UNKNOWN (a0)".
std::string record_type_name(PgVersion version, RmgrId rmgr, std::uint8_t info);

std::string_view compression_name(ImageCompression compression);

struct TextStyle {
    bool block_details = false;
    /// Some descriptions hold users' text. Escaping it is for terminals: pg_waldump does not.
    bool escapes_controls = false;
    RelationNamer namer;
};

/// Each thread needs its own.
class RecordText {
public:
    RecordText(PgVersion version, TextStyle style);

    /// Throws DataError, leaving part of a line, if the record's own data is malformed.
    void write(const Record& record, TextBuffer& out);
    /// The same with the cause in place of the description.
    void write_malformed(const Record& record, std::string_view cause, TextBuffer& out);

private:
    struct ShortText {
        std::array<char, 48> characters{};
        std::size_t size = 0;

        void assign(std::string_view text) {
            size = text.copy(characters.data(), characters.size());
        }
    };
    struct KnownFile {
        Locator locator;
        ShortText text;
    };

    void write_header(const Record& record, TextBuffer& out);
    void write_blocks(const Record& record, TextBuffer& out);
    void write_block_details(const Record& record, TextBuffer& out);
    void write_relation(const Locator& locator, Lsn lsn, TextBuffer& out);

    const RecordTypeIndex* types_;
    TextStyle style_;
    std::array<ShortText, UINT8_MAX + 1> line_starts_;  ///< By RmgrId.
    std::array<KnownFile, 32> known_files_;
};

}  // namespace walkit
