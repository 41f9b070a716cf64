// Signed requests to S3, repeated while they fail in passing. It only ever sends GET.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "heapfile/io/bucket/s3_replies.h"
#include "heapfile/io/bucket/s3_settings.h"

namespace walkit {

struct ObjectName {
    std::string bucket;
    std::string key;  ///< With no slash at either end; empty for the bucket itself.

    /// Resolves "." and "..", and doubled slashes. Throws UsageError if no bucket is named.
    static ObjectName parse(std::string_view path);
    std::string path() const;
};

/// Safe on several threads. Failures throw Error.
class S3Client {
public:
    explicit S3Client(S3Settings settings);
    S3Client(const S3Client&) = delete;
    S3Client& operator=(const S3Client&) = delete;
    ~S3Client();

    /// The names that begin with the key and `suffix`, each up to its next slash.
    ListingPage list(const ObjectName& name, std::string_view suffix, std::size_t most,
                     std::string_view token = {});
    /// Fills `out` from the object's start, as far as it goes. Nothing if there is no such object.
    std::optional<ObjectFacts> read_start(const ObjectName& name, MutableBytes out);
    /// Fills all of `out`, from the very object that `facts` describe.
    void read(const ObjectName& name, const ObjectFacts& facts, std::uint64_t offset,
              MutableBytes out);

    /// Makes all requests, now and later, fail soon.
    void give_up() { has_given_up_ = true; }

private:
    class Connection;
    struct Request;
    struct Reply;

    /// `accept` says whether a reply that arrived whole is the answer.
    void send(const Request& request, const std::function<bool(const Reply&)>& accept);
    Reply send_once(const Request& request);
    void back_off(unsigned attempt) const;

    S3Settings settings_;
    std::atomic<bool> has_given_up_ = false;
    std::mutex mutex_;
    std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace walkit
