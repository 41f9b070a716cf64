#include "libwal/archive/archive.h"

#include <algorithm>

#include "heapfile/io/bucket/bucket_file_system.h"
#include "libwal/archive/archive_files.h"
#include "libwal/archive/segment_cache.h"
#include "libwal/archive/unpack.h"
#include "libwal/log/timeline.h"

namespace walkit {
namespace {

using Stores = std::vector<std::unique_ptr<FileStore>>;

class Archive final : public SegmentSource {
public:
    Archive(std::string path, Stores stores, FilesByName files, ChosenLog chosen, std::size_t jobs)
        : path_(std::move(path)),
          stores_(std::move(stores)),
          files_(std::move(files)),
          chosen_(std::move(chosen)),
          format_(chosen_.era.format),
          cache_([this](SegmentId id, Need /*need*/) { return load(id); }, format_.segment_size,
                 jobs) {}

    const std::string& name() const override { return path_; }
    const LogFormat& format() const override { return format_; }
    const std::vector<LogEra>& eras() const { return chosen_.all_eras; }
    SegmentPointer open(SegmentId id) override { return cache_.open(id); }
    void expect(std::span<const SegmentId> upcoming) override { cache_.expect(upcoming); }

    std::optional<std::vector<SegmentId>> list() override {
        std::vector<SegmentId> ids;
        for (const auto& [name, copies] : files_) {
            if (const std::optional<SegmentId> id = format_.parse_segment_name(name);
                id && is_of_era(format_.segment_start(id->number))) {
                ids.push_back(*id);
            }
        }
        return ids;
    }

    std::optional<std::string> history(TimelineId timeline) override {
        std::optional<std::string> text;
        for (const auto& [store, file] : copies_of(history_file_name(timeline))) {
            if (const SegmentPointer stored = store->open(*file)) {
                std::string copy = unpack_history(stored, file->name);
                if (text && *text != copy) {
                    throw DataError("\"{}\" conflicts with another copy of it", file->path);
                }
                text = std::move(copy);
            }
        }
        // Each era numbers its timelines from 1.
        if (text && !eras().empty() &&
            !is_of_era(TimelineHistory::parse(timeline, *text).spans().back().begin)) {
            text.reset();
        }
        return text;
    }

private:
    bool is_of_era(Lsn lsn) const {
        return (lsn >= chosen_.era.start || chosen_.era.start == eras().front().start) &&
               lsn < chosen_.era.end;
    }

    std::span<const StoredCopy> copies_of(const std::string& name) const {
        const auto found = files_.find(name);
        return found != files_.end() ? found->second : std::span<const StoredCopy>();
    }

    SegmentPointer load(SegmentId id) {
        if (!is_of_era(format_.segment_start(id.number))) {
            return nullptr;
        }
        SegmentPointer best;
        const FileStore* best_store = nullptr;
        for (const auto& [store, file] : copies_of(format_.segment_name(id))) {
            const SegmentPointer stored = store->open_whole(*file);
            if (!stored) {
                continue;
            }
            SegmentPointer copy =
                unpack_segment(stored, file->name, format_.segment_size, *memory_);
            const CopyComparison comparison =
                best ? compare_copies(*best, *copy, format_.segment_size, store != best_store)
                     : CopyComparison{};
            if (comparison.first_difference) {
                throw ConflictError(R"(conflicting copies "{}" and "{}" differ at byte {})",
                                    best->path(), copy->path(), *comparison.first_difference);
            }
            if (!best || comparison.second_goes_further) {
                best = std::move(copy);
                best_store = store;
            }
        }
        return best;
    }

    std::string path_;
    Stores stores_;
    FilesByName files_;
    ChosenLog chosen_;
    LogFormat format_;
    std::shared_ptr<SegmentMemory> memory_ = std::make_shared<SegmentMemory>();
    SegmentCache cache_;  // Last, so that its threads stop first.
};

}  // namespace

std::unique_ptr<SegmentSource> open_archives(FileSystem& fs, const WalLocation& location,
                                             std::size_t jobs, const WantedWal& wanted) {
    Stores stores;
    FilesByName files;
    std::string name;  // Messages put quotes around it.
    for (const std::string& path : location.paths) {
        name += name.empty() ? path : "\" and \"" + path;
        add_usable_files(*stores.emplace_back(open_file_store(fs, path)), files);
        if (stores.back()->files().empty() && location.paths.size() > 1 && location.warn) {
            location.warn(fmt::format("\"{}\" holds no WAL", path));
        }
    }
    ChosenLog chosen = choose_log(files, wanted, name);
    constexpr std::size_t least_fetches = 8;  // They mostly wait for a network.
    const bool is_remote = std::ranges::any_of(location.paths, is_bucket_path);
    return std::make_unique<Archive>(name, std::move(stores), std::move(files), std::move(chosen),
                                     is_remote ? std::max(jobs, least_fetches) : jobs);
}

std::vector<LogEra> eras_of(const SegmentSource& source) {
    const auto* const archive = dynamic_cast<const Archive*>(&source);
    return archive != nullptr ? archive->eras() : std::vector<LogEra>();
}

}  // namespace walkit
