#include "heapfile/source/backup_cache.h"

#include <algorithm>
#include <cerrno>

#include "heapfile/base/resource_limits.h"
#include "heapfile/io/bucket/bucket_file_system.h"
#include "heapfile/io/disk_space.h"
#include "heapfile/io/files.h"
#include "heapfile/io/private_files.h"

namespace walkit {
namespace {

/// What is fetched at once from a backup that can seek.
constexpr std::uint64_t seekable_fetch_size = 64 << 20;
constexpr std::size_t seekable_fetch_count = 512;
/// The first pass keeps relations up to this size on the chance that they spare the second.
constexpr std::uint64_t small_relation_size = 8 << 20;
constexpr std::uint64_t small_relations_kept = 96 << 20;
/// Past that, only what is as small as a catalog that has been rewritten.
constexpr std::uint64_t tiny_relation_size = 128 << 10;
constexpr std::uint32_t first_user_oid = 16384;

std::uint64_t default_cache_capacity(std::uint64_t memory) {
    return memory + disk_space(temporary_folder()).free / 2;
}

bool is_read_in_place(const BackupEntry& entry) {
    return entry.in_place && !is_bucket_path(entry.in_place->path);
}

/// An index or a TOAST table is read at random, so all of its files must stay. Meanwhile each job
/// reads a file of the table, and fetches the next.
std::uint64_t room_for_one_relation(const BackupTree& tree, std::size_t jobs) {
    std::map<std::string_view, std::uint64_t> forks;
    std::uint64_t largest_fork = 0;
    std::uint64_t largest_file = 0;
    for (const auto& [path, entry] : tree) {
        if (parse_relation_file_name(base_name(path))) {
            const std::size_t dot = path.find('.', path.rfind('/'));
            std::uint64_t& size = forks[std::string_view(path).substr(0, dot)];
            size += entry.size;
            largest_fork = std::max(largest_fork, size);
            largest_file = std::max(largest_file, entry.size);
        }
    }
    return largest_fork + 2 * std::min<std::uint64_t>(jobs * largest_file, largest_fork);
}

}  // namespace

/// One thread at a time writes it, and then any number read it.
class BackupCache::Copy {
public:
    Copy(std::shared_ptr<SpillSpace> space, std::uint64_t length)
        : space_(std::move(space)), size_(length) {}
    Copy(const Copy&) = delete;
    Copy& operator=(const Copy&) = delete;
    ~Copy() {
        for (const std::optional<SpillSpace::Slot>& slot : slots_) {
            if (slot) {
                space_->give_back(*slot);
            }
        }
    }

    std::uint64_t size() const { return size_; }

    void write(std::uint64_t offset, Bytes bytes) {
        static constexpr std::array<Byte, slot_size> zeros{};
        slots_.resize(
            std::max(slots_.size(), align_up(offset + bytes.size(), slot_size) / slot_size));
        while (!bytes.empty()) {
            const Bytes part = bytes.first(std::min(bytes.size(), slot_size - offset % slot_size));
            std::optional<SpillSpace::Slot>& slot = slots_[offset / slot_size];
            if (!slot) {
                slot = space_->take();
                if (part.size() != slot_size) {
                    space_->write(*slot, 0, zeros);
                }
            }
            space_->write(*slot, offset % slot_size, part);
            offset += part.size();
            bytes = bytes.subspan(part.size());
        }
    }

    void read(std::uint64_t offset, MutableBytes out) const {
        while (!out.empty()) {
            const MutableBytes part =
                out.first(std::min(out.size(), slot_size - offset % slot_size));
            const std::size_t index = offset / slot_size;
            if (index < slots_.size() && slots_[index]) {
                space_->read(*slots_[index], offset % slot_size, part);
            } else {
                std::fill(part.begin(), part.end(), 0);
            }
            offset += part.size();
            out = out.subspan(part.size());
        }
    }

private:
    static constexpr std::size_t slot_size = SpillSpace::slot_size;

    std::shared_ptr<SpillSpace> space_;
    std::uint64_t size_;
    std::vector<std::optional<SpillSpace::Slot>> slots_;
};

/// An open file: a copy, or a part of a stored file.
class BackupCache::Reader final : public File {
public:
    Reader(std::string name, std::shared_ptr<const Copy> copy)
        : path_(std::move(name)), size_(copy->size()), copy_(std::move(copy)) {}
    Reader(std::string name, std::shared_ptr<const File> stored, const StoredPiece& piece)
        : path_(std::move(name)),
          size_(piece.length),
          stored_(std::move(stored)),
          start_(piece.offset) {}

    const std::string& path() const override { return path_; }
    std::uint64_t size() const override { return size_; }

    std::size_t read_pieces(std::uint64_t offset,
                            std::span<const MutableBytes> pieces) const override {
        std::vector<MutableBytes> inside;
        std::uint64_t end = offset;
        for (const MutableBytes piece : pieces) {
            if (end < size_) {
                inside.push_back(piece.first(std::min(piece.size(), size_ - end)));
                if (copy_) {
                    copy_->read(end, inside.back());
                }
                end += inside.back().size();
            }
        }
        if (stored_ && stored_->read_pieces(start_ + offset, inside) != end - offset) {
            throw DataError("\"{}\" is shorter than its backup recorded", stored_->path());
        }
        return end - offset;
    }

    std::size_t read_next(MutableBytes out) override {
        const std::size_t count = read(position_, out);
        position_ += count;
        return count;
    }

    void will_read(std::uint64_t offset, std::uint64_t length) const override {
        if (stored_ && offset < size_) {
            stored_->will_read(start_ + offset, std::min(length, size_ - offset));
        }
    }

    void write_pieces(std::uint64_t /*offset*/, std::span<const Bytes> /*pieces*/) override {
        throw IoError("write", path_, EROFS);
    }
    void resize(std::uint64_t /*size*/) override { throw IoError("resize", path_, EROFS); }
    void sync() override {}
    void will_sync(std::uint64_t /*offset*/, std::uint64_t /*length*/) override {}

private:
    std::string path_;
    std::uint64_t size_;
    std::shared_ptr<const Copy> copy_;
    std::shared_ptr<const File> stored_;
    std::uint64_t start_ = 0;
    std::uint64_t position_ = 0;
};

/// Collects what one call of `extract` delivers. None of it counts until that call has returned.
class BackupCache::Fetch final : public BackupSink {
public:
    enum class Use : std::uint8_t { skip, check, copy };
    /// It is called by one thread at a time.
    using Chooser = std::function<Use(const std::string& path, std::uint64_t size)>;

    Fetch(std::shared_ptr<SpillSpace> space, Chooser choose)
        : space_(std::move(space)), choose_(std::move(choose)) {}

    void add_folder(const std::string& path) override {
        const std::lock_guard lock(mutex_);
        add_to_tree(seen, path, {.is_folder = true});
    }

    FileWriter create(const std::string& path, std::uint64_t size) override {
        const std::lock_guard lock(mutex_);
        add_to_tree(seen, path, {.size = size});
        const Use use = choose_(path, size);
        if (use == Use::skip) {
            return {};
        }
        return writer_of(copies[path] =
                             use == Use::copy ? std::make_shared<Copy>(space_, size) : nullptr);
    }

    FileWriter reopen(const std::string& path) override {
        const std::lock_guard lock(mutex_);
        return writer_of(copies.at(path));
    }

    void damaged(const std::string& path, const DataError& error) override {
        const std::lock_guard lock(mutex_);
        if (!seen.contains(path)) {
            add_to_tree(seen, path, {.size_is_estimate = true});
        }
        damage.emplace(path, error);
    }

    BackupTree seen;
    /// Null for a file that was only checked.
    std::map<std::string, std::shared_ptr<Copy>> copies;
    std::map<std::string, DataError> damage;

private:
    static FileWriter writer_of(const std::shared_ptr<Copy>& copy) {
        return [copy](std::uint64_t offset, Bytes bytes) {
            if (copy) {
                copy->write(offset, bytes);
            }
        };
    }

    std::shared_ptr<SpillSpace> space_;
    Chooser choose_;
    std::mutex mutex_;
};

BackupCache::BackupCache(FileSystem& fs, const Backup& backup, std::size_t jobs,
                         BackupCacheLimits limits)
    : fs_(&fs),
      backup_(&backup),
      jobs_(jobs),
      space_(std::make_shared<SpillSpace>(affordable_memory(limits.memory))),
      limits_(limits),
      capacity_(limits.total ? *limits.total : default_cache_capacity(limits.memory)) {}

const BackupTree& BackupCache::tree() {
    const std::lock_guard lock(mutex_);
    if (!has_tree_) {
        read_tree();
        has_tree_ = true;
        for (const std::string& hint : early_hints_) {
            add_expected(hint);
        }
    }
    return tree_;
}

bool BackupCache::is_hinted(std::string_view path) const {
    return std::ranges::any_of(early_hints_, [&](const std::string& hint) {
        return hint.empty() || is_within(path, hint) || path.starts_with(hint + '.');
    });
}

void BackupCache::read_tree() {
    const BackupTree known = backup_->tree();
    if (!backup_->is_sequential()) {
        tree_ = known;
        if (limits_.keeps_one_relation) {
            capacity_ = std::min(capacity_, limits_.memory + room_for_one_relation(tree_, jobs_));
        }
        return;
    }
    // pg_control comes last, so this pass cannot be spared. Every job needs the catalogs.
    std::uint64_t kept = 0;
    std::uint64_t small_kept = 0;
    Fetch first(space_, [&](const std::string& path, std::uint64_t size) {
        const std::optional<RelationFileName> relation = parse_relation_file_name(base_name(path));
        const bool is_needed = !relation || raw(relation->relation) < first_user_oid ||
                               path.starts_with("pg_") != path.starts_with("pg_tblspc/");
        const bool is_small =
            size <= (small_kept < small_relations_kept ? small_relation_size : tiny_relation_size);
        const bool is_likely = is_needed || is_hinted(path);
        const auto entry = known.find(path);
        const bool is_at_hand = entry != known.end() && is_read_in_place(entry->second);
        // Some room is left for the small files that come last.
        const std::uint64_t room = is_needed && size <= tiny_relation_size ? capacity_
                                   : is_likely                             ? capacity_ / 4 * 3
                                                                           : capacity_ / 4;
        if (is_at_hand || (!is_likely && !is_small) || kept + size > room) {
            return Fetch::Use::skip;
        }
        kept += size;
        small_kept += is_likely ? 0 : size;
        return Fetch::Use::copy;
    });
    backup_->extract(nullptr, first, jobs_);
    tree_ = std::move(first.seen);
    for (const auto& [path, entry] : known) {
        if (entry.in_place) {
            tree_[path] = entry;
        }
    }
    keep(first);
}

void BackupCache::add_expected(const std::string& hint) {
    for (auto entry = tree_.lower_bound(hint);
         entry != tree_.end() && entry->first.starts_with(hint); ++entry) {
        const std::string_view rest = std::string_view(entry->first).substr(hint.size());
        const auto slot = slots_.find(entry->first);
        if ((hint.empty() || rest.empty() || rest[0] == '/' || rest[0] == '.') &&
            !entry->second.is_folder && (slot == slots_.end() || !slot->second.is_settled())) {
            expected_.insert(entry->first);
        }
    }
}

void BackupCache::expect(std::span<const std::string> paths) {
    const std::lock_guard lock(mutex_);
    for (const std::string& path : paths) {
        if (has_tree_) {
            add_expected(path);
        } else {
            early_hints_.insert(path);
        }
    }
}

/// The file, and as many of the expected ones after it as are worth fetching at once.
BackupPaths BackupCache::plan_fetch(const std::string& path) {
    const bool is_sequential = backup_->is_sequential();
    // A reader that gives no hints must not cost a pass for each file.
    constexpr std::size_t surprises_allowed = 2;
    if (is_sequential && !expected_.contains(path) && !is_read_in_place(tree_.at(path)) &&
        (path.starts_with("pg_wal/") || ++surprises_ > surprises_allowed)) {
        add_expected(path.starts_with("pg_wal/") ? "pg_wal" : "");
    }
    const std::uint64_t most = is_sequential ? capacity_ : std::min(capacity_, seekable_fetch_size);
    BackupPaths paths{path};
    std::uint64_t size = tree_.at(path).size;
    expected_.erase(path);
    for (auto next = expected_.upper_bound(path);
         !expected_.empty() && (is_sequential || paths.size() < seekable_fetch_count);) {
        next = next == expected_.end() ? expected_.begin() : next;
        const Slot& slot = slots_[*next];
        if (!slot.is_settled() && !slot.is_being_fetched) {
            size += tree_.at(*next).size;
            // Even large files are fetched side by side, one for each core.
            if (size > (is_sequential || paths.size() >= jobs_ ? most : capacity_ / 2)) {
                break;
            }
            paths.insert(*next);
        }
        next = expected_.erase(next);
    }
    return paths;
}

void BackupCache::make_room(std::uint64_t size) {
    if (held_ + size <= capacity_) {
        return;
    }
    // Small files free little, and each may cost a pass to get back.
    std::vector<Slot*> held;
    for (auto& [path, slot] : slots_) {
        if (slot.copy && slot.copy->size() > tiny_relation_size) {
            held.push_back(&slot);
        }
    }
    std::sort(held.begin(), held.end(),
              [](const Slot* left, const Slot* right) { return left->last_use < right->last_use; });
    for (Slot* const slot : held) {
        if (held_ + size > capacity_) {
            held_ -= slot->copy->size();
            slot->copy.reset();
        }
    }
}

void BackupCache::keep(Fetch& fetched) {
    for (auto& [path, copy] : fetched.copies) {
        if (!fetched.damage.contains(path)) {
            Slot& slot = slots_[path];
            held_ += copy ? copy->size() : 0;
            slot.is_checked = copy == nullptr;
            slot.copy = std::move(copy);
            slot.last_use = ++clock_;
        }
    }
    for (const auto& [path, error] : fetched.damage) {
        slots_[path].damage = error;
    }
}

void BackupCache::fetch(const BackupPaths& paths, std::unique_lock<std::mutex>& lock) {
    std::uint64_t size = 0;
    for (const std::string& path : paths) {
        slots_[path].is_being_fetched = true;
        size += is_read_in_place(tree_.at(path)) ? 0 : tree_.at(path).size;
    }
    make_room(size);
    ++fetches_under_way_;
    lock.unlock();
    Fetch result(space_, [&](const std::string& path, std::uint64_t /*size*/) {
        return is_read_in_place(tree_.at(path)) ? Fetch::Use::check : Fetch::Use::copy;
    });
    std::exception_ptr failure;
    try {
        backup_->extract(&paths, result, jobs_);
    } catch (...) {
        failure = std::current_exception();
    }
    lock.lock();
    --fetches_under_way_;
    for (const std::string& path : paths) {
        slots_[path].is_being_fetched = false;
    }
    fetched_.notify_all();
    if (failure) {
        std::rethrow_exception(failure);
    }
    keep(result);
}

std::unique_ptr<File> BackupCache::open(const std::string& path, std::string shown_path) {
    const BackupEntry& entry = tree().at(path);
    std::unique_lock lock(mutex_);
    Slot& slot = slots_[path];
    slot.is_checked = slot.is_checked || (is_read_in_place(entry) && !entry.has_checksum);
    fetched_.wait(lock, [&] {
        return slot.is_settled() ||
               (!slot.is_being_fetched && (fetches_under_way_ == 0 || !backup_->is_sequential()));
    });
    if (!slot.is_settled()) {
        fetch(plan_fetch(path), lock);
    }
    slot.last_use = ++clock_;
    if (slot.damage) {
        throw DataError(*slot.damage);
    }
    if (slot.copy) {
        return std::make_unique<Reader>(std::move(shown_path), slot.copy);
    }
    if (!slot.is_checked) {
        throw Error("\"{}\" has gone from the backup while it was being read", shown_path);
    }
    lock.unlock();
    return std::make_unique<Reader>(std::move(shown_path),
                                    open_stored_file(*fs_, entry.in_place->path), *entry.in_place);
}

}  // namespace walkit
