#include "heapfile/io/bucket/bucket_file_system.h"

#include <cerrno>
#include <chrono>
#include <map>
#include <set>

#include "heapfile/base/error.h"
#include "heapfile/io/bucket/bucket_file.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

constexpr std::size_t names_per_page = 1000;
/// Of one folder. They are held in memory.
constexpr std::size_t most_listed_names = 20'000'000;
constexpr std::uint64_t most_fetched_on_hint = 1 << 20;
/// Finding an archive's layout asks for many names that a listing has just shown to be absent.
constexpr std::chrono::seconds absence_lifetime{1};

/// What a name stands for: an object, or without facts a folder.
struct BucketEntry {
    std::optional<ObjectFacts> object;
};

struct FolderListing {
    std::chrono::steady_clock::time_point time;
    std::map<std::string, BucketEntry, std::less<>> entries;
};

/// A file that a hint opens. Whichever thread comes first does so.
struct HintedFile {
    std::mutex mutex;
    bool is_taken = false;
    std::unique_ptr<File> file;
};

class Buckets {
public:
    explicit Buckets(S3Settings settings) : fetcher_(std::move(settings)) {}
    Buckets(const Buckets&) = delete;
    Buckets& operator=(const Buckets&) = delete;

    ~Buckets() {
        fetcher_.client().give_up();
        for (const auto& [path, hinted] : hinted_) {
            take(*hinted);
        }
    }

    std::unique_ptr<File> try_open(const std::string& path) {
        std::unique_lock lock(mutex_);
        const auto hinted = hinted_.extract(path);
        lock.unlock();
        std::unique_ptr<File> file = hinted ? take(*hinted.mapped()) : nullptr;
        return file ? std::move(file) : open_now(path);
    }

    void will_open(const std::string& path) {
        const auto hinted = std::make_shared<HintedFile>();
        const std::lock_guard lock(mutex_);
        if (!hinted_.emplace(path, hinted).second) {
            return;
        }
        fetcher_.run_ahead([this, path, hinted] {
            const std::lock_guard opening(hinted->mutex);
            if (!hinted->is_taken && fetcher_.has_room()) {
                hinted->file = open_now(path);
                if (hinted->file) {
                    hinted->file->will_read(0, most_fetched_on_hint);
                }
            }
        });
    }

    std::optional<BucketEntry> find(const ObjectName& name) {
        std::optional<BucketEntry> entry;
        if (recall(name, entry)) {
            return entry;
        }
        // The folder first, because a policy may allow listing only below it.
        const ListingPage below = first_names(name, "/");
        if (!below.names.empty() || name.key.empty()) {
            const std::lock_guard lock(mutex_);
            listings_.try_emplace(name.path());
            return BucketEntry{};
        }
        const ListingPage alike = first_names(name, "");
        for (const ListedName& listed : alike.names) {
            if (listed.name.empty()) {
                return BucketEntry{listed.facts};
            }
        }
        return std::nullopt;
    }

    std::vector<DirectoryEntry> list(const ObjectName& folder) {
        FolderListing listing;
        std::string token;
        std::set<std::string> tokens;
        do {
            require_new_token(token, tokens, folder);
            ListingPage page = fetcher_.client().list(folder, "/", names_per_page, token);
            for (ListedName& listed : page.names) {
                add(listed, listing);
            }
            if (listing.entries.size() > most_listed_names) {
                throw Error("\"{}\" holds more than {} names", folder.path(), most_listed_names);
            }
            token = page.next_token;
        } while (!token.empty());
        listing.time = std::chrono::steady_clock::now();

        std::vector<DirectoryEntry> entries;
        entries.reserve(listing.entries.size());
        for (const auto& [name, entry] : listing.entries) {
            entries.push_back({name, entry.object ? FileKind::regular : FileKind::directory});
        }
        const std::lock_guard lock(mutex_);
        if (entries.empty()) {
            listings_.erase(folder.path());
        } else {
            listings_[folder.path()] = std::move(listing);
        }
        return entries;
    }

private:
    static std::unique_ptr<File> take(HintedFile& hinted) {
        const std::lock_guard lock(hinted.mutex);
        hinted.is_taken = true;
        return std::move(hinted.file);
    }

    /// A key may be anything, but a name that leads out of its folder is no file of it.
    static void add(ListedName& listed, FolderListing& listing) {
        const bool is_folder = listed.name.ends_with('/');
        const std::string name = listed.name.substr(0, listed.name.size() - (is_folder ? 1 : 0));
        if (name.empty() || name == "." || name == ".." || name.find('/') != std::string::npos) {
            return;
        }
        if (is_folder) {
            listing.entries[name] = {};
        } else {
            listing.entries.try_emplace(name, BucketEntry{std::move(listed.facts)});
        }
    }

    static void require_new_token(const std::string& token, std::set<std::string>& seen,
                                  const ObjectName& folder) {
        if (!seen.insert(token).second) {
            throw Error("the listing of \"{}\" goes round in a circle", folder.path());
        }
    }

    /// A page may be empty although names follow.
    ListingPage first_names(const ObjectName& name, std::string_view suffix) {
        constexpr std::size_t few = 10;
        ListingPage page;
        std::set<std::string> tokens;
        do {
            require_new_token(page.next_token, tokens, name);
            page = fetcher_.client().list(name, suffix, few, page.next_token);
        } while (page.names.empty() && !page.next_token.empty());
        return page;
    }

    /// Whether earlier listings tell what the name stands for, or that it stands for nothing.
    bool recall(const ObjectName& name, std::optional<BucketEntry>& entry) {
        const std::string path = name.path();
        const std::lock_guard lock(mutex_);
        if (listings_.contains(path)) {
            entry.emplace();
            return true;
        }
        const auto parent = listings_.find(parent_path(path));
        if (parent == listings_.end()) {
            return false;
        }
        const FolderListing& listing = parent->second;
        if (const auto found = listing.entries.find(base_name(path));
            found != listing.entries.end()) {
            entry = found->second;
            return true;
        }
        return listing.time + absence_lifetime > std::chrono::steady_clock::now();
    }

    std::unique_ptr<File> open_now(const std::string& path) {
        const ObjectName name = ObjectName::parse(path);
        std::optional<BucketEntry> entry;
        const bool is_known = recall(name, entry);
        if (name.key.empty() || (is_known && !(entry && entry->object))) {
            return nullptr;
        }
        return open_bucket_file(fetcher_, path, entry ? entry->object : std::nullopt);
    }

    std::mutex mutex_;
    /// By path. A folder that is only known to exist has an empty listing from long ago.
    std::map<std::string, FolderListing> listings_;
    std::map<std::string, std::shared_ptr<HintedFile>> hinted_;
    BucketFetcher fetcher_;  // Last, so that its threads stop first.
};

class BucketRouter final : public FileSystem {
public:
    explicit BucketRouter(FileSystem& local) : local_(&local) {}

    std::unique_ptr<File> try_open(const std::string& path, OpenMode mode) override {
        if (mode == OpenMode::read && is_bucket_path(path)) {
            return buckets().try_open(path);
        }
        return writable(path).try_open(path, mode);
    }

    std::optional<FileStatus> status(const std::string& path, Links links) override {
        if (!is_bucket_path(path)) {
            return local_->status(path, links);
        }
        const ObjectName name = ObjectName::parse(path);
        const std::optional<BucketEntry> entry = buckets().find(name);
        if (!entry) {
            return std::nullopt;
        }
        return entry->object ? FileStatus{FileKind::regular, entry->object->size, 0600}
                             : FileStatus{FileKind::directory, 0, 0700};
    }

    std::vector<DirectoryEntry> list(const std::string& directory) override {
        if (!is_bucket_path(directory)) {
            return local_->list(directory);
        }
        return buckets().list(ObjectName::parse(directory));
    }

    std::string read_link(const std::string& path) override {
        if (is_bucket_path(path)) {
            throw IoError("read the link", path, EINVAL);
        }
        return local_->read_link(path);
    }

    std::string real_path(const std::string& path) override {
        return is_bucket_path(path) ? ObjectName::parse(path).path() : local_->real_path(path);
    }

    void will_open(std::span<const std::string> paths) override {
        for (const std::string& path : paths) {
            if (is_bucket_path(path)) {
                buckets().will_open(path);
            }
        }
        local_->will_open(paths);
    }

    bool make_directory(const std::string& path) override {
        return writable(path).make_directory(path);
    }
    void make_link(const std::string& target, const std::string& path) override {
        writable(path).make_link(target, path);
    }
    void copy_ownership(const std::string& model, const std::string& path) override {
        if (!is_bucket_path(model)) {  // An object has no owner here.
            writable(path).copy_ownership(model, path);
        }
    }
    bool remove(const std::string& path) override { return writable(path).remove(path); }
    void rename(const std::string& from, const std::string& to) override {
        writable(is_bucket_path(from) ? from : to).rename(from, to);
    }
    void sync_directory(const std::string& path) override { writable(path).sync_directory(path); }
    void disable_sync() override { local_->disable_sync(); }
    bool syncs() const override { return local_->syncs(); }

private:
    FileSystem& writable(const std::string& path) const {
        if (is_bucket_path(path)) {
            refuse_bucket_write(path);
        }
        return *local_;
    }

    /// A run that names no bucket reads no credentials.
    Buckets& buckets() {
        const std::lock_guard lock(mutex_);
        return buckets_ ? *buckets_ : buckets_.emplace(S3Settings::read(*local_));
    }

    FileSystem* local_;
    std::mutex mutex_;
    std::optional<Buckets> buckets_;
};

}  // namespace

std::unique_ptr<FileSystem> with_buckets(FileSystem& local) {
    return std::make_unique<BucketRouter>(local);
}

}  // namespace walkit
