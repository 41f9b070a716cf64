// Expected failures. A message names the file, the position and the cause; code that knows more
// of the position catches the error and calls add_context before it rethrows.
#pragma once

#include <fmt/core.h>

#include <exception>
#include <string>
#include <string_view>

namespace walkit {

class Error : public std::exception {
public:
    template <class... Args>
    explicit Error(fmt::format_string<Args...> format, Args&&... args)
        : message_(fmt::vformat(format, fmt::make_format_args(args...))) {}

    const char* what() const noexcept override { return message_.c_str(); }

    /// Puts "context: " before the message.
    void add_context(std::string_view context);

private:
    std::string message_;
};

/// Bytes from disk break their format.
class DataError : public Error {
public:
    using Error::Error;
};

/// The command line is wrong; tools add a pointer to --help.
class UsageError : public Error {
public:
    using Error::Error;
};

/// The operating system refused.
class IoError : public Error {
public:
    /// "could not <action> "<path>": <reason>".
    IoError(std::string_view action, std::string_view path, int error_number);

    int error_number() const { return error_number_; }

private:
    int error_number_;
};

}  // namespace walkit
