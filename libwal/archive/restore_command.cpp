#include "libwal/archive/restore_command.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <set>
#include <utility>

#include "heapfile/base/ascii.h"
#include "heapfile/io/files.h"
#include "heapfile/io/private_files.h"
#include "libwal/archive/archive.h"
#include "libwal/archive/segment_cache.h"
#include "libwal/archive/shell_command.h"
#include "libwal/archive/unpack.h"
#include "libwal/log/timeline.h"

namespace walkit {
namespace {

/// Shells use higher ones for a command that is missing, not executable or killed.
constexpr int highest_not_found_status = 125;
constexpr int usual_not_found_status = 1;

class ScratchFolder {
public:
    ScratchFolder(FileSystem& fs, const std::string& parent) : fs_(&fs) {
        for (int attempt = 0; path_.empty() || !fs.make_directory(path_); ++attempt) {
            path_ = join_path(fs.real_path(parent), fmt::format("walkit-restore-{}", attempt));
        }
    }
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;

    ~ScratchFolder() {
        try {
            remove_tree(*fs_, path_);
        } catch (const std::exception&) {
            // A leftover folder harms nothing, and a destructor has nobody to tell.
        }
    }

    const std::string& path() const { return path_; }

private:
    FileSystem* fs_;
    std::string path_;
};

/// cp also ends with 1 for a file that it may not read, or for a full disk. HTTP's status counts
/// only as a word, because the name of a segment or of a folder may hold the same digits.
bool speaks_of_absence(const ShellResult& result) {
    constexpr std::array<std::string_view, 7> phrases{
        "no such", "nosuchkey", "not found", "not exist", "unable to find", "can't stat", " 404 "};
    std::string text = " " + to_lower(result.output) + " ";
    std::ranges::replace_if(
        text,
        [](char mark) {
            return std::string_view("\r\n\t():,.=").find(mark) != std::string_view::npos;
        },
        ' ');
    return trim(text).empty() || std::ranges::any_of(phrases, [&](std::string_view phrase) {
               return text.find(phrase) != std::string::npos;
           });
}

/// Runs the command, and decides what it means when no file comes.
class FileFetcher {
public:
    FileFetcher(FileSystem& fs, const WalLocation& location, RestoreDoubtSink doubt)
        : fs_(&fs),
          command_(location.restore_command.value_or("")),
          warn_(location.warn),
          doubt_(std::move(doubt)),
          scratch_(fs, temporary_folder()) {}

    /// Null if there is no such file. Ahead of need, null may mean anything.
    SegmentPointer fetch(const std::string& name, Need need) {
        if (const std::lock_guard lock(mutex_); absent_.contains(name)) {
            return nullptr;
        }
        const Attempt attempt = run(name, need);
        if (attempt.file) {
            const std::lock_guard lock(mutex_);
            last_delivered_ = name;
            absent_.clear();  // The archive may be growing.
        } else if (need == Need::now) {
            judge_failure(name, attempt.result);
            const std::lock_guard lock(mutex_);
            absent_.insert(name);
        }
        return attempt.file;
    }

    std::optional<std::string> history(TimelineId timeline) {
        const WalFileName name{.plain = history_file_name(timeline), .is_history = true};
        const SegmentPointer stored = fetch(name.plain, Need::now);
        return stored ? std::optional(unpack_history(stored, name)) : std::nullopt;
    }

private:
    struct Attempt {
        ShellResult result;
        SegmentPointer file;
    };

    /// What has been learnt about segments, or about history files: a command may tell them apart.
    struct KindOfFile {
        std::optional<int> status_if_absent;
        bool has_warned = false;
    };

    Attempt run(const std::string& name, Need need) {
        // A folder for each run, because one name may be asked for on two threads.
        const std::string folder = join_path(scratch_.path(), std::to_string(++runs_));
        make_private_directory(*fs_, folder);
        const std::string path = join_path(folder, name);
        Attempt attempt{run_shell(expand_command(command_, name, path),
                                  need == Need::now ? ShellOutput::keep : ShellOutput::discard)};
        if (attempt.result.status == 0 && attempt.result.signal == 0) {
            if (std::shared_ptr<const File> file = fs_->try_open(path, OpenMode::read)) {
                attempt.file = segment_in_file(std::move(file), {}, name, false);
            }
        }
        remove_tree(*fs_, folder);  // The open file lives on, and no kill can leave it behind.
        return attempt;
    }

    /// The server takes any status up to 125 for "no such file", and some tools do answer with
    /// 2 or 74. Such a status is accepted only if the command gives the same for a file that
    /// cannot exist, and still delivers one that does.
    void judge_failure(const std::string& name, const ShellResult& result) {
        const std::string failure =
            fmt::format("the restore command for {} ended with {}", name, result.describe());
        if (result.signal != 0 || result.status > highest_not_found_status) {
            throw RestoreCommandError("{}", failure);
        }
        if (result.status == usual_not_found_status && speaks_of_absence(result)) {
            return;
        }
        const std::lock_guard judging(judging_mutex_);
        const bool is_history = name.size() != segment_name_length;
        KindOfFile& kind = is_history ? histories_ : segments_;
        require_still_delivering(failure);
        if (!kind.status_if_absent) {
            const std::string impossible = is_history ? history_file_name(TimelineId{})
                                                      : std::string(segment_name_length, '0');
            kind.status_if_absent = run(impossible, Need::now).result.status;
        }
        if (result.status != usual_not_found_status && result.status != kind.status_if_absent) {
            throw RestoreCommandError("{}, but for a file that does not exist it gives status {}",
                                      failure, *kind.status_if_absent);
        }
        if (doubt_ && !is_history && (trim(result.output).empty() || !speaks_of_absence(result))) {
            doubt_(failure);
        }
        if (!std::exchange(kind.has_warned, true) && warn_) {
            warn_(failure + "; as in the server, that counts as \"no such file\"");
        }
    }

    /// Once for each run of failures.
    void require_still_delivering(const std::string& failure) {
        std::unique_lock lock(mutex_);
        const std::string known = last_delivered_;
        lock.unlock();
        if (known != last_delivered_again_ && !run(known, Need::now).file) {
            throw RestoreCommandError("{}, and it no longer delivers {} either", failure, known);
        }
        last_delivered_again_ = known;
    }

    FileSystem* fs_;
    std::string command_;
    std::function<void(const std::string&)> warn_;
    RestoreDoubtSink doubt_;
    ScratchFolder scratch_;
    std::atomic<std::uint64_t> runs_ = 0;

    std::mutex mutex_;
    std::set<std::string> absent_;
    std::string last_delivered_;

    std::mutex judging_mutex_;
    std::string last_delivered_again_;
    KindOfFile segments_;
    KindOfFile histories_;
};

/// A segment's name depends on the segment size, so each size is tried, the usual one first.
std::vector<std::string> possible_first_names(FileFetcher& fetcher, const WantedWal& wanted) {
    if (!wanted.segment.empty()) {
        return {wanted.segment};
    }
    if (!wanted.start) {
        throw UsageError(
            "a restore command cannot list its files, so it needs --start, a segment or -D");
    }
    std::uint32_t newest = raw(wanted.timeline.value_or(TimelineId::first));
    while (!wanted.timeline && newest < UINT32_MAX && fetcher.history(TimelineId{newest + 1})) {
        ++newest;
    }
    const std::string text = newest > 1 ? fetcher.history(TimelineId{newest}).value_or("") : "";
    const TimelineHistory history = TimelineHistory::parse(TimelineId{newest}, text);
    std::vector<std::string> names;
    for (const std::uint32_t megabytes : {16, 1, 2, 4, 8, 32, 64, 128, 256, 512, 1024}) {
        const LogFormat format{.segment_size = megabytes << 20};
        const SegmentNumber number = format.segment_of(*wanted.start);
        for (const Lsn within : {format.segment_start(number + 1) - 1, *wanted.start}) {
            const std::string name = format.segment_name({history.timeline_at(within), number});
            if (std::ranges::count(names, name) == 0) {
                names.push_back(name);
            }
        }
    }
    return names;
}

LogFormat fetch_format(FileFetcher& fetcher, const WantedWal& wanted) {
    for (const std::string& name : possible_first_names(fetcher, wanted)) {
        const SegmentPointer stored = fetcher.fetch(name, Need::now);
        if (const auto format = stored ? unpack_format(stored, {.plain = name}) : std::nullopt) {
            return *format;
        }
    }
    throw NoWalError("the restore command delivers no segment {}",
                     wanted.segment.empty()
                         ? fmt::format("that holds {}", wanted.start.value_or(Lsn::invalid))
                         : wanted.segment);
}

class RestoreCommand final : public SegmentSource {
public:
    RestoreCommand(FileSystem& fs, const WalLocation& location, const WantedWal& wanted,
                   std::size_t jobs, RestoreDoubtSink doubt)
        : fetcher_(fs, location, std::move(doubt)),
          format_(wanted.format ? *wanted.format : fetch_format(fetcher_, wanted)),
          cache_([this](SegmentId id, Need need) { return load(id, need); }, format_.segment_size,
                 jobs) {}

    /// Not the command itself, which may hold a password.
    const std::string& name() const override { return name_; }
    const LogFormat& format() const override { return format_; }
    SegmentPointer open(SegmentId id) override { return cache_.open(id); }
    void expect(std::span<const SegmentId> upcoming) override { cache_.expect(upcoming); }
    std::optional<std::vector<SegmentId>> list() override { return std::nullopt; }
    std::optional<std::string> history(TimelineId timeline) override {
        return fetcher_.history(timeline);
    }

private:
    SegmentPointer load(SegmentId id, Need need) {
        const WalFileName file{.plain = format_.segment_name(id)};
        const SegmentPointer stored = fetcher_.fetch(file.plain, need);
        return stored ? unpack_segment(stored, file, format_.segment_size, *memory_) : nullptr;
    }

    std::string name_ = "--restore-command";
    FileFetcher fetcher_;
    LogFormat format_;
    std::shared_ptr<SegmentMemory> memory_ = std::make_shared<SegmentMemory>();
    SegmentCache cache_;  // Last, so that its threads stop first.
};

}  // namespace

std::unique_ptr<SegmentSource> open_restore_command(FileSystem& fs, const WalLocation& location,
                                                    const WantedWal& wanted, std::size_t jobs,
                                                    RestoreDoubtSink doubt) {
    constexpr std::size_t least_fetches = 4;  // They mostly wait for a network.
    const std::string command = location.restore_command.value_or("");
    if (expand_command(command, "", "a") == expand_command(command, "", "b")) {
        throw UsageError("the restore command must say where the file goes, with %p");
    }
    return std::make_unique<RestoreCommand>(fs, location, wanted, std::max(jobs, least_fetches),
                                            std::move(doubt));
}

}  // namespace walkit
