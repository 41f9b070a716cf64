#include "libwal/load/input/copy_format.h"

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"

namespace walkit {

CopyFormat::CopyFormat(const CopyOptions& options)
    : given(options),
      csv(options.csv),
      header(options.header),
      delimiter(options.delimiter.value_or(csv ? ',' : '\t')),
      null(options.null.value_or(csv ? "" : "\\N")),
      quote(options.quote.value_or(csv ? '"' : '\\')),
      escape(options.escape.value_or(quote)) {
    if (!csv && (options.quote || options.escape || options.never_quotes)) {
        throw UsageError("--quote and --escape need --format csv");
    }
    if (options.never_quotes && options.escape) {
        throw UsageError("--escape has no use without a quote");
    }
    for (const char mark : {delimiter, quote, escape}) {
        if (mark == '\n' || mark == '\r' || mark == '\0' || (mark & 0x80) != 0) {
            throw UsageError(
                "--delimiter, --quote and --escape take an ASCII character that is no line break");
        }
    }
    const bool follows_backslashes = delimiter == '\\' || delimiter == '.' || is_digit(delimiter) ||
                                     (delimiter >= 'a' && delimiter <= 'z');
    if (!csv && follows_backslashes) {
        throw UsageError("in the text format, the delimiter cannot be \"{}\"", delimiter);
    }
    if (has_quotes() && delimiter == quote) {
        throw UsageError("--delimiter and --quote must differ");
    }
    if (null.find_first_of(std::string{'\n', '\r', delimiter, has_quotes() ? quote : delimiter}) !=
        std::string::npos) {
        throw UsageError("--null cannot hold a line break, the delimiter or the quote");
    }
}

bool CopyLexer::is_bare(char byte, const CopyFormat& format) {
    const bool was_escaped = escaped;
    if (!format.csv) {
        escaped = !was_escaped && byte == '\\';
        return !was_escaped;
    }
    if (!format.has_quotes()) {
        return true;
    }
    escaped = !was_escaped && quoted && byte == format.escape && byte != format.quote;
    if (byte == format.quote && !was_escaped) {
        quoted = !quoted;
    }
    return !quoted;
}

}  // namespace walkit
