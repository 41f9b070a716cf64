// What waldump makes of the records that it reads: lines, tables or files.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "heapfile/base/json_writer.h"
#include "libwal/log/record.h"

namespace walkit {

using Output = std::function<void(std::string_view)>;

enum class OutputForm : std::uint8_t { text, json };

/// Consecutive records, and those of them that the filters let through.
struct RecordRun {
    std::span<const Record> all;
    std::span<const Record* const> selected;
    std::size_t worker;
};

class DumpReport {
public:
    DumpReport() = default;
    DumpReport(const DumpReport&) = delete;
    DumpReport& operator=(const DumpReport&) = delete;
    virtual ~DumpReport() = default;

    /// Runs on all workers at once, and may be repeated or come to nothing: see ScanHandlers.
    virtual void prepare(const RecordRun& /*run*/) {}
    /// Runs in log order, after prepare has seen the same run. False means that it has enough.
    virtual bool consume(const RecordRun& run) = 0;
    virtual void finish() {}
};

/// One value for each worker, far enough apart that they share no cache line.
template <class T>
class PerWorker {
public:
    explicit PerWorker(std::size_t workers) : slots_(workers) {}
    T& operator[](std::size_t worker) { return slots_[worker].value; }

private:
    struct alignas(128) Slot {
        T value{};
    };
    std::vector<Slot> slots_;
};

/// Records and their bytes.
struct Volume {
    std::uint64_t records = 0;
    std::uint64_t bytes = 0;  ///< Images included.
    std::uint64_t image_bytes = 0;

    void add(const Record& record) { *this += {1, record.total_length, record.image_bytes()}; }

    Volume& operator+=(const Volume& other) {
        records += other.records;
        bytes += other.bytes;
        image_bytes += other.image_bytes;
        return *this;
    }
};

inline void write_volume(const Volume& volume, JsonWriter& json) {
    json.field("records", volume.records);
    json.field("bytes", volume.bytes);
    json.field("image_bytes", volume.image_bytes);
}

inline double percentage(std::uint64_t part, std::uint64_t whole) {
    return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace walkit
