#include "heapfile/io/bucket/s3_settings.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <map>

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

using AwsProfile = std::map<std::string, std::string>;

/// The first of these variables that is set and not empty.
std::string first_variable(std::initializer_list<const char*> names,
                           std::string_view otherwise = {}) {
    for (const char* name : names) {
        if (const char* value = secure_getenv(name); value != nullptr && !trim(value).empty()) {
            return std::string(trim(value));
        }
    }
    return std::string(otherwise);
}

AwsProfile parse_profile(std::string_view text, std::string_view wanted) {
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    text.remove_prefix(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
    AwsProfile profile;
    bool is_wanted = false;
    while (!text.empty()) {
        const std::size_t length = std::min(text.find('\n'), text.size());
        std::string_view line = text.substr(0, length);
        text.remove_prefix(std::min(length + 1, text.size()));
        for (const std::string_view comment : {" #", " ;", "\t#", "\t;"}) {
            line = line.substr(0, line.find(comment));
        }
        line = trim(line);
        if (line.starts_with('[')) {
            is_wanted = trim(line.substr(1, line.find(']') - 1)) == wanted;
        } else if (const std::size_t sign = line.find('='); is_wanted && sign != line.npos) {
            profile[to_lower(trim(line.substr(0, sign)))] = trim(line.substr(sign + 1));
        }
    }
    return profile;
}

void read_shared_credentials(FileSystem& local, S3Settings& settings) {
    constexpr std::size_t longest_file = 1 << 20;
    const std::string name = first_variable({"AWS_PROFILE"}, "default");
    const std::string path = first_variable({"AWS_SHARED_CREDENTIALS_FILE"},
                                            first_variable({"HOME"}) + "/.aws/credentials");
    const ByteVector text = try_read_file(local, path, longest_file).value_or(ByteVector());
    AwsProfile profile = parse_profile(as_text(text), name);
    settings.access_key = profile["aws_access_key_id"];
    settings.secret_key = profile["aws_secret_access_key"];
    settings.session_token = profile["aws_session_token"];
    settings.region = profile["region"];
    if (settings.access_key.empty() || settings.secret_key.empty()) {
        throw Error(
            "there are no credentials for S3: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
            "put the keys of the profile \"{}\" in \"{}\"",
            name, path);
    }
}

/// These go into headers and host names, where such a character would change the request.
void require_plain(const S3Settings& settings) {
    const auto is_control = [](unsigned char character) { return character < ' '; };
    if (std::ranges::any_of(settings.access_key + settings.session_token, is_control)) {
        throw Error("the access key or the session token for S3 holds a control character");
    }
    if (!std::ranges::all_of(settings.region, [](char character) {
            return is_letter(character) || is_digit(character) || character == '-' ||
                   character == '_';
        })) {
        throw Error("\"{}\" is not the name of a region, such as eu-west-1", settings.region);
    }
    const std::string& endpoint = settings.endpoint;
    if (!endpoint.empty() &&
        (!(endpoint.starts_with("https://") || endpoint.starts_with("http://")) ||
         endpoint.find_first_of("@?#") != std::string::npos)) {
        throw Error(
            "AWS_ENDPOINT_URL must be of the form https://HOST[:PORT] or http://HOST[:PORT]");
    }
}

}  // namespace

S3Settings S3Settings::read(FileSystem& local) {
    S3Settings settings{first_variable({"AWS_ACCESS_KEY_ID"}),
                        first_variable({"AWS_SECRET_ACCESS_KEY"}),
                        first_variable({"AWS_SESSION_TOKEN"})};
    if (settings.access_key.empty() != settings.secret_key.empty()) {
        throw Error("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set");
    }
    if (settings.access_key.empty()) {
        read_shared_credentials(local, settings);
    }
    settings.region = first_variable({"AWS_REGION", "AWS_DEFAULT_REGION"},
                                     settings.region.empty() ? "us-east-1" : settings.region);
    settings.endpoint = first_variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
    settings.ca_bundle = first_variable({"AWS_CA_BUNDLE"});
    require_plain(settings);
    settings.endpoint.erase(settings.endpoint.find_last_not_of('/') + 1);
    if (const std::string text = first_variable({"AWS_MAX_ATTEMPTS"}); !text.empty()) {
        const char* const end = text.data() + text.size();
        settings.attempts = 0;
        if (std::from_chars(text.data(), end, settings.attempts).ptr != end ||
            settings.attempts == 0) {
            throw Error("AWS_MAX_ATTEMPTS must be a number from 1, not \"{}\"", text);
        }
    }
    return settings;
}

std::string S3Settings::bucket_url(std::string_view bucket) const {
    if (!endpoint.empty()) {
        return fmt::format("{}/{}", endpoint, bucket);
    }
    const std::string host =
        fmt::format("s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
    // Amazon's certificate covers one more label of a host name, so none with a dot in it.
    const bool is_label =
        bucket.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == bucket.npos;
    return is_label ? fmt::format("https://{}.{}", bucket, host)
                    : fmt::format("https://{}/{}", host, bucket);
}

}  // namespace walkit
