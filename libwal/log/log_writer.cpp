#include "libwal/log/log_writer.h"

#include <algorithm>
#include <deque>

#include "heapfile/base/crc32c.h"
#include "heapfile/base/error.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

/// With real zeros, so that the server finds the disk space taken already.
void fill_with_zeros(File& file, std::uint64_t from, std::uint64_t to) {
    const ByteVector zeros(64 << 10);
    std::vector<Bytes> pieces;
    for (std::uint64_t at = from; at < to; at += pieces.back().size()) {
        pieces.push_back(Bytes(zeros).first(std::min(zeros.size(), to - at)));
    }
    if (!pieces.empty()) {
        file.write_pieces(from, pieces);
    }
}

}  // namespace

LogWriter::LogWriter(FileSystem& fs, LogWriterOptions options)
    : fs_(&fs),
      options_(std::move(options)),
      last_record_(options_.last_record),
      end_(options_.end),
      synced_end_(end_),
      first_temporary_(format().segment_of(end_)) {
    remove_temporary_files();
    try {
        copy_first_segment();
    } catch (const Error&) {
        remove_temporary_files();
        throw;
    }
}

LogWriter::~LogWriter() {
    try {
        remove_temporary_files();
    } catch (const Error&) {
        // Readers ignore them, and the next writer removes them.
    }
}

void LogWriter::remove_temporary_files() {
    for (const DirectoryEntry& entry : fs_->list(options_.directory)) {
        if (entry.name.starts_with(temporary_segment_prefix)) {
            fs_->remove(join_path(options_.directory, entry.name));
        }
    }
}

std::string LogWriter::final_path(SegmentNumber number) const {
    return join_path(options_.directory, format().segment_name({options_.timeline, number}));
}

std::string LogWriter::current_path(SegmentNumber number) const {
    if (number < first_temporary_) {
        return final_path(number);
    }
    return join_path(options_.directory, fmt::format("{}{}", temporary_segment_prefix, number));
}

void LogWriter::copy_first_segment() {
    const std::size_t length = format().offset_in_segment(end_);
    if (length == 0) {
        return;
    }
    const Segment* ancestor = options_.ancestor;
    const std::unique_ptr<File> own =
        ancestor != nullptr ? nullptr : fs_->open(final_path(first_temporary_), OpenMode::read);
    const auto copy = fs_->open(current_path(first_temporary_), OpenMode::overwrite);
    ByteVector buffer(std::min<std::size_t>(length, 1 << 20));
    for (std::size_t at = 0; at < length; at += buffer.size()) {
        const MutableBytes piece = MutableBytes(buffer).first(std::min(buffer.size(), length - at));
        const std::size_t found =
            own ? own->read(at, piece) : ancestor->read_pieces(at, {&piece, 1});
        if (found < piece.size()) {
            throw DataError(R"("{}" ends before {})", own ? own->path() : ancestor->path(), end_);
        }
        copy->write(at, piece);
    }
}

void LogWriter::place(NewBatch& batch) {
    constexpr std::size_t crc_at = offsetof(RecordHeader, crc);
    batch.placed_at_ = end_;
    for (NewBatch::Entry& entry : batch.records_) {
        Byte* header = &batch.bytes_[entry.offset];
        store(header + offsetof(RecordHeader, previous), last_record_);
        store(header + crc_at, crc32c({header, crc_at}, load<std::uint32_t>(header + crc_at)));
        entry.lsn = last_record_ = next_record();
        entry.end_lsn = end_ = record_end(format(), end_, entry.length);
    }
}

WalPageHeader LogWriter::page_header(Lsn page, std::uint32_t remaining_length) const {
    const bool is_long = format().page_header_size(page) == long_page_header_size;
    const auto flags = static_cast<std::uint16_t>(
        wal_page_flag::images_removable | (is_long ? wal_page_flag::long_header : 0) |
        (remaining_length != 0 ? wal_page_flag::continues_record : 0) |
        (options_.overwrites_record && page == options_.end ? wal_page_flag::overwrites_record
                                                            : 0));
    return {release_of(format().version).wal_magic,
            flags,
            options_.timeline,
            page,
            remaining_length,
            0,
            format().system_id,
            format().segment_size,
            wal_page_size};
}

// The batch's bytes go out as they are, with page headers slipped in between the pieces.
void LogWriter::write(const NewBatch& batch) const {
    constexpr std::size_t worth_early_writeback = 256 << 10;
    std::deque<WalPageHeader> headers;
    std::vector<Bytes> pieces;
    auto record = batch.records_.begin();
    Lsn at = batch.placed_at_;
    for (std::size_t done = 0; done < batch.used_;) {
        const Lsn start = at;
        const SegmentNumber number = format().segment_of(start);
        pieces.clear();
        while (done < batch.used_ && format().segment_of(at) == number) {
            if (raw(at) % wal_page_size == 0) {
                while (record->offset + record->length <= done) {
                    ++record;
                }
                const std::size_t remaining =
                    record->offset < done ? record->offset + record->length - done : 0;
                headers.push_back(page_header(at, static_cast<std::uint32_t>(remaining)));
                pieces.push_back(bytes_of(headers.back()).first(format().page_header_size(at)));
                at = at + pieces.back().size();
            }
            const std::size_t length =
                std::min(batch.used_ - done, wal_page_size - raw(at) % wal_page_size);
            pieces.emplace_back(&batch.bytes_[done], length);
            done += length;
            at = at + length;
        }
        const std::unique_ptr<File> file = fs_->open(current_path(number), OpenMode::create);
        file->write_pieces(format().offset_in_segment(start), pieces);
        if (at - start >= worth_early_writeback) {
            file->will_sync(format().offset_in_segment(start), at - start);
        }
    }
}

Lsn LogWriter::append(const NewRecord& record) {
    NewBatch batch(format().version);
    batch.add(record);
    place(batch);
    write(batch);
    return batch.lsn(0);
}

void LogWriter::switch_segment() {
    append({.rmgr = RmgrId::xlog, .info = switch_opcode});
    end_ = Lsn{align_up(raw(end_), format().segment_size)};
}

void LogWriter::prepare_sync() {
    if (end_ == synced_end_ || end_ == prepared_end_) {
        return;
    }
    const SegmentNumber last = format().segment_of(end_ - 1);
    for (SegmentNumber number = format().segment_of(synced_end_); number <= last; ++number) {
        const std::unique_ptr<File> file = fs_->open(current_path(number), OpenMode::update);
        fill_with_zeros(*file, file->size(), format().segment_size);
        file->sync();
    }
    prepared_end_ = end_;
}

void LogWriter::sync() {
    if (end_ == synced_end_) {
        return;
    }
    prepare_sync();
    const SegmentNumber first = format().segment_of(synced_end_);
    const SegmentNumber last = format().segment_of(end_ - 1);
    // In order, and each durably: a valid segment after a missing one would count as damage.
    for (; first_temporary_ <= last; ++first_temporary_) {
        if (first_temporary_ > first) {
            // Renaming over a recycled segment would make ext4 start writing at once, sync or not.
            fs_->remove(final_path(first_temporary_));
        }
        fs_->rename(current_path(first_temporary_), final_path(first_temporary_));
        fs_->sync_directory(options_.directory);
    }
    synced_end_ = end_;

    if (options_.mark_ready && first < format().segment_of(end_)) {
        const std::string statuses = join_path(options_.directory, "archive_status");
        make_directories(*fs_, statuses);
        for (SegmentNumber number = first; number < format().segment_of(end_); ++number) {
            const std::string name = format().segment_name({options_.timeline, number});
            fs_->open(join_path(statuses, name + ".ready"), OpenMode::create);
        }
        fs_->sync_directory(statuses);
    }
}

}  // namespace walkit
