// COPY's text and CSV formats: the options as given, and what they come to.
#pragma once

#include <optional>
#include <string>

namespace walkit {

struct CopyOptions {
    bool csv = false;
    bool header = false;
    std::optional<char> delimiter;
    std::optional<std::string> null;
    std::optional<char> quote;
    std::optional<char> escape;
};

struct CopyFormat {
    /// Fills in COPY's defaults. Throws UsageError for what COPY refuses.
    explicit CopyFormat(const CopyOptions& options);

    bool csv;
    bool header;
    char delimiter;
    std::string null;
    char quote;   ///< In the text format, the backslash.
    char escape;  ///< In the text format, the backslash.
    /// What ends a row: CR only in a file whose first line ends with CR alone.
    char newline = '\n';
};

}  // namespace walkit
