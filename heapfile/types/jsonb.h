// Looks into stored jsonb values, as the operators of that type do. Damage throws DataError.
#pragma once

#include "heapfile/types/type.h"

namespace walkit {

/// The JSON text of the member that `payload -> key` gives.
std::optional<std::string> jsonb_member(const Type& jsonb, Bytes payload, std::string_view key);
/// As `payload ->> key`.
std::optional<std::string> jsonb_member_as_text(const Type& jsonb, Bytes payload,
                                                std::string_view key);
/// As `payload ? key`.
bool jsonb_has_key(const Type& jsonb, Bytes payload, std::string_view key);

}  // namespace walkit
