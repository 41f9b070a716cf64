#include "libwal/log/record_batch.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "libwal/log/prefetch.h"
#include "libwal/log/record_parser.h"

namespace walkit {
namespace {

std::size_t left_in_page(Lsn lsn) {
    return wal_page_size - raw(lsn) % wal_page_size;
}

bool is_known_rmgr(RmgrId id, PgVersion version) {
    return raw(id) < builtin_rmgr_count ||
           (id >= RmgrId::first_custom && version >= PgVersion::v15);
}

}  // namespace

void RecordBatch::clear() {
    first_ = next_ = Lsn::invalid;
    stoppage_.reset();
    failure_ = nullptr;
    records_.clear();
    refs_.clear();
    last_record_.clear();
}

void RecordBatch::read(const Log& log, LogStretch stretch, Lsn previous) {
    clear();
    log_ = &log;
    stretch_ = stretch;
    previous_ = previous;
    try {
        refs_.reserve(max_block_refs(WalPageRun::max_bytes) + part_id::max_block + 2);
        pages_.load(log, page_start(stretch.begin), stretch.end);
        if (!find_first_record()) {
            return;
        }
        read_records();
        if (stoppage_ && stoppage_->position < stretch.begin && is_record_past_stoppage()) {
            stoppage_.reset();
            previous_ = Lsn::invalid;
            next_ = stretch.begin;
            read_records();
        }
        // A search starts at the top of the page.
        records_.erase(records_.begin(),
                       std::find_if(records_.begin(), records_.end(), [&](const Record& record) {
                           return record.lsn >= stretch.begin;
                       }));
        // Where data ends inside a page, that explains what was met there.
        const std::optional<Stoppage>& cut = pages_.stoppage();
        if (stoppage_ && cut && cut->position < pages_.end() &&
            cut->position <= stoppage_->position) {
            stoppage_ = cut;
        }
    } catch (...) {
        failure_ = std::current_exception();
    }
}

const Record* RecordBatch::read_one(const Log& log, Lsn start, Lsn previous) {
    read(log, {start, log.format().record_start(start) + 1, true}, previous);
    return records_.empty() ? nullptr : &records_.front();
}

bool RecordBatch::stop(Obstacle obstacle, Lsn position, std::string cause) {
    stoppage_ = {obstacle, position, std::move(cause)};
    return false;
}

bool RecordBatch::stop_for_length(Obstacle obstacle, Lsn start, std::uint32_t length) {
    const char* const wording =
        log_->format().version >= PgVersion::v16 ? "expected at least" : "wanted";
    return stop(obstacle, start,
                fmt::format("invalid record length at {}: {} {}, got {}", start, wording,
                            record_header_size, length));
}

bool RecordBatch::find_first_record() {
    const LogFormat& format = log_->format();
    if (stretch_.starts_with_record) {
        const Lsn start = format.record_start(stretch_.begin);
        if (raw(start) % 8 != 0 || start - page_start(start) < format.page_header_size(start)) {
            return stop(Obstacle::bad_record, start,
                        fmt::format("invalid record offset at {}", start));
        }
        next_ = stretch_.begin;
        return true;
    }
    for (Lsn page = page_start(stretch_.begin); page < pages_.end(); page = page + wal_page_size) {
        const WalPageHeader& header = pages_.header(page);
        const bool continues = (header.flags & wal_page_flag::continues_record) != 0;
        const std::size_t taken =
            format.page_header_size(page) + (continues ? max_align(header.remaining_length) : 0);
        if (taken < wal_page_size) {
            next_ = page + taken;
            return true;
        }
    }
    stoppage_ = pages_.stoppage();
    return false;
}

void RecordBatch::read_records() {
    first_ = log_->format().record_start(next_);
    while (log_->format().record_start(next_) < stretch_.end && read_record()) {
        read_common_records();
    }
}

/// A search cannot get past damage higher up in the page, but the stretch may begin with a record
/// all the same. Its backward link tells it from what is left of the file's earlier life.
bool RecordBatch::is_record_past_stoppage() const {
    const Lsn start = stretch_.begin;
    if (stretch_.starts_with_record || raw(start) % 8 != 0 || start >= pages_.end() ||
        log_->format().record_start(page_start(start)) > start) {
        return false;
    }
    RecordBatch probe;
    const Record* record = probe.read_one(*log_, start);
    return record != nullptr && record->previous >= stoppage_->position;
}

/// Goes on for as long as records are faultless, of the common shape and within one page. What it
/// stops at is left to read_record.
void RecordBatch::read_common_records() {
    if (next_ >= pages_.end() || next_ == page_start(next_)) {
        return;
    }
    const PgVersion version = log_->format().version;
    const Lsn page_end = next_ + left_in_page(next_);
    const Lsn limit = std::min(stretch_.end, page_end - record_header_size);
    Lsn start = next_;
    Lsn previous = previous_;
    for (const Byte* at = pages_.content(start); start < limit;) {
        const auto header = load<RecordHeader>(at);
        if (header.total_length < record_header_size || header.total_length > page_end - start ||
            header.previous != previous || header.rmgr == RmgrId::xlog ||
            raw(header.rmgr) >= builtin_rmgr_count) {
            break;
        }
        const Bytes bytes(at, header.total_length);
        Record& record = records_.emplace_back();
        prefetch_to_write(at, 12 * cache_line);
        prefetch_to_write(&record, 12 * cache_line);
        prefetch_to_write(&record, 13 * cache_line);
        prefetch_to_write(refs_.data() + refs_.size(), 10 * cache_line);
        if (!parse_common_shape(bytes.subspan(record_header_size), record, refs_) ||
            record_crc(bytes) != header.crc) {
            records_.pop_back();
            break;
        }
        copy_header(header, record);
        record.version = version;
        record.lsn = previous = start;
        record.end_lsn = start = start + max_align(bytes.size());
        at += max_align(bytes.size());
    }
    next_ = start;
    previous_ = previous;
}

bool RecordBatch::read_record() {
    const Lsn start = log_->format().record_start(next_);
    if (start >= pages_.end()) [[unlikely]] {
        stoppage_ = pages_.stoppage();
        return false;
    }
    if (start != next_ && (pages_.header(start).flags & wal_page_flag::continues_record) != 0)
        [[unlikely]] {
        return stop(Obstacle::bad_page, start, fmt::format("contrecord is requested by {}", start));
    }
    const Byte* const at = pages_.content(start);
    const auto length = load<std::uint32_t>(at);
    const std::size_t room = left_in_page(start);
    if (room >= record_header_size) [[likely]] {
        if (!check_header(load<RecordHeader>(at), start)) {
            return false;
        }
    } else if (length < record_header_size) {
        return stop_for_length(Obstacle::unwritten, start, length);
    }
    if (length <= room) [[likely]] {
        return add_record({{at, length}, start + max_align(length)}, start);
    }
    const std::optional<Extent> extent = follow_pages(start, length);
    if (!extent) {
        return !stoppage_;
    }
    return check_header(load<RecordHeader>(extent->bytes.data()), start) &&
           add_record(*extent, start);
}

inline bool RecordBatch::check_header(const RecordHeader& header, Lsn start) {
    const bool linked =
        previous_ == Lsn::invalid ? header.previous < start : header.previous == previous_;
    const bool sized =
        header.total_length >= record_header_size && header.total_length <= max_record_size;
    if (linked && sized && is_known_rmgr(header.rmgr, log_->format().version)) [[likely]] {
        return true;
    }
    // A standby streams into recycled files, so anything may lie past the end of its log. Only a
    // header that points back at the last record is surely meant as one.
    const Obstacle obstacle =
        linked && previous_ != Lsn::invalid ? Obstacle::bad_record : Obstacle::unwritten;
    if (!sized) {
        return stop_for_length(obstacle, start, header.total_length);
    }
    if (!is_known_rmgr(header.rmgr, log_->format().version)) {
        return stop(obstacle, start,
                    fmt::format("invalid resource manager ID {} at {}", raw(header.rmgr), start));
    }
    return stop(obstacle, start,
                fmt::format("record with incorrect prev-link {} at {}", header.previous, start));
}

/// Nothing if reading stops, or if a crash cut the record short and the log goes on over it.
std::optional<RecordBatch::Extent> RecordBatch::follow_pages(Lsn start, std::uint32_t length) {
    const WalPageRun* run = &pages_;
    std::size_t have = left_in_page(start);
    for (Lsn page = start + have;; page = page + wal_page_size) {
        if (page >= run->end() && !run->stoppage()) {
            if (run == &pages_) {
                last_record_.clear();
                last_record_.add({pages_.content(start), have});
            }
            // The buffer grows only as pages prove to be there, whatever the length claims.
            later_pages_.load(*log_, page, page + (length - have) + long_page_header_size);
            run = &later_pages_;
        }
        if (page >= run->end()) {
            stoppage_ = run->stoppage();
            return std::nullopt;
        }
        const WalPageHeader& header = run->header(page);
        if ((header.flags & wal_page_flag::overwrites_record) != 0) {
            next_ = page;
            return std::nullopt;
        }
        if ((header.flags & wal_page_flag::continues_record) == 0) {
            stop(Obstacle::bad_page, start,
                 fmt::format("there is no contrecord flag at {}", start));
            return std::nullopt;
        }
        if (header.remaining_length != length - have) {
            stop(Obstacle::bad_page, start,
                 fmt::format("invalid contrecord length {} (expected {}) at {}",
                             header.remaining_length, length - have, start));
            return std::nullopt;
        }
        const Lsn content = log_->format().record_start(page);
        const std::size_t taken = std::min(length - have, left_in_page(content));
        if (run->stoppage() && run->stoppage()->position < content + taken) {
            stoppage_ = run->stoppage();
            return std::nullopt;
        }
        if (run != &pages_) {
            last_record_.add({run->content(content), taken});
        }
        have += taken;
        if (have == length) {
            return Extent{
                run == &pages_ ? Bytes(pages_.content(start), length) : last_record_.bytes(),
                content + max_align(taken)};
        }
    }
}

inline bool RecordBatch::add_record(Extent extent, Lsn start) {
    const LogFormat& format = log_->format();
    if (record_crc(extent.bytes) != load<RecordHeader>(extent.bytes.data()).crc) [[unlikely]] {
        if (pages_.stoppage() && pages_.stoppage()->position < extent.end) {
            stoppage_ = pages_.stoppage();
            return false;
        }
        return stop(Obstacle::bad_crc, start,
                    fmt::format("incorrect resource manager data checksum in record at {}", start));
    }
    Record& record = records_.emplace_back();
    record.lsn = start;
    record.end_lsn = extent.end;
    record.version = format.version;
    try {
        parse_record(extent.bytes, record, refs_);
    } catch (const DataError& error) {
        records_.pop_back();
        return stop(Obstacle::bad_record, start,
                    fmt::format("record at {}: {}", start, error.what()));
    }
    if (record.rmgr == RmgrId::xlog && record.opcode() == switch_opcode) [[unlikely]] {
        record.end_lsn = Lsn{align_up(raw(extent.end), format.segment_size)};
    }
    previous_ = start;
    next_ = record.end_lsn;
    return true;
}

}  // namespace walkit
