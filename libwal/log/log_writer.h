// Appends records to the segments in a directory.
//
// Nothing that a reader can see changes before sync: until then each segment is a temporary file,
// the one that the log ends in included. A writer that ends without sync leaves no trace.
#pragma once

#include "heapfile/io/file_system.h"
#include "libwal/log/record_builder.h"
#include "libwal/log/segment_source.h"

namespace walkit {

struct LogWriterOptions {
    std::string directory;
    LogFormat format;
    TimelineId timeline = TimelineId::first;
    /// The last record's start and end. For a new log: invalid, and the start of a segment.
    Lsn last_record{};
    Lsn end{};
    /// Make archive_status/NAME.ready for each segment that is filled.
    bool mark_ready = false;
    /// Where to take the part of the first segment before `end` from, when a timeline begins.
    /// By default it comes from that segment's file in `directory`.
    const Segment* ancestor = nullptr;
    /// `end` is instead the start of a page, which takes the place of the rest of a torn record.
    bool overwrites_record = false;
};

class LogWriter {
public:
    /// Also removes the temporary files of a writer that was killed.
    LogWriter(FileSystem& fs, LogWriterOptions options);
    LogWriter(const LogWriter&) = delete;
    LogWriter& operator=(const LogWriter&) = delete;
    ~LogWriter();

    const LogFormat& format() const { return options_.format; }
    Lsn last_record() const { return last_record_; }
    Lsn end() const { return end_; }
    /// Where the next record will start.
    Lsn next_record() const { return format().record_start(end_); }

    /// Gives the batch the next place in the log, linking its records and finishing their CRCs.
    /// This is the only step that must run in log order; it touches no file and no record's body.
    void place(NewBatch& batch);
    /// Writes a placed batch. Any threads may do so at once, in any order, and beside place.
    void write(const NewBatch& batch) const;

    /// Places and writes one record. Returns its start; end() is then its end.
    Lsn append(const NewRecord& record);
    /// Appends a SWITCH record, so that the next record opens a segment.
    void switch_segment();

    /// Does the part of sync that takes time and space, and leaves the log's end where it was.
    /// Nothing may be placed between this and sync.
    void prepare_sync();
    /// Makes all that was placed, which must have been written by now, durable and visible, one
    /// segment after the other. After a crash the log ends somewhere in it, with nothing beyond.
    void sync();

private:
    std::string final_path(SegmentNumber number) const;
    std::string current_path(SegmentNumber number) const;
    void copy_first_segment();
    void remove_temporary_files();
    WalPageHeader page_header(Lsn page, std::uint32_t remaining_length) const;

    FileSystem* fs_;
    LogWriterOptions options_;
    Lsn last_record_;
    Lsn end_;
    Lsn synced_end_;
    /// Segments from this one on are still temporary files.
    SegmentNumber first_temporary_;
    Lsn prepared_end_{};
};

}  // namespace walkit
