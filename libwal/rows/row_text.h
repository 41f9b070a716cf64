// Writes a value's text into a line of COPY's text or CSV, of JSON or of SQL, so that it stays
// text.
#pragma once

#include "heapfile/base/text_buffer.h"
#include "heapfile/catalog/type_catalog.h"
#include "heapfile/types/recoding/recoder.h"
#include "heapfile/types/type.h"

namespace walkit {

// All of these throw DataError for a zero byte, which no text of the server has.

void put_copy_text(std::string_view text, TextBuffer& out);
/// `is_alone` says that the line has no other field.
void put_csv_field(std::string_view text, bool is_alone, TextBuffer& out);
/// Whether a spreadsheet would run the cell as a formula.
bool looks_like_formula(std::string_view text);

/// For standard_conforming_strings=on.
std::string sql_literal(std::string_view text);
/// "public.invoices".
std::string sql_table_name(const QualifiedName& name, PgVersion version);
/// What lies under a type's domains, so that any value of it can be null.
DeclaredType sql_base_type(DeclaredType declared);
/// A test with the type's own `=`, which an index can serve. `column` has the type, and `value` its
/// base.
std::string sql_equal(std::string_view column, std::string_view value, const Type& type);
/// A test that two values, which may be null, have the same text. It works for types with no `=`.
std::string sql_identical(std::string_view column, std::string_view value, const Type& type);
/// A whole line. Line breaks and other control characters in the text are spelt out.
std::string sql_comment(std::string_view text);
/// The settings under which the server reads values as walkit prints them, and finds only what
/// is built in or has its schema named.
std::string sql_settings(const TextEncoding& encoding);
/// Those of the types, for a script that has sql_settings.
TypeSettings sql_type_settings();

/// Writes text of a database's encoding as UTF-8. For one thread.
class Utf8Writer {
public:
    explicit Utf8Writer(const TextEncoding& encoding) : encoding_(encoding) {}

    /// It lasts until the next call. Throws DataError unless the text has exactly one meaning.
    std::string_view convert(std::string_view text);
    /// With its quotes.
    void put_json_string(std::string_view text, TextBuffer& out);

private:
    TextEncoding encoding_;
    std::optional<Recoder> recoder_;
    ByteVector converted_;
};

/// As bytea prints: "\x0a1b".
void put_hexadecimal(Bytes bytes, TextBuffer& out);

/// A payload's text, in hexadecimal if there is no type. It lies in `payload` or in `scratch`.
inline std::string_view value_as_text(const Type* type, Bytes payload, TextBuffer& scratch) {
    if (type != nullptr && type->output_is_payload) {
        return as_text(payload);
    }
    scratch.clear();
    if (type != nullptr) {
        type->output(payload, scratch);
    } else {
        put_hexadecimal(payload, scratch);
    }
    return scratch.view();
}

}  // namespace walkit
