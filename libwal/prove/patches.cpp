#include "libwal/prove/patches.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/io/files.h"
#include "heapfile/page/page.h"

namespace walkit {
namespace {

/// The server and its tools pass over files with this prefix, should a crash leave one.
constexpr std::string_view patched_copy_name = "pgsql_tmp.pagediff";
constexpr std::string_view saved_folder = "pagediff_saved";

}  // namespace

Patches::Patches(FileSystem& fs, std::string root, std::uint64_t memory)
    : fs_(fs), root_(std::move(root)), overlay_(fs, root_, memory) {
    // This run's own lock would pass for a sign of another.
    overlay_.remove(join_path(root_, "postmaster.pid"));
}

std::unique_ptr<File> Patches::open_patched(const Target& target) {
    const std::string path = join_path(root_, target.path);
    if (files_.try_emplace(target.path, PatchedFile{target}).second) {
        make_directories(overlay_, parent_path(path));
    }
    return overlay_.open(path, OpenMode::create);
}

void Patches::create(const Target& target) {
    open_patched(target);
}

void Patches::put(const Target& target, std::uint32_t block, Bytes content,
                  std::string_view cause) {
    open_patched(target)->write(std::uint64_t{block} * page_size, content);
    files_.at(target.path).causes[block] = cause;
}

std::vector<Patches::Run> Patches::runs() const {
    std::vector<Run> all;
    for (const auto& [path, file] : files_) {
        if (file.causes.empty()) {
            all.push_back({path, file.target.name, file.target.first_block, 0, "lost"});
        }
        for (const auto& [block, cause] : file.causes) {
            const std::uint32_t number = file.target.first_block + block;
            if (all.empty() || all.back().path != path || all.back().cause != cause ||
                all.back().first + all.back().count != number) {
                all.push_back({path, file.target.name, number, 0, cause});
            }
            ++all.back().count;
        }
    }
    return all;
}

std::optional<std::string> Patches::save_old_bytes() const {
    std::string folder;
    for (int number = 1; folder.empty() || fs_.exists(folder); ++number) {
        folder = join_path(join_path(root_, saved_folder), std::to_string(number));
    }
    PageBuffer buffer;
    for (const Run& run : runs()) {
        const std::unique_ptr<File> old = fs_.try_open(join_path(root_, run.path), OpenMode::read);
        const std::uint64_t start =
            std::uint64_t{run.first - files_.at(run.path).target.first_block} * page_size;
        if (!old || run.count == 0 || start >= old->size()) {
            continue;
        }
        const std::string path =
            fmt::format("{}.at-{}", join_path(folder, run.path), start / page_size);
        make_directories(fs_, parent_path(path));
        const std::unique_ptr<File> saved = fs_.open(path, OpenMode::create_new);
        for (std::uint64_t at = 0; at < std::uint64_t{run.count} * page_size; at += page_size) {
            const MutableBytes bytes = buffer.page().bytes();
            saved->write(at, bytes.first(old->read(start + at, bytes)));
        }
        saved->sync();
        fs_.sync_directory(parent_path(path));
    }
    return fs_.exists(folder) ? std::optional(folder) : std::nullopt;
}

void Patches::write() {
    std::vector<const Target*> targets;
    targets.reserve(files_.size());
    for (const auto& [path, file] : files_) {
        targets.push_back(&file.target);
    }
    // A fork's last file goes first: a gap shows that it is not whole yet, and an early end may
    // not.
    std::ranges::stable_sort(targets, std::greater(), &Target::first_block);
    for (const Target* target : targets) {
        const std::string path = join_path(root_, target->path);
        const std::string folder = parent_path(path);
        const std::string copy = join_path(folder, patched_copy_name);
        make_directories(fs_, folder);
        try {
            const std::unique_ptr<File> file = fs_.open(copy, OpenMode::overwrite);
            copy_contents(*overlay_.open(path, OpenMode::read), *file);
            if (fs_.exists(path)) {
                fs_.copy_ownership(path, copy);
            }
            file->sync();
            fs_.rename(copy, path);
        } catch (const IoError&) {
            fs_.remove(copy);
            throw;
        }
        fs_.sync_directory(folder);
    }
}

}  // namespace walkit
