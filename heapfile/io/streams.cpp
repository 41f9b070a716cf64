#include "heapfile/io/streams.h"

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "heapfile/base/error.h"

namespace walkit {

std::size_t take_front(Bytes& from, MutableBytes out) {
    const std::size_t count = std::min(out.size(), from.size());
    copy_bytes(out.data(), from.first(count));
    from = from.subspan(count);
    return count;
}

namespace {

class FileExtentStream final : public InputStream {
public:
    FileExtentStream(std::shared_ptr<const File> file, std::uint64_t offset, std::uint64_t length)
        : file_(std::move(file)), offset_(offset), length_(length) {}

    const std::string& path() const override { return file_->path(); }

    std::size_t read_next(MutableBytes out) override {
        const std::size_t count = file_->read(offset_, out.first(std::min(out.size(), length_)));
        offset_ += count;
        length_ -= count;
        return count;
    }

private:
    std::shared_ptr<const File> file_;
    std::uint64_t offset_;
    std::uint64_t length_;
};

class BorrowedBytesStream final : public InputStream {
public:
    BorrowedBytesStream(Bytes bytes, std::string name) : bytes_(bytes), path_(std::move(name)) {}

    const std::string& path() const override { return path_; }
    std::size_t read_next(MutableBytes out) override { return take_front(bytes_, out); }

private:
    Bytes bytes_;
    std::string path_;
};

class AheadStream final : public InputStream {
public:
    explicit AheadStream(std::unique_ptr<InputStream> input)
        : input_(std::move(input)), path_(input_->path()), thread_([this] { produce(); }) {}

    ~AheadStream() override {
        const std::lock_guard lock(mutex_);
        is_closing_ = true;
        changed_.notify_all();
    }

    const std::string& path() const override { return path_; }

    std::size_t read_next(MutableBytes out) override {
        while (unread_.empty()) {
            std::unique_lock lock(mutex_);
            released_ = taken_;
            changed_.notify_all();
            changed_.wait(lock, [this] { return taken_ < filled_ || has_ended_; });
            if (taken_ == filled_) {
                if (failure_) {
                    std::rethrow_exception(failure_);
                }
                return 0;
            }
            unread_ = chunks_[taken_++ % chunks_.size()];
        }
        return take_front(unread_, out);
    }

private:
    static constexpr std::size_t chunk_size = 512 << 10;

    void produce() {
        std::unique_lock lock(mutex_);
        while (!has_ended_) {
            changed_.wait(lock,
                          [this] { return filled_ - released_ < chunks_.size() || is_closing_; });
            if (is_closing_) {
                return;
            }
            ByteVector& chunk = chunks_[filled_ % chunks_.size()];
            lock.unlock();
            const std::exception_ptr failure = fill_chunk(chunk);
            lock.lock();
            failure_ = failure;
            has_ended_ = chunk.size() < chunk_size;
            ++filled_;
            changed_.notify_all();
        }
    }

    /// What came before an error is kept.
    std::exception_ptr fill_chunk(ByteVector& chunk) {
        std::exception_ptr failure;
        std::size_t size = 0;
        try {
            chunk.resize(chunk_size);
            for (std::size_t count = 1; count != 0 && size < chunk_size; size += count) {
                count = input_->read_next(MutableBytes(chunk).subspan(size));
            }
        } catch (...) {
            failure = std::current_exception();
        }
        chunk.resize(size);
        return failure;
    }

    std::unique_ptr<InputStream> input_;
    std::string path_;
    Bytes unread_;
    std::array<ByteVector, 8> chunks_;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::uint64_t filled_ = 0;
    std::uint64_t taken_ = 0;
    std::uint64_t released_ = 0;
    std::exception_ptr failure_;
    bool has_ended_ = false;
    bool is_closing_ = false;
    std::jthread thread_;  // Last, so that it starts last and stops first.
};

}  // namespace

std::unique_ptr<InputStream> stream_of_extent(std::shared_ptr<const File> file,
                                              std::uint64_t offset, std::uint64_t length) {
    return std::make_unique<FileExtentStream>(std::move(file), offset, length);
}

std::unique_ptr<InputStream> stream_of_bytes(Bytes bytes, std::string path) {
    return std::make_unique<BorrowedBytesStream>(bytes, std::move(path));
}

std::unique_ptr<InputStream> stream_ahead(std::unique_ptr<InputStream> input) {
    return std::make_unique<AheadStream>(std::move(input));
}

std::string read_to_end(InputStream& input, std::size_t limit) {
    std::string text;
    std::array<Byte, 16384> buffer{};
    while (const std::size_t count = input.read_next(buffer)) {
        text += as_text(Bytes(buffer).first(count));
        if (text.size() > limit) {
            throw DataError("\"{}\" is longer than the limit of {} bytes for such a file",
                            input.path(), limit);
        }
    }
    return text;
}

}  // namespace walkit
