#include "heapfile/io/bucket/bucket_file.h"

#include <algorithm>
#include <map>

#include "heapfile/base/error.h"
#include "heapfile/io/bucket/bucket_file_system.h"

namespace walkit {
namespace {

constexpr std::uint64_t least_fetch = 64 << 10;
constexpr std::uint64_t longest_fetch = 4 << 20;
constexpr std::uint64_t most_fetched_ahead = 48 << 20;
/// Enough for a whole segment of the usual size, in which readers go back and forth.
constexpr std::uint64_t most_kept_after_reading = 17 << 20;

struct StoredObject {
    BucketFetcher* fetcher;
    ObjectName name;
    ObjectFacts facts;
};

/// The bytes of one request. Whichever thread wants them first makes it.
class ObjectPiece {
public:
    ObjectPiece(std::shared_ptr<const StoredObject> object, std::uint64_t begin, std::uint64_t end)
        : object_(std::move(object)), begin_(begin), end_(end) {}
    ObjectPiece(const ObjectPiece&) = delete;
    ObjectPiece& operator=(const ObjectPiece&) = delete;
    ~ObjectPiece() { object_->fetcher->release(stage == Stage::planned ? 0 : size()); }

    std::uint64_t begin() const { return begin_; }
    std::uint64_t end() const { return end_; }
    std::uint64_t size() const { return end_ - begin_; }

    void assign(Bytes content) {
        bytes_ = std::make_unique_for_overwrite<Byte[]>(size());
        copy_bytes(bytes_.get(), content.first(size()));
    }

    Bytes fetch() {
        const std::lock_guard lock(mutex_);
        if (!bytes_) {
            Buffer bytes = std::make_unique_for_overwrite<Byte[]>(size());
            object_->fetcher->client().read(object_->name, object_->facts, begin_,
                                            {bytes.get(), size()});
            bytes_ = std::move(bytes);
        }
        return {bytes_.get(), size()};
    }

    // The file's lock guards these two.
    enum class Stage : std::uint8_t { planned, ahead, read };
    Stage stage = Stage::planned;
    /// Where the sequential reading that leads here began. A piece that was hinted at has none.
    std::optional<std::uint64_t> run_start;

private:
    /// Not a vector, which would first fill it with zeros.
    using Buffer = std::unique_ptr<Byte[]>;

    std::shared_ptr<const StoredObject> object_;
    std::uint64_t begin_;
    std::uint64_t end_;
    std::mutex mutex_;
    Buffer bytes_;
};

class BucketFile final : public File {
public:
    BucketFile(std::string path, StoredObject object, Bytes start)
        : path_(std::move(path)), object_(std::make_shared<StoredObject>(std::move(object))) {
        if (!start.empty()) {
            plan(0, start.size(), 0);
            pieces_.begin()->second->assign(start);
        }
    }

    const std::string& path() const override { return path_; }
    std::uint64_t size() const override { return object_->facts.size; }

    std::size_t read_pieces(std::uint64_t offset,
                            std::span<const MutableBytes> pieces) const override {
        std::uint64_t end = offset;
        for (const MutableBytes out : pieces) {
            end += out.size();
        }
        std::uint64_t at = offset;
        PiecePointer piece;
        Bytes unread;
        for (MutableBytes out : pieces) {
            while (!out.empty() && at < size()) {
                if (unread.empty()) {
                    piece = take(at, end);
                    unread = piece->fetch().subspan(at - piece->begin());
                }
                const std::size_t count = std::min(out.size(), unread.size());
                copy_bytes(out.data(), unread.first(count));
                out = out.subspan(count);
                unread = unread.subspan(count);
                at += count;
            }
        }
        return at - offset;
    }

    std::size_t read_next(MutableBytes out) override {
        const std::size_t count = read(position_, out);
        position_ += count;
        return count;
    }

    void will_read(std::uint64_t offset, std::uint64_t length) const override {
        const std::lock_guard lock(mutex_);
        if (offset < size()) {
            plan(offset, offset + std::min(length, size() - offset), std::nullopt);
            fetch_ahead();
        }
    }

    void write_pieces(std::uint64_t /*offset*/, std::span<const Bytes> /*pieces*/) override {
        refuse_bucket_write(path_);
    }
    void resize(std::uint64_t /*size*/) override { refuse_bucket_write(path_); }
    void sync() override {}
    void will_sync(std::uint64_t /*offset*/, std::uint64_t /*length*/) override {}

private:
    using PiecePointer = std::shared_ptr<ObjectPiece>;
    using Stage = ObjectPiece::Stage;

    /// Pieces in the order in which they got to a stage.
    struct Queue {
        std::deque<PiecePointer> pieces;
        std::uint64_t bytes = 0;
    };

    PiecePointer find(std::uint64_t offset) const {
        const auto found = pieces_.upper_bound(offset);
        return found != pieces_.end() && found->second->begin() <= offset ? found->second : nullptr;
    }

    /// Makes pieces for the parts of a range that have none. They take no memory yet.
    void plan(std::uint64_t begin, std::uint64_t end,
              std::optional<std::uint64_t> run_start) const {
        end = std::min(end, size());
        while (begin < end) {
            const auto next = pieces_.upper_bound(begin);
            const std::uint64_t free_until = next != pieces_.end() ? next->second->begin() : end;
            if (free_until <= begin) {
                begin = next->first;
                continue;
            }
            const auto piece = std::make_shared<ObjectPiece>(
                object_, begin, std::min({end, free_until, begin + longest_fetch}));
            piece->run_start = run_start;
            pieces_[piece->end()] = piece;
            planned_.push_back(piece);
            begin = piece->end();
        }
    }

    void advance(const PiecePointer& piece, Stage stage) const {
        if (piece->stage == Stage::planned) {
            object_->fetcher->hold(piece->size());
        } else {
            ahead_.pieces.erase(std::ranges::find(ahead_.pieces, piece));
            ahead_.bytes -= piece->size();
        }
        piece->stage = stage;
        Queue& queue = stage == Stage::ahead ? ahead_ : read_;
        queue.pieces.push_back(piece);
        queue.bytes += piece->size();
    }

    void drop_oldest(Queue& queue) const {
        queue.bytes -= queue.pieces.front()->size();
        pieces_.erase(queue.pieces.front()->end());
        queue.pieces.pop_front();
    }

    void fetch_ahead() const {
        for (; !planned_.empty(); planned_.pop_front()) {
            const PiecePointer piece = planned_.front().lock();
            if (!piece || piece->stage != Stage::planned) {
                continue;
            }
            if (ahead_.bytes >= most_fetched_ahead || !object_->fetcher->has_room()) {
                return;
            }
            advance(piece, Stage::ahead);
            object_->fetcher->run_ahead([wanted = std::weak_ptr(piece)] {
                if (const PiecePointer still_wanted = wanted.lock()) {
                    still_wanted->fetch();
                }
            });
        }
    }

    /// The piece that holds `offset`, for a read that goes on to `end`.
    PiecePointer take(std::uint64_t offset, std::uint64_t end) const {
        const std::lock_guard lock(mutex_);
        if (!find(offset)) {
            const PiecePointer before = offset > 0 ? find(offset - 1) : nullptr;
            plan(offset, std::max(end, offset + least_fetch),
                 before ? before->run_start.value_or(offset) : offset);
        }
        PiecePointer piece = find(offset);
        if (piece->stage == Stage::read) {
            return piece;
        }
        if (piece->stage == Stage::planned && ahead_.bytes >= most_fetched_ahead) {
            drop_oldest(ahead_);  // Reading has passed it by.
        }
        advance(piece, Stage::read);
        const std::uint64_t kept = object_->fetcher->has_room() ? most_kept_after_reading : 0;
        while (read_.bytes > kept && read_.pieces.size() > 2) {
            drop_oldest(read_);
        }
        if (piece->run_start) {
            // A guess costs a small multiple of what has been read in sequence so far.
            const std::uint64_t guess =
                std::min(4 * (piece->begin() - *piece->run_start), most_fetched_ahead);
            plan(piece->end(), piece->end() + guess, piece->run_start);
        }
        fetch_ahead();
        return piece;
    }

    std::string path_;
    std::shared_ptr<const StoredObject> object_;
    std::uint64_t position_ = 0;

    mutable std::mutex mutex_;
    /// By their ends. They do not overlap.
    mutable std::map<std::uint64_t, PiecePointer> pieces_;
    mutable std::deque<std::weak_ptr<ObjectPiece>> planned_;
    mutable Queue ahead_;
    mutable Queue read_;
};

}  // namespace

BucketFetcher::~BucketFetcher() {
    {
        const std::lock_guard lock(mutex_);
        closing_ = true;
    }
    client_.give_up();
    queued_.notify_all();
    threads_.clear();
}

void BucketFetcher::run_ahead(std::function<void()> job) {
    const std::lock_guard lock(mutex_);
    if (closing_) {
        return;
    }
    jobs_.push_back(std::move(job));
    if (jobs_.size() > idle_threads_ && threads_.size() < most_threads) {
        threads_.emplace_back([this] { work(); });
    }
    queued_.notify_one();
}

void BucketFetcher::work() {
    std::unique_lock lock(mutex_);
    while (true) {
        ++idle_threads_;
        queued_.wait(lock, [this] { return closing_ || !jobs_.empty(); });
        --idle_threads_;
        if (closing_) {
            return;
        }
        const std::function<void()> job = std::move(jobs_.front());
        jobs_.pop_front();
        lock.unlock();
        try {
            job();
        } catch (const std::exception&) {
            // Only a failure at the time of need counts.
        }
        lock.lock();
    }
}

std::unique_ptr<File> open_bucket_file(BucketFetcher& fetcher, const std::string& path,
                                       std::optional<ObjectFacts> facts) {
    ObjectName name = ObjectName::parse(path);
    ByteVector start;
    if (!facts) {
        start.resize(least_fetch);
        facts = fetcher.client().read_start(name, start);
        if (!facts) {
            return nullptr;
        }
        start.resize(std::min(least_fetch, facts->size));
    }
    return std::make_unique<BucketFile>(
        path, StoredObject{&fetcher, std::move(name), std::move(*facts)}, start);
}

void refuse_bucket_write(std::string_view path) {
    // Parsing refuses a path with credentials in it, and does not repeat them.
    throw Error("\"{}\" is in a bucket, and walkit never writes to one",
                ObjectName::parse(path).path());
}

}  // namespace walkit
