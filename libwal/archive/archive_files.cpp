#include "libwal/archive/archive_files.h"

#include <algorithm>

#include "libwal/archive/unpack.h"
#include "libwal/log/other_release.h"

namespace walkit {
namespace {

constexpr std::size_t enough_samples = 5;

/// The segments in the order of the log, whatever their timelines, and what their headers say.
class SegmentHeaders {
public:
    SegmentHeaders(const FilesByName& files, std::string_view only) {
        for (const auto& [name, copies] : files) {
            if (!copies.front().file->name.is_history && (only.empty() || name == only)) {
                segments_.insert(segments_.end(), copies.begin(), copies.end());
            }
        }
        std::ranges::stable_sort(segments_, {}, [](const StoredCopy& copy) {
            constexpr std::size_t timeline_digits = 8;
            return std::string_view(copy.file->name.plain).substr(timeline_digits);
        });
    }

    std::size_t size() const { return segments_.size(); }

    /// In a compressed tar file, a look far ahead would cost one more pass over it.
    bool is_sequential() const {
        return std::ranges::any_of(segments_, &FileStore::is_sequential, &StoredCopy::store);
    }

    /// Nothing for a segment that is blank, damaged or gone.
    std::optional<LogFormat> format(std::size_t index) {
        if (const auto known = formats_.find(index); known != formats_.end()) {
            return known->second;
        }
        const auto [store, file] = segments_[index];
        std::optional<LogFormat> found;
        try {
            const SegmentPointer stored = store->open(*file);
            found = stored ? unpack_format(stored, file->name) : std::nullopt;
        } catch (const OtherReleaseError&) {
            other_release_ = std::current_exception();
        } catch (const DataError&) {
            first_damage_ = first_damage_ ? first_damage_ : std::current_exception();
        }
        return formats_[index] = found;
    }

    /// The first from `index` on that has a format, or `end`.
    std::size_t next_readable(std::size_t index, std::size_t end) {
        while (index < end && !format(index)) {
            ++index;
        }
        return index;
    }

    /// Invalid if the name does not suit the format.
    Lsn start_of(std::size_t index, const LogFormat& log_format) const {
        const auto id = log_format.parse_segment_name(segments_[index].file->name.plain);
        return id ? log_format.segment_start(id->number) : Lsn::invalid;
    }

    /// For when none has a format.
    [[noreturn]] void refuse(const std::string& name) const {
        if (other_release_ || first_damage_) {
            std::rethrow_exception(other_release_ ? other_release_ : first_damage_);
        }
        for (const auto& [store, file] : segments_) {
            if (const SegmentPointer stored = store->open_whole(*file)) {
                require_unwritten(stored, file->name);
            }
        }
        throw Error("the segments in \"{}\" are empty", name);
    }

private:
    std::vector<StoredCopy> segments_;
    std::map<std::size_t, std::optional<LogFormat>> formats_;
    std::exception_ptr other_release_;
    std::exception_ptr first_damage_;
};

/// pg_upgrade makes a new cluster whose segment numbers go on from the old one's. A single segment
/// of another release is more likely a stray, unless it is the wanted one's.
std::vector<LogEra> find_eras(SegmentHeaders& headers, const WantedWal& wanted) {
    const std::size_t count = headers.size();
    std::size_t first = headers.next_readable(0, count);
    std::size_t last = count - 1;
    while (last > first && !headers.format(last)) {
        --last;
    }
    std::vector<LogEra> eras;
    while (first <= last) {
        const LogFormat format = headers.format(first).value_or(LogFormat{});
        const LogFormat newest = headers.format(last).value_or(LogFormat{});
        if (format.segment_size != newest.segment_size ||
            (format != newest && format.version >= newest.version)) {
            return {};
        }
        std::size_t low = format == newest ? count : first + 1;
        for (std::size_t high = format == newest ? count : last; low < high;) {
            const std::size_t middle = low + (high - low) / 2;
            const std::size_t sample = headers.next_readable(middle, high);
            if (sample < high && headers.format(sample) == format) {
                low = sample + 1;
            } else {
                high = middle;
            }
        }
        const std::size_t next = headers.next_readable(low, count);
        if (next - first < 2 && format != wanted.format) {
            return {};
        }
        eras.push_back({format, headers.start_of(eras.empty() ? 0 : first, format),
                        next < count ? headers.start_of(next, format) : Lsn::max});
        first = next;
    }
    return eras.size() > 1 ? eras : std::vector<LogEra>();
}

/// The oldest segment is asked first, then the newest, then the one in the middle.
LogFormat vote_on_format(SegmentHeaders& headers, const WantedWal& wanted,
                         const std::string& name) {
    std::vector<std::size_t> order;
    order.reserve(headers.size());
    for (std::size_t index = 0; index < headers.size(); ++index) {
        order.push_back(index);
    }
    if (order.size() > 3 && !headers.is_sequential()) {
        std::swap(order[1], order.back());
        std::swap(order[2], order[order.size() / 2]);
    }
    std::vector<LogFormat> samples;
    std::optional<LogFormat> seen_twice;
    for (const std::size_t index : order) {
        const std::optional<LogFormat> format = headers.format(index);
        if (!format) {
            continue;
        }
        if (!seen_twice && std::ranges::count(samples, *format) > 0) {
            seen_twice = format;
        }
        if (format == (wanted.format ? wanted.format : seen_twice)) {
            return *format;
        }
        samples.push_back(*format);
        if (samples.size() == enough_samples) {
            break;
        }
    }
    if (samples.empty()) {
        headers.refuse(name);
    }
    return seen_twice.value_or(samples.front());
}

}  // namespace

void add_usable_files(FileStore& store, FilesByName& files) {
    const bool all_unusual = std::ranges::all_of(store.files(), [](const ArchivedFile& file) {
        return file.name.is_unusual || file.name.is_history;
    });
    for (const ArchivedFile& file : store.files()) {
        if (file.name.is_unusual && !all_unusual) {
            continue;
        }
        std::vector<StoredCopy>& copies = files[file.name.plain];
        const auto is_own = [&](const StoredCopy& copy, bool is_partial) {
            return copy.store == &store && copy.file->name.is_partial == is_partial;
        };
        if (!file.name.is_partial) {
            std::erase_if(copies, [&](const StoredCopy& copy) { return is_own(copy, true); });
        }
        if (!file.name.is_partial || copies.empty() || !is_own(copies.back(), false)) {
            copies.push_back({&store, &file});
        }
    }
}

ChosenLog choose_log(const FilesByName& files, const WantedWal& wanted, const std::string& name) {
    SegmentHeaders headers(files, wanted.segment);
    if (headers.size() == 0) {
        throw wanted.segment.empty()
            ? NoWalError("no WAL segments found in \"{}\"", name)
            : NoWalError("segment {} is not in \"{}\"", wanted.segment, name);
    }
    const std::vector<LogEra> eras =
        headers.is_sequential() ? std::vector<LogEra>() : find_eras(headers, wanted);
    if (eras.empty()) {
        return {{vote_on_format(headers, wanted, name)}};
    }
    auto chosen =
        std::ranges::find_if(eras, [&](const LogEra& era) { return era.format == wanted.format; });
    if (chosen == eras.end()) {
        chosen = std::ranges::find_if(
            eras, [&](const LogEra& era) { return wanted.start && *wanted.start < era.end; });
    }
    return {chosen != eras.end() ? *chosen : eras.back(), eras};
}

}  // namespace walkit
