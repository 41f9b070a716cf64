// An object read as a file: in pieces, which threads fetch ahead of need.
#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "heapfile/io/bucket/s3_client.h"

namespace walkit {

/// What all open objects share: the threads that fetch ahead, and a bound on their memory.
class BucketFetcher {
public:
    explicit BucketFetcher(S3Settings settings) : client_(std::move(settings)) {}
    BucketFetcher(const BucketFetcher&) = delete;
    BucketFetcher& operator=(const BucketFetcher&) = delete;
    ~BucketFetcher();

    S3Client& client() { return client_; }

    /// An Error from `job` is dropped: the same request fails again when its result is needed.
    void run_ahead(std::function<void()> job);

    bool has_room() const { return held_ < most_held; }
    void hold(std::uint64_t bytes) { held_ += bytes; }
    void release(std::uint64_t bytes) { held_ -= bytes; }

private:
    static constexpr std::uint64_t most_held = 320 << 20;
    static constexpr std::size_t most_threads = 16;

    void work();

    S3Client client_;
    std::atomic<std::uint64_t> held_ = 0;
    std::mutex mutex_;
    std::condition_variable queued_;
    std::deque<std::function<void()>> jobs_;
    std::size_t idle_threads_ = 0;
    bool closing_ = false;
    std::vector<std::jthread> threads_;
};

/// Without `facts`, a first request learns them and fetches the object's start. Null if there is
/// no such object.
std::unique_ptr<File> open_bucket_file(BucketFetcher& fetcher, const std::string& path,
                                       std::optional<ObjectFacts> facts);

}  // namespace walkit
