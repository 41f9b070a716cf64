// Reads a base backup's files, and verifies each against the manifest.
#include <algorithm>
#include <mutex>

#include "heapfile/base/worker_pool.h"
#include "heapfile/io/files.h"
#include "heapfile/source/backup_tar.h"
#include "heapfile/source/base_backup.h"
#include "heapfile/source/incremental_file.h"

namespace walkit {

class BaseBackup::Reading {
public:
    Reading(const BaseBackup& backup, const BackupPaths* only, BackupSink& sink, std::size_t jobs,
            const Visitor& visit)
        : backup_(backup), only_(only), sink_(sink), jobs_(jobs), visit_(visit) {}

    void run() {
        select();
        std::vector<std::pair<std::string, std::string>> tars;
        for (const auto& tar : backup_.compressed_) {
            if (only_ == nullptr || wanted_by_tar_.contains(tar.first)) {
                tars.emplace_back(tar);
            }
        }
        if (!tars.empty()) {
            WorkerPool(std::min(jobs_, tars.size()))
                .run(tars.size(), [&](std::size_t task, std::size_t /*worker*/) {
                    pass_over(tars[task].second, tars[task].first);
                });
        }
        for (const std::string& name : not_yet_found_) {
            report_lost(name);
        }
        for_each_piece(
            *backup_.fs_, pieces_, jobs_,
            [&](std::size_t index, const PieceOpener& open) { read_piece(index, open); });
    }

private:
    /// Opens its piece only if something is read.
    class LazyPiece final : public InputStream {
    public:
        LazyPiece(const std::string& stored, const PieceOpener& open)
            : stored_(stored), open_(open) {}

        const std::string& path() const override { return stored_; }
        std::size_t read_next(MutableBytes out) override {
            if (!input_) {
                input_ = open_();
            }
            return input_->read_next(out);
        }

    private:
        const std::string& stored_;
        const PieceOpener& open_;
        std::unique_ptr<InputStream> input_;
    };

    void select_entry(const std::string& name, const BackupEntry& entry) {
        if (entry.is_folder) {
            sink_.add_folder(name);
        } else if (entry.in_place) {
            names_.push_back(&name);
            pieces_.push_back(*entry.in_place);
        } else {
            not_yet_found_.insert(name);
        }
    }

    void select() {
        if (only_ == nullptr) {
            for (const auto& [name, entry] : backup_.tree_) {
                select_entry(name, entry);
            }
            return;
        }
        for (const std::string& path : *only_) {
            auto found = backup_.tree_.find(path);
            if (found == backup_.tree_.end()) {
                found = backup_.tree_.find(incremental_path(path));
            }
            if (found != backup_.tree_.end()) {
                select_entry(found->first, found->second);
            }
            if (found == backup_.tree_.end() || !found->second.in_place) {
                ++wanted_by_tar_[tar_folder_of(path)];
            }
        }
    }

    std::string tar_folder_of(const std::string& path) const {
        for (const std::string& folder : backup_.tar_folders_) {
            if (!folder.empty() && is_within(path, folder)) {
                return folder;
            }
        }
        return "";
    }

    void report_lost(const std::string& name) {
        sink_.damaged(combined_path(name),
                      DataError(R"("{}" is missing from the backup "{}", whose manifest lists it)",
                                name, backup_.path_));
    }

    RecordedFile recorded(const std::string& name, std::uint64_t stored_size) const {
        const std::optional<BackupManifest>& manifest = backup_.manifest_;
        return manifest && manifest->files.contains(name) ? manifest->files.at(name)
                                                          : RecordedFile{stored_size};
    }

    bool deliver(const std::string& name, CheckedStream& content) {
        if (!visit_(name, content)) {
            return false;
        }
        content.copy_to({});
        return true;
    }

    void count(const std::string& name, std::uint64_t size, bool had_checksum) {
        if (!is_outside_manifest(name)) {
            sink_.count(size, had_checksum);
        }
    }

    void read_piece(std::size_t index, const PieceOpener& open) {
        const std::string& name = *names_[index];
        const StoredPiece& piece = pieces_[index];
        LazyPiece input(piece.path, open);
        CheckedStream content(
            input, piece.is_whole_file ? piece.path : fmt::format("{}:{}", piece.path, name),
            recorded(name, piece.length));
        try {
            if (deliver(name, content)) {
                count(name, content.size(), content.has_checksum());
            }
        } catch (const DataError& error) {
            sink_.damaged(combined_path(name), error);
        }
    }

    using FoundFiles = std::map<std::string, RecordedFile>;

    /// When pg_basebackup writes to a pipe, the manifest is the last member. By then only the
    /// checksums that were worked out on the way, of the default kind, can be compared.
    void compare_with_last_member(BackupTar& tar, const TarMember& member, FoundFiles& found) {
        const BackupManifest manifest = BackupManifest::parse(
            tar.read_text(member, max_manifest_size), tar.describe(member.name));
        for (const auto& [name, listed] : manifest.files) {
            const auto file = found.find(name);
            if (file == found.end()) {
                if (only_ == nullptr && !tar.files_seen().contains(name)) {
                    report_lost(name);
                }
                continue;
            }
            const RecordedFile comparable{listed.size, listed.digest ? "" : listed.checksum};
            try {
                require_as_recorded(file->second, comparable, tar.describe(name));
                count(name, listed.size, !comparable.checksum.empty());
            } catch (const DataError& error) {
                sink_.damaged(combined_path(name), error);
            }
            found.erase(file);
        }
    }

    void pass_over(const std::string& path, const std::string& folder) {
        BackupTar tar(*backup_.fs_, path, folder,
                      jobs_ > 1 ? TarBytes::Pace::ahead : TarBytes::Pace::on_demand);
        // With no manifest at hand, the checksums come at the very end of the tar file.
        std::size_t left =
            only_ != nullptr && backup_.manifest_ ? wanted_by_tar_.at(folder) : SIZE_MAX;
        FoundFiles unchecked;
        for (std::optional<TarMember> member; left != 0 && (member = tar.next());) {
            const std::string& name = member->name;
            if (member->kind != FileKind::regular) {
                if (only_ == nullptr) {
                    sink_.add_folder(name);
                }
            } else if (name == manifest_file_name) {
                if (!backup_.manifest_ && tar.is_from_server()) {
                    compare_with_last_member(tar, *member, unchecked);
                }
            } else if (only_ == nullptr || only_->contains(combined_path(name))) {
                --left;
                read_member(tar, *member, unchecked);
            }
        }
        for (const auto& [name, file] : unchecked) {
            count(name, file.size, false);
        }
        const std::lock_guard lock(mutex_);
        for (const std::string& name : tar.files_seen()) {
            not_yet_found_.erase(name);
        }
    }

    void read_member(BackupTar& tar, const TarMember& member, FoundFiles& unchecked) {
        CheckedStream content(tar, tar.describe(member.name), recorded(member.name, member.size));
        try {
            if (!deliver(member.name, content)) {
                return;
            }
        } catch (const DataError& error) {
            if (tar.is_broken()) {
                throw;
            }
            sink_.damaged(combined_path(member.name), error);
            return;
        }
        if (content.has_checksum()) {
            count(member.name, content.size(), true);
        } else {
            unchecked[member.name] = {content.size(), manifest_crc_text(content.crc())};
        }
    }

    const BaseBackup& backup_;
    const BackupPaths* only_;
    BackupSink& sink_;
    std::size_t jobs_;
    const Visitor& visit_;

    std::vector<const std::string*> names_;
    std::vector<StoredPiece> pieces_;
    std::map<std::string, std::size_t> wanted_by_tar_;
    std::mutex mutex_;
    BackupPaths not_yet_found_;
};

void BaseBackup::read(const BackupPaths* only, BackupSink& sink, std::size_t jobs,
                      const Visitor& visit) const {
    Reading(*this, only, sink, jobs, visit).run();
}

}  // namespace walkit
