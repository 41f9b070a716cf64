// The XML that S3 answers with.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace walkit {

struct ObjectFacts {
    std::uint64_t size = 0;
    std::string etag;  ///< Changes when the object is replaced.
};

struct ListedName {
    std::string name;  ///< What follows the prefix; a folder's ends in a slash.
    ObjectFacts facts;
};

struct ListingPage {
    std::vector<ListedName> names;
    std::string next_token;  ///< Empty on the last page.
};

/// Nothing unless this is a whole page of the listing of `prefix`.
std::optional<ListingPage> parse_listing(std::string_view xml, std::string_view prefix);

/// Only these two fields are taken, because the others may repeat the request's credentials.
struct S3Refusal {
    std::string code;
    std::string message;
};

S3Refusal parse_refusal(std::string_view xml);

}  // namespace walkit
