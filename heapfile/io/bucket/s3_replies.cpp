#include "heapfile/io/bucket/s3_replies.h"

#include <pugixml.hpp>

#include <charconv>

namespace walkit {

std::optional<ListingPage> parse_listing(std::string_view xml, std::string_view prefix) {
    pugi::xml_document document;
    if (!document.load_buffer(xml.data(), xml.size())) {
        return std::nullopt;
    }
    const pugi::xml_node result = document.child("ListBucketResult");
    const std::string_view is_truncated = result.child_value("IsTruncated");
    ListingPage page;
    if (is_truncated != "false") {
        page.next_token = result.child_value("NextContinuationToken");
        if (is_truncated != "true" || page.next_token.empty()) {
            return std::nullopt;
        }
    }
    for (const pugi::xml_node entry : result.children()) {
        const bool is_object = std::string_view(entry.name()) == "Contents";
        if (!is_object && std::string_view(entry.name()) != "CommonPrefixes") {
            continue;
        }
        const std::string_view key = entry.child_value(is_object ? "Key" : "Prefix");
        const std::string_view size = is_object ? entry.child_value("Size") : "0";
        ObjectFacts facts{0, entry.child_value("ETag")};
        const auto [end, problem] =
            std::from_chars(size.data(), size.data() + size.size(), facts.size);
        if (!key.starts_with(prefix) || problem != std::errc{} || *end != '\0') {
            return std::nullopt;
        }
        page.names.push_back({std::string(key.substr(prefix.size())), std::move(facts)});
    }
    return page;
}

S3Refusal parse_refusal(std::string_view xml) {
    constexpr std::size_t longest = 300;
    pugi::xml_document document;
    document.load_buffer(xml.data(), xml.size());
    const auto field = [&](const char* name) {
        return std::string(document.child("Error").child_value(name)).substr(0, longest);
    };
    return {field("Code"), field("Message")};
}

}  // namespace walkit
