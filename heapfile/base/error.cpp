#include "heapfile/base/error.h"

#include <system_error>

namespace walkit {

void Error::add_context(std::string_view context) {
    message_ = fmt::format("{}: {}", context, message_);
}

IoError::IoError(std::string_view action, std::string_view path, int error_number)
    : Error("could not {} \"{}\": {}", action, path, std::generic_category().message(error_number)),
      error_number_(error_number) {}

}  // namespace walkit
