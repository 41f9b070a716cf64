#include "heapfile/io/bucket/s3_client.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <random>
#include <thread>

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"
#include "heapfile/base/interrupt.h"
#include "heapfile/io/bucket/bucket_file_system.h"
#include "heapfile/io/bucket/request_error.h"

namespace walkit {
namespace {

/// A thousand names of the longest kind fit several times.
constexpr std::size_t longest_xml_reply = 16 << 20;
constexpr long connect_seconds = 10;
constexpr long stall_seconds = 30;
constexpr const char* empty_body_header =
    "x-amz-content-sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

namespace http_status {
constexpr long ok = 200;
constexpr long partial = 206;
constexpr long not_found = 404;
constexpr long timeout = 408;
constexpr long replaced = 412;
constexpr long beyond_end = 416;
constexpr long too_many = 429;
constexpr long server_error = 500;
constexpr long not_implemented = 501;
}  // namespace http_status

/// libcurl signs the address as it is given, so this must be the form that S3 itself would make.
std::string percent_encoded(std::string_view text, std::string_view also_plain = {}) {
    std::string encoded;
    for (const char character : text) {
        if (is_letter(character) || is_digit(character) ||
            std::string_view("-._~").find(character) != std::string_view::npos ||
            also_plain.find(character) != std::string_view::npos) {
            encoded += character;
        } else {
            encoded += fmt::format("%{:02X}", static_cast<unsigned char>(character));
        }
    }
    return encoded;
}

std::string_view without_quotes(std::string_view etag) {
    return etag.size() >= 2 && etag.front() == '"' ? etag.substr(1, etag.size() - 2) : etag;
}

}  // namespace

ObjectName ObjectName::parse(std::string_view path) {
    std::vector<std::string_view> parts;
    for (std::size_t at = bucket_scheme.size(); at < path.size();) {
        const std::string_view part = path.substr(at, path.find('/', at) - at);
        at += part.size() + 1;
        if (part == ".." && parts.size() > 1) {
            parts.pop_back();
        } else if (!part.empty() && part != "." && part != "..") {
            parts.push_back(part);
        }
    }
    if (parts.empty() || percent_encoded(parts.front()) != parts.front()) {
        // It is not repeated: some programs take credentials in this place.
        throw UsageError("a path in S3 must be of the form s3://BUCKET/PREFIX");
    }
    ObjectName name{std::string(parts.front()), ""};
    for (const std::string_view part : std::span(parts).subspan(1)) {
        name.key.append(name.key.empty() ? "" : "/").append(part);
    }
    return name;
}

std::string ObjectName::path() const {
    return fmt::format("{}{}{}{}", bucket_scheme, bucket, key.empty() ? "" : "/", key);
}

struct S3Client::Request {
    const ObjectName* name;
    std::string query;  ///< Only a listing has one.
    std::uint64_t offset = 0;
    MutableBytes out;
    std::string_view etag;
};

struct S3Client::Reply {
    CURLcode failure = CURLE_OK;
    std::string failure_text;
    long status = 0;
    std::string text;          ///< A listing or a refusal.
    std::size_t received = 0;  ///< Of an object.
    std::string content_range;
    std::string etag;
    std::string bucket_region;

    bool is_success() const { return status == http_status::ok || status == http_status::partial; }

    /// The object's size, if the reply holds just the part that was asked for.
    std::optional<std::uint64_t> object_size(const Request& request) const {
        if (status == http_status::ok && request.offset == 0) {
            return received;
        }
        const std::string range =
            fmt::format("bytes {}-{}/", request.offset, request.offset + received - 1);
        const char* const end = content_range.data() + content_range.size();
        std::uint64_t size = 0;
        if (status != http_status::partial || !content_range.starts_with(range) ||
            std::from_chars(content_range.data() + range.size(), end, size).ptr != end ||
            std::min(size, request.offset + request.out.size()) != request.offset + received) {
            return std::nullopt;
        }
        return size;
    }

    bool may_pass() const {
        if (failure != CURLE_OK) {
            return failure != CURLE_PEER_FAILED_VERIFICATION &&
                   failure != CURLE_SSL_CACERT_BADFILE && failure != CURLE_URL_MALFORMAT &&
                   failure != CURLE_WRITE_ERROR;
        }
        return is_success() || status == http_status::timeout || status == http_status::too_many ||
               (status >= http_status::server_error && status != http_status::not_implemented) ||
               parse_refusal(text).code == "RequestTimeout";
    }

    std::string describe(std::string_view region) const {
        if (failure != CURLE_OK) {
            return failure == CURLE_WRITE_ERROR ? "the reply is longer than was asked for"
                                                : failure_text;
        }
        if (is_success()) {
            return "the reply is cut short, or is not S3's answer to the request";
        }
        if (status == http_status::replaced) {
            return "it was replaced while it was being read";
        }
        std::string cause = fmt::format("the server answered {}", status);
        if (const S3Refusal refusal = parse_refusal(text); !refusal.code.empty()) {
            cause += fmt::format(" ({}: {})", refusal.code, refusal.message);
        }
        if (!bucket_region.empty() && bucket_region != region) {
            cause += fmt::format("; set AWS_REGION to {}", bucket_region);
        }
        return cause;
    }
};

/// A handle of libcurl's, which keeps its connection open between requests.
class S3Client::Connection {
public:
    Connection(const S3Settings& settings, const std::atomic<bool>& has_given_up)
        : settings_(&settings) {
        set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", settings.region).c_str());
        set(CURLOPT_USERNAME, settings.access_key.c_str());
        set(CURLOPT_PASSWORD, settings.secret_key.c_str());
        if (!settings.ca_bundle.empty()) {
            set(CURLOPT_CAINFO, settings.ca_bundle.c_str());
        }
        set(CURLOPT_USERAGENT, "walkit");
        set(CURLOPT_NOSIGNAL, 1L);
        set(CURLOPT_BUFFERSIZE, 512L << 10);
        set(CURLOPT_CONNECTTIMEOUT, connect_seconds);
        set(CURLOPT_LOW_SPEED_LIMIT, 1L);
        set(CURLOPT_LOW_SPEED_TIME, stall_seconds);
        set(CURLOPT_ERRORBUFFER, failure_text_.data());
        set(CURLOPT_WRITEFUNCTION, &receive);
        set(CURLOPT_WRITEDATA, this);
        set(CURLOPT_NOPROGRESS, 0L);
        set(CURLOPT_XFERINFOFUNCTION, &wants_to_stop);
        set(CURLOPT_XFERINFODATA, &has_given_up);
    }

    Reply exchange(const Request& request) {
        const bool is_listing = !request.query.empty();
        const std::string url =
            settings_->bucket_url(request.name->bucket) +
            (is_listing ? "/?" + request.query : "/" + percent_encoded(request.name->key, "/"));
        const std::string range =
            fmt::format("{}-{}", request.offset, request.offset + request.out.size() - 1);
        set(CURLOPT_URL, url.c_str());
        set(CURLOPT_RANGE, is_listing ? nullptr : range.c_str());
        headers_.reset();
        add_header(empty_body_header);
        if (!settings_->session_token.empty()) {
            add_header("x-amz-security-token: " + settings_->session_token);
        }
        if (!request.etag.empty() && percent_encoded(request.etag) == request.etag) {
            add_header(fmt::format("If-Match: \"{}\"", request.etag));
        }
        set(CURLOPT_HTTPHEADER, headers_.get());

        reply_ = {};
        out_ = request.out;
        failure_text_[0] = '\0';
        reply_.failure = curl_easy_perform(handle_.get());
        reply_.failure_text =
            failure_text_[0] != '\0' ? failure_text_.data() : curl_easy_strerror(reply_.failure);
        curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &reply_.status);
        reply_.content_range = header("Content-Range");
        reply_.etag = header("ETag");
        reply_.bucket_region = header("x-amz-bucket-region");
        return std::move(reply_);
    }

private:
    template <class Value>
    void set(CURLoption option, Value value) {
        if (const CURLcode code = curl_easy_setopt(handle_.get(), option, value);
            code != CURLE_OK) {
            throw Error("libcurl could not be set up: {}", curl_easy_strerror(code));
        }
    }

    void add_header(const std::string& line) {
        curl_slist* const list = curl_slist_append(headers_.get(), line.c_str());
        if (list == nullptr) {
            throw std::bad_alloc();
        }
        if (!headers_) {
            headers_.reset(list);
        }
    }

    std::string header(const char* name) const {
        curl_header* found = nullptr;
        return curl_easy_header(handle_.get(), name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK
                   ? found->value
                   : "";
    }

    /// Taking fewer bytes than are offered ends the request.
    static std::size_t receive(char* data, std::size_t /*one*/, std::size_t size,
                               void* context) noexcept {
        auto& self = *static_cast<Connection*>(context);
        Reply& reply = self.reply_;
        curl_easy_getinfo(self.handle_.get(), CURLINFO_RESPONSE_CODE, &reply.status);
        if (reply.is_success() && !self.out_.empty()) {
            const std::size_t count = std::min(size, self.out_.size() - reply.received);
            copy_bytes(self.out_.data() + reply.received, as_bytes({data, count}));
            reply.received += count;
            return count;
        }
        const std::size_t count = std::min(size, longest_xml_reply - reply.text.size());
        reply.text.append(data, count);
        return count;
    }

    static int wants_to_stop(void* flag, curl_off_t /*to_get*/, curl_off_t /*got*/,
                             curl_off_t /*to_send*/, curl_off_t /*sent*/) {
        return *static_cast<const std::atomic<bool>*>(flag) ? 1 : 0;
    }

    const S3Settings* settings_;
    std::array<char, CURL_ERROR_SIZE> failure_text_{};
    std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
    Reply reply_;
    MutableBytes out_;
    std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl_easy_init(), curl_easy_cleanup};
};

S3Client::S3Client(S3Settings settings) : settings_(std::move(settings)) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

S3Client::~S3Client() {
    idle_.clear();
    curl_global_cleanup();
}

ListingPage S3Client::list(const ObjectName& name, std::string_view suffix, std::size_t most,
                           std::string_view token) {
    const std::string prefix = name.key.empty() ? "" : name.key + std::string(suffix);
    // In the order of their names, as the signature needs them.
    std::string query = token.empty() ? "" : "continuation-token=" + percent_encoded(token) + '&';
    query += fmt::format("delimiter=%2F&list-type=2&max-keys={}&prefix={}", most,
                         percent_encoded(prefix));
    ListingPage page;
    send({&name, query}, [&](const Reply& reply) {
        std::optional<ListingPage> parsed = parse_listing(reply.text, prefix);
        if (reply.status != http_status::ok || !parsed ||
            (!token.empty() && parsed->next_token == token)) {
            return false;
        }
        page = std::move(*parsed);
        return true;
    });
    return page;
}

std::optional<ObjectFacts> S3Client::read_start(const ObjectName& name, MutableBytes out) {
    const Request request{&name, "", 0, out};
    std::optional<ObjectFacts> facts;
    send(request, [&](const Reply& reply) {
        if (reply.status == http_status::beyond_end) {
            facts = ObjectFacts{};
        } else if (const std::optional<std::uint64_t> size = reply.object_size(request)) {
            facts = ObjectFacts{*size, reply.etag};
        }
        // A missing bucket, and a proxy that has lost its way, also answer 404.
        return facts || (reply.status == http_status::not_found &&
                         parse_refusal(reply.text).code == "NoSuchKey");
    });
    return facts;
}

void S3Client::read(const ObjectName& name, const ObjectFacts& facts, std::uint64_t offset,
                    MutableBytes out) {
    const Request request{&name, "", offset, out, without_quotes(facts.etag)};
    send(request, [&](const Reply& reply) { return reply.object_size(request) == facts.size; });
}

void S3Client::send(const Request& request, const std::function<bool(const Reply&)>& accept) {
    for (unsigned attempt = 1;; ++attempt) {
        const Reply reply = send_once(request);
        if (reply.failure == CURLE_OK && accept(reply)) {
            return;
        }
        if (!reply.may_pass() || attempt == settings_.attempts || has_given_up_ || interrupted()) {
            throw BucketRequestError("could not {} \"{}\"{}: {}",
                                     request.query.empty() ? "read" : "list", request.name->path(),
                                     attempt > 1 ? fmt::format(" in {} attempts", attempt) : "",
                                     reply.describe(settings_.region));
        }
        back_off(attempt);
    }
}

S3Client::Reply S3Client::send_once(const Request& request) {
    std::unique_lock lock(mutex_);
    std::unique_ptr<Connection> connection;
    if (idle_.empty()) {
        connection = std::make_unique<Connection>(settings_, has_given_up_);
    } else {
        connection = std::move(idle_.back());
        idle_.pop_back();
    }
    lock.unlock();
    Reply reply = connection->exchange(request);
    lock.lock();
    idle_.push_back(std::move(connection));
    return reply;
}

/// The pause doubles, and is partly random so that threads which failed together part.
void S3Client::back_off(unsigned attempt) const {
    constexpr std::chrono::milliseconds tick{10};
    const unsigned least_ticks = 5U << std::min(attempt, 8U);
    std::random_device chance;
    for (unsigned ticks = least_ticks + chance() % least_ticks;
         ticks > 0 && !has_given_up_ && !interrupted(); --ticks) {
        std::this_thread::sleep_for(tick);
    }
}

}  // namespace walkit
