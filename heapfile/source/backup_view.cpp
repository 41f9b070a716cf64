#include "heapfile/source/backup_view.h"

#include <cerrno>

#include "heapfile/io/files.h"

namespace walkit {
namespace {

class BackupView final : public FileSystem {
public:
    BackupView(FileSystem& fs, const Backup& backup, std::string root, std::size_t jobs,
               BackupCacheLimits limits)
        : fs_(&fs),
          root_(std::move(root)),
          is_in_place_(fs.exists(join_path(root_, "global"))),
          cache_(fs, backup, jobs, limits) {}

    std::unique_ptr<File> try_open(const std::string& path, OpenMode mode) override {
        const std::optional<std::string> name = inner(path);
        if (!name || mode != OpenMode::read) {
            return outside(path).try_open(path, mode);
        }
        const BackupEntry* const entry = find(*name);
        if (entry != nullptr && entry->is_folder) {
            throw IoError("read", path, EISDIR);
        }
        return entry != nullptr ? cache_.open(*name, path) : nullptr;
    }

    std::optional<FileStatus> status(const std::string& path, Links links) override {
        const std::optional<std::string> name = inner(path);
        if (!name) {
            return fs_->status(path, links);
        }
        const BackupEntry* const entry = find(*name);
        if (entry == nullptr) {
            return std::nullopt;
        }
        if (entry->is_folder) {
            return FileStatus{FileKind::directory, 0, 0700};
        }
        return FileStatus{FileKind::regular,
                          entry->size_is_estimate ? cache_.open(*name, path)->size() : entry->size,
                          0600};
    }

    std::vector<DirectoryEntry> list(const std::string& directory) override {
        const std::optional<std::string> name = inner(directory);
        if (!name) {
            return fs_->list(directory);
        }
        const std::string prefix = join_path(*name, "");
        const BackupTree& tree = cache_.tree();
        std::vector<DirectoryEntry> entries;
        for (auto entry = tree.lower_bound(prefix);
             entry != tree.end() && entry->first.starts_with(prefix);) {
            const std::size_t slash = entry->first.find('/', prefix.size());
            if (slash != std::string::npos) {
                // The character after the slash sorts after all that is in this subfolder.
                entry = tree.lower_bound(entry->first.substr(0, slash) + char{'/' + 1});
                continue;
            }
            if (!is_hidden(entry->first)) {
                entries.push_back({entry->first.substr(prefix.size()), entry->second.is_folder
                                                                           ? FileKind::directory
                                                                           : FileKind::regular});
            }
            ++entry;
        }
        return entries;
    }

    std::string read_link(const std::string& path) override {
        if (inner(path)) {
            throw IoError("read the link", path, EINVAL);
        }
        return fs_->read_link(path);
    }

    std::string real_path(const std::string& path) override {
        const std::optional<std::string> name = inner(path);
        if (!name) {
            return fs_->real_path(path);
        }
        return name->empty() ? root_ : join_path(root_, *name);
    }

    void will_open(std::span<const std::string> paths) override {
        std::vector<std::string> own;
        std::vector<std::string> others;
        for (const std::string& path : paths) {
            const std::optional<std::string> name = inner(path);
            (name ? own : others).push_back(name.value_or(path));
        }
        cache_.expect(own);
        fs_->will_open(others);
    }

    bool make_directory(const std::string& path) override {
        return outside(path).make_directory(path);
    }
    void make_link(const std::string& target, const std::string& path) override {
        outside(path).make_link(target, path);
    }
    void copy_ownership(const std::string& model, const std::string& path) override {
        if (!inner(model)) {
            outside(path).copy_ownership(model, path);
        }
    }
    bool remove(const std::string& path) override { return outside(path).remove(path); }
    void rename(const std::string& from, const std::string& to) override {
        outside(inner(from) ? from : to).rename(from, to);
    }
    void sync_directory(const std::string& path) override { outside(path).sync_directory(path); }
    void disable_sync() override { fs_->disable_sync(); }
    bool syncs() const override { return fs_->syncs(); }

private:
    /// A lock file that was copied says nothing about who is using the backup.
    static bool is_hidden(std::string_view name) {
        return name == "tablespace_map" || name == "postmaster.pid";
    }

    std::optional<std::string> inner(std::string_view path) const {
        if (!is_within(path, root_) || path.find("/..", root_.size()) != std::string_view::npos ||
            (is_in_place_ && path.ends_with(".conf"))) {
            return std::nullopt;
        }
        return confined_path(fmt::format(".{}", path.substr(root_.size())));
    }

    FileSystem& outside(const std::string& path) const {
        if (inner(path)) {
            throw Error("\"{}\" is in a backup, which walkit only reads", path);
        }
        return *fs_;
    }

    const BackupEntry* find(const std::string& name) {
        static const BackupEntry top{.is_folder = true};
        if (name.empty()) {
            return &top;
        }
        const BackupTree& tree = cache_.tree();
        const auto found = tree.find(name);
        return found == tree.end() || is_hidden(name) ? nullptr : &found->second;
    }

    FileSystem* fs_;
    std::string root_;
    bool is_in_place_;
    BackupCache cache_;
};

}  // namespace

std::unique_ptr<FileSystem> view_backup(FileSystem& fs, const Backup& backup, std::string root,
                                        std::size_t jobs, BackupCacheLimits limits) {
    return std::make_unique<BackupView>(fs, backup, std::move(root), jobs, limits);
}

}  // namespace walkit
