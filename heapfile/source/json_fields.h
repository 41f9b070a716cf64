// Typed fields of untrusted JSON. What is missing or of another type is a DataError.
#pragma once

#include <optional>
#include <string_view>

#include "heapfile/base/error.h"
#include "heapfile/base/rapid_json.h"

namespace walkit {

/// Whether it is JSON. Depth cannot overflow the stack.
inline bool parse_json(rapidjson::Document& document, std::string_view text) {
    return !document.Parse<rapidjson::kParseIterativeFlag>(text.data(), text.size())
                .HasParseError();
}

/// Null if it is missing or JSON's null.
inline const rapidjson::Value* find_json(const rapidjson::Value& object, const char* name) {
    if (!object.IsObject()) {
        throw DataError("\"{}\" is not inside an object", name);
    }
    const auto found = object.FindMember(name);
    return found == object.MemberEnd() || found->value.IsNull() ? nullptr : &found->value;
}

inline std::string_view json_text(const rapidjson::Value* value, std::string_view name) {
    if (value == nullptr || !value->IsString()) {
        throw DataError("\"{}\" is missing or not a string", name);
    }
    return {value->GetString(), value->GetStringLength()};
}

inline std::uint64_t json_number(const rapidjson::Value* value, std::string_view name) {
    if (value == nullptr || !value->IsUint64()) {
        throw DataError("\"{}\" is missing or not a whole number", name);
    }
    return value->GetUint64();
}

inline std::string_view text_field(const rapidjson::Value& object, const char* name) {
    return json_text(find_json(object, name), name);
}

inline std::uint64_t number_field(const rapidjson::Value& object, const char* name) {
    return json_number(find_json(object, name), name);
}

inline std::optional<std::string_view> optional_text_field(const rapidjson::Value& object,
                                                           const char* name) {
    return find_json(object, name) != nullptr ? std::optional(text_field(object, name))
                                              : std::nullopt;
}

inline std::optional<std::uint64_t> optional_number_field(const rapidjson::Value& object,
                                                          const char* name) {
    return find_json(object, name) != nullptr ? std::optional(number_field(object, name))
                                              : std::nullopt;
}

/// No file of a backup comes near this, and sums of such sizes cannot overflow.
inline std::uint64_t limited_size(std::uint64_t size) {
    if (size >= std::uint64_t{1} << 44) {
        throw DataError("{} is too large for the size of a file", size);
    }
    return size;
}

}  // namespace walkit
