// An overlay of a data directory, which knows for which relations redo has brought it forward.
#pragma once

#include <atomic>
#include <set>

#include "heapfile/cluster/backup_label.h"
#include "heapfile/io/overlay.h"

namespace walkit {

/// A relation's files in whichever tablespace, so that they keep it when their database moves.
struct FileKey {
    Oid database{};
    Oid number{};

    static FileKey of(const Locator& locator) { return {locator.database, locator.relation}; }
    friend auto operator<=>(const FileKey&, const FileKey&) = default;
};

struct ChosenFiles {
    bool all = false;
    std::set<FileKey> keys;

    bool has(FileKey key) const { return all || keys.contains(key); }
};

/// Whether a tablespace that is linked from outside the data directory needs -T. In a copy of a
/// cluster, such a link still leads to the original's files, which are of another time.
enum class OutsideLinks : std::uint8_t { follow, need_mapping };

class ClusterOverlay final : public Overlay {
public:
    ClusterOverlay(const DataDirectory& stored, ChosenFiles chosen, OutsideLinks links,
                   std::uint64_t memory);

    const ChosenFiles& chosen() const { return chosen_; }
    /// The files of the chosen relations that exist. Throws if their tablespace is out of reach.
    std::vector<std::string> chosen_files(bool main_forks_only);

    /// While redo runs, the others are left out of listings, so that no database copy copies them.
    void set_replaying(bool replaying) { is_replaying_ = replaying; }
    /// Any thread may call this while redo runs.
    void note_skipped(FileKey key) {
        std::atomic<bool>& mark = skipped_[hash_of(key)];
        if (!mark.load(std::memory_order_relaxed)) {
            mark.store(true, std::memory_order_relaxed);
        }
    }
    void note_copy(Oid from_database, Oid to_database) {
        copies_.emplace(to_database, from_database);
    }
    /// Says that a relation that was not chosen is as the source has it, unless noted otherwise.
    void trust_the_rest() { trusts_the_rest_ = true; }
    bool was_copied(Oid database) const { return copies_.contains(database); }

    /// Notes that a relation is needed, as opening one of its files does.
    void need(FileKey key);
    /// Those that were needed and are not up to date.
    std::set<FileKey> take_misses();
    /// Makes it an error to need such a relation.
    void set_refuses_misses(bool refuses) { refuses_misses_ = refuses; }

    std::unique_ptr<File> try_open(const std::string& path, OpenMode mode) override;
    std::vector<DirectoryEntry> list(const std::string& directory) override;
    void will_open(std::span<const std::string> paths) override;

private:
    static constexpr std::size_t mark_count = 1 << 18;
    static std::size_t hash_of(FileKey key) {
        return LocatorHash()({{}, key.database, key.number}) % mark_count;
    }
    void mount_tablespaces(const DataDirectory& stored, OutsideLinks links);
    std::optional<Locator> locator_of(std::string_view path) const;
    void need_file(const std::string& path);

    std::string folder_;  ///< The root, with a slash.
    ChosenFiles chosen_;
    std::map<Oid, std::string> unreachable_tablespaces_;
    /// By hash, so a relation may pass for changed when it is not.
    std::vector<std::atomic<bool>> skipped_;
    std::multimap<Oid, Oid> copies_;
    bool is_replaying_ = false;
    bool trusts_the_rest_ = false;
    bool refuses_misses_ = false;
    std::mutex misses_mutex_;
    std::set<FileKey> misses_;
};

}  // namespace walkit
