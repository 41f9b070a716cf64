#include "libwal/recovery/output_folder.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/io/files.h"
#include "heapfile/io/private_files.h"

namespace walkit {
namespace {

constexpr std::string_view draft_name = "walreplay.incomplete";

}  // namespace

OutputFolder::OutputFolder(const DataDirectory& source, std::string path)
    : fs_(&source.fs()), path_(std::move(path)), was_there_(fs_->exists(path_)) {
    if (is_within(fs_->real_path(path_), fs_->real_path(source.root()))) {
        throw UsageError("--output must lie outside the data directory");
    }
    require_unused();
}

void OutputFolder::require_unused() const {
    const auto is_draft = [](const DirectoryEntry& entry) { return entry.name == draft_name; };
    const std::optional<FileStatus> status = fs_->status(path_, Links::follow);
    if (status &&
        (status->kind != FileKind::directory || !std::ranges::all_of(fs_->list(path_), is_draft))) {
        throw Error(R"("{}" exists and is not an empty directory)", path_);
    }
}

std::string OutputFolder::draft() const {
    return join_path(path_, draft_name);
}

std::string OutputFolder::open() {
    make_private_directory(*fs_, path_);
    if (!lock_.emplace(path_).is_held()) {
        throw Error(R"(another walkit run is using "{}")", path_);
    }
    require_unused();  // Another run may have finished here since the first look.
    remove_tree(*fs_, draft());
    make_private_directory(*fs_, draft());
    return draft();
}

void OutputFolder::deliver() {
    for (const DirectoryEntry& entry : fs_->list(draft())) {
        fs_->rename(join_path(draft(), entry.name), join_path(path_, entry.name));
    }
    remove_tree(*fs_, draft());
    fs_->sync_directory(path_);
}

void OutputFolder::abandon() {
    if (lock_ && !lock_->is_held()) {
        return;
    }
    remove_tree(*fs_, draft());
    if (!was_there_ && fs_->list(path_).empty()) {
        fs_->remove(path_);
    }
}

}  // namespace walkit
