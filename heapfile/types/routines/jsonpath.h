#pragma once

#include "heapfile/types/type.h"

namespace walkit {

/// Prints a jsonpath so that the server reads the same path back. Its own text leaves out some
/// parentheses, as around the product in `($ * 2).abs() + 1`.
void output_jsonpath_for_input(const Type& type, Bytes payload, TextBuffer& out);

}  // namespace walkit
