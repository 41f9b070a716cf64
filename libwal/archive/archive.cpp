#include "libwal/archive/archive.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "libwal/archive/file_store.h"
#include "libwal/archive/segment_cache.h"
#include "libwal/archive/unpack.h"
#include "libwal/log/timeline.h"

namespace walkit {
namespace {

struct StoredCopy {
    FileStore* store;
    const ArchivedFile* file;

    SegmentPointer open() const { return store->open(*file); }
};

using Copies = std::vector<StoredCopy>;
using FilesByName = std::map<std::string, Copies, std::less<>>;
using Stores = std::vector<std::unique_ptr<FileStore>>;

/// A complete file hides partial ones. Unknown suffixes count only in an archive that uses no
/// others: elsewhere they mark files that someone has set aside.
FilesByName choose_files(FileStore& store) {
    const std::span<const ArchivedFile> files = store.files();
    const bool all_unusual = std::all_of(files.begin(), files.end(), [](const ArchivedFile& file) {
        return file.name.is_unusual || file.name.is_history;
    });
    FilesByName chosen;
    for (const ArchivedFile& file : files) {
        if (file.name.is_unusual && !all_unusual) {
            continue;
        }
        Copies& copies = chosen[file.name.plain];
        if (!copies.empty() && copies.front().file->name.is_partial && !file.name.is_partial) {
            copies.clear();
        }
        if (copies.empty() || copies.front().file->name.is_partial == file.name.is_partial) {
            copies.push_back({&store, &file});
        }
    }
    return chosen;
}

/// The segments whose headers are asked first come first: the oldest, the newest and the middle.
Copies sampling_order(const FilesByName& files, std::string_view reference, bool sequential) {
    Copies segments;
    for (const auto& [name, copies] : files) {
        if (!copies.front().file->name.is_history && (reference.empty() || name == reference)) {
            segments.insert(segments.end(), copies.begin(), copies.end());
        }
    }
    if (!sequential && segments.size() > 3) {
        std::swap(segments[1], segments[segments.size() / 2]);
        std::swap(segments[2], segments.back());
    }
    return segments;
}

LogFormat find_format(const Copies& segments, const std::string& path) {
    constexpr std::size_t enough_samples = 5;
    std::vector<LogFormat> samples;
    std::exception_ptr first_damage;
    for (const StoredCopy& copy : segments) {
        try {
            const SegmentPointer stored = copy.open();
            const auto format = stored ? unpack_format(stored, copy.file->name) : std::nullopt;
            if (!format) {
                continue;
            }
            if (std::find(samples.begin(), samples.end(), *format) != samples.end()) {
                return *format;
            }
            samples.push_back(*format);
        } catch (const DataError&) {
            first_damage = first_damage ? first_damage : std::current_exception();
        }
        if (samples.size() == enough_samples) {
            break;
        }
    }
    if (!samples.empty()) {
        return samples.front();
    }
    if (first_damage) {
        std::rethrow_exception(first_damage);
    }
    throw Error("the segments in \"{}\" are empty", path);
}

class Archive final : public SegmentSource {
public:
    Archive(std::string path, Stores stores, FilesByName files, LogFormat format, std::size_t jobs)
        : path_(std::move(path)),
          stores_(std::move(stores)),
          files_(std::move(files)),
          format_(format),
          cache_([this](SegmentId id, Need /*need*/) { return load(id); }, format.segment_size,
                 jobs) {}

    const std::string& name() const override { return path_; }
    const LogFormat& format() const override { return format_; }
    SegmentPointer open(SegmentId id) override { return cache_.open(id); }
    void expect(std::span<const SegmentId> upcoming) override { cache_.expect(upcoming); }

    std::optional<std::vector<SegmentId>> list() override {
        std::vector<SegmentId> ids;
        for (const auto& [name, copies] : files_) {
            if (const std::optional<SegmentId> id = format_.parse_segment_name(name)) {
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
        return text;
    }

private:
    std::span<const StoredCopy> copies_of(const std::string& name) const {
        const auto found = files_.find(name);
        return found != files_.end() ? found->second : std::span<const StoredCopy>();
    }

    SegmentPointer load(SegmentId id) {
        SegmentPointer best;
        const FileStore* best_store = nullptr;
        for (const auto& [store, file] : copies_of(format_.segment_name(id))) {
            const SegmentPointer stored = store->open(*file);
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
    LogFormat format_;
    std::shared_ptr<SegmentMemory> memory_ = std::make_shared<SegmentMemory>();
    SegmentCache cache_;  // Last, so that its threads stop first.
};

}  // namespace

std::unique_ptr<SegmentSource> open_archives(FileSystem& fs, std::span<const std::string> paths,
                                             std::size_t jobs, const WantedWal& wanted) {
    Stores stores;
    FilesByName files;
    std::string name;  // Messages put quotes around it.
    bool is_sequential = false;
    for (const std::string& path : paths) {
        name += name.empty() ? path : "\" and \"" + path;
        FileStore& store = *stores.emplace_back(open_file_store(fs, path));
        is_sequential = is_sequential || store.is_sequential();
        for (const auto& [plain, copies] : choose_files(store)) {
            files[plain].insert(files[plain].end(), copies.begin(), copies.end());
        }
    }
    const Copies segments = sampling_order(files, wanted.segment, is_sequential);
    if (segments.empty()) {
        throw wanted.segment.empty()
            ? NoWalError("no WAL segments found in \"{}\"", name)
            : NoWalError("segment {} is not in \"{}\"", wanted.segment, name);
    }
    const LogFormat format = find_format(segments, name);
    return std::make_unique<Archive>(name, std::move(stores), std::move(files), format, jobs);
}

}  // namespace walkit
