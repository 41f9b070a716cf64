#include "libwal/load/input/copy_format.h"

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"

namespace walkit {

CopyFormat::CopyFormat(const CopyOptions& options)
    : csv(options.csv),
      header(options.header),
      delimiter(options.delimiter.value_or(csv ? ',' : '\t')),
      null(options.null.value_or(csv ? "" : "\\N")),
      quote(options.quote.value_or(csv ? '"' : '\\')),
      escape(options.escape.value_or(quote)) {
    if (!csv && (options.quote || options.escape)) {
        throw UsageError("--quote and --escape need --format csv");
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
    if (csv && delimiter == quote) {
        throw UsageError("--delimiter and --quote must differ");
    }
    if (null.find_first_of(std::string{'\n', '\r', delimiter, csv ? quote : delimiter}) !=
        std::string::npos) {
        throw UsageError("--null cannot hold a line break, the delimiter or the quote");
    }
}

}  // namespace walkit
