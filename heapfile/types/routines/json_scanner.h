// Checks JSON text as the server does. It keeps its own stack, so any depth is safe.
#pragma once

#include "heapfile/types/routines/support.h"

namespace walkit {

/// Gets the parts of a document in order. An object's keys come as strings, each before its value.
class JsonReceiver {
public:
    virtual ~JsonReceiver() = default;

    virtual void begin_container() = 0;
    virtual void end_container(bool is_object) = 0;
    virtual void string(std::string_view text) = 0;
    virtual void number(std::string_view text) = 0;
    /// 't', 'f' or 'n'.
    virtual void literal(char initial) = 0;
};

/// Throws DataError. Without a receiver, escapes are checked for their form but not their meaning.
void scan_json(std::string_view text, const TextEncoding& encoding, JsonReceiver* receiver);

}  // namespace walkit
