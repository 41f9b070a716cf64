#include "libwal/load/input/chunk_reader.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "libwal/load/input/dump/dump_form.h"
#include "libwal/load/input/marked_bytes.h"

namespace walkit {
namespace {

/// Room before a chunk's bytes for the start of its first row.
constexpr std::size_t chunk_headroom = 64 << 10;
/// A first row that is longer is no header, and says nothing that is needed in advance.
constexpr std::size_t max_header_size = 1 << 20;
constexpr std::size_t max_title_rows = 20;

MutableBytes writable_bytes(std::span<char> text) {
    return {reinterpret_cast<Byte*>(text.data()), text.size()};
}

std::size_t trailing_backslashes(std::string_view text) {
    return text.size() - (text.find_last_not_of('\\') + 1);
}

}  // namespace

ChunkReader::ChunkReader(InputSource source, CopyFormat format, const TextEncoding& encoding)
    : source_(std::move(source)),
      format_(std::move(format)),
      file_size_(source_.file ? source_.file->size() : 0) {
    extend_start();
    if (!format_.given.is_dump) {
        if (find_dump_form(start_)) {
            throw UsageError(R"("{}" is a dump that pg_dump made; load it with --dump)", name());
        }
        mark_size_ = byte_order_mark_size(start_, encoding, name());
    }
    find_first_row();
}

void ChunkReader::start_again(CopyFormat format) {
    format_ = std::move(format);
    find_first_row();
}

void ChunkReader::find_first_row() {
    position_ = mark_size_;
    skipped_lines_ = 0;
    std::optional<std::size_t> end = find_row_end(position_);
    while (format_.header && end > position_ &&
           start_.find_first_not_of("\r\n", position_) >= end) {
        ++skipped_lines_;
        position_ = *end;
        end = find_row_end(position_);
    }
    if (format_.header && !end) {
        throw DataError("{}: the header does not end; is a quote left open?", name());
    }
    first_row_ = copy_row(position_, end.value_or(position_));
    position_ = format_.header ? *end : position_;
}

bool ChunkReader::skip_titles(const std::function<LeadingRow(std::string)>& judge) {
    const char newline = format_.newline;
    std::size_t from = position_;
    for (std::size_t row = 0; row < max_title_rows; ++row) {
        const std::size_t end = find_row_end(from).value_or(from);
        const LeadingRow kind = end == from ? LeadingRow::data : judge(copy_row(from, end));
        if (kind == LeadingRow::data) {
            break;
        }
        if (kind == LeadingRow::header) {
            skipped_lines_ = lines_before_chunks() +
                             std::count(&start_[position_], &start_[from], format_.newline);
            first_row_ = copy_row(from, end);
            position_ = end;
            return true;
        }
        from = end;
    }
    format_.newline = newline;
    return false;
}

std::string ChunkReader::copy_row(std::size_t from, std::size_t end) const {
    std::string row = start_.substr(from, end - from);
    if (!row.empty() && row.back() != format_.newline) {
        row += format_.newline;
    }
    return row;
}

std::size_t ChunkReader::typical_line_size() const {
    return start_.size() / (std::count(start_.begin(), start_.end(), format_.newline) + 1) + 1;
}

std::uint64_t ChunkReader::lines_before_chunks() const {
    return format_.header
               ? skipped_lines_ + std::count(first_row_.begin(), first_row_.end(), format_.newline)
               : 0;
}

bool ChunkReader::extend_start() {
    const std::size_t old_size = start_.size();
    start_.resize(old_size + 4096);
    const MutableBytes added = writable_bytes(start_).subspan(old_size);
    start_.resize(old_size + (source_.file ? source_.file->read(old_size, added)
                                           : source_.stream->fill(added)));
    return start_.size() > old_size;
}

std::optional<std::size_t> ChunkReader::find_row_end(std::size_t from) {
    const auto has_byte = [&](std::size_t at) { return at < start_.size() || extend_start(); };
    CopyLexer lexer;
    for (std::size_t at = from; has_byte(at); ++at) {
        if (at > max_header_size) {
            return std::nullopt;
        }
        const char byte = start_[at];
        if (lexer.is_bare(byte, format_) && (byte == '\n' || byte == '\r')) {
            const bool pair = byte == '\r' && has_byte(at + 1) && start_[at + 1] == '\n';
            format_.newline = pair ? '\n' : byte;
            return at + (pair ? 2 : 1);
        }
    }
    return start_.size();
}

std::size_t ChunkReader::fill_from_stream(std::span<char> out) {
    const std::size_t early =
        position_ < start_.size() ? start_.copy(out.data(), out.size(), position_) : 0;
    return early + source_.stream->fill(writable_bytes(out.subspan(early)));
}

bool ChunkReader::read(Chunk& chunk) {
    // One more byte, as the last line may lack its break.
    chunk.buffer.resize(chunk_headroom + chunk_size_ + 1 + Chunk::readable_slack);
    chunk.long_rows = std::string();
    chunk.long_rows.shrink_to_fit();
    const std::span<char> room(&chunk.buffer[chunk_headroom], chunk_size_);

    std::unique_lock lock(mutex_);
    if (finished_) {
        return false;
    }
    chunk.number = next_number_++;
    finished_ = true;  // So it stays if reading fails.
    const std::uint64_t offset = position_;
    chunk.text =
        room.first(source_.file ? std::min(room.size(), file_size_ - std::min(offset, file_size_))
                                : fill_from_stream(room));
    position_ += chunk.text.size();
    chunk.is_last = finished_ = chunk.text.size() < room.size();
    lock.unlock();

    if (source_.file &&
        source_.file->read(offset, writable_bytes(chunk.text)) != chunk.text.size()) {
        throw DataError("{} became shorter while it was read", name());
    }
    chunk.odd_quotes = format_.has_quotes() &&
                       has_odd_count({chunk.text.data(), chunk.text.size()}, format_.quote);
    return true;
}

std::size_t ChunkReader::whole_text_rows_size(std::string_view text) const {
    for (std::size_t at = text.rfind(format_.newline); at != std::string_view::npos;
         at = text.rfind(format_.newline)) {
        text = text.substr(0, at);
        std::size_t backslashes = trailing_backslashes(text);
        backslashes += backslashes == at ? trailing_backslashes(unfinished_row_) : 0;
        if (backslashes % 2 == 0) {
            return at + 1;
        }
    }
    return 0;
}

std::size_t ChunkReader::whole_rows_size(const Chunk& chunk) {
    const std::string_view text(chunk.text.data(), chunk.text.size());
    if (!format_.csv) {
        return whole_text_rows_size(text);
    }
    if (!format_.has_quotes()) {
        return text.rfind(format_.newline) + 1;
    }
    std::size_t size = 0;
    if (format_.escape != format_.quote) {
        for (std::size_t at = 0; at < text.size(); ++at) {
            size = lexer_.is_bare(text[at], format_) && text[at] == format_.newline ? at + 1 : size;
        }
        return size;
    }
    lexer_.quoted = lexer_.quoted != chunk.odd_quotes;
    bool quoted = lexer_.quoted;
    for (size = text.size(); size > 0 && (quoted || text[size - 1] != format_.newline); --size) {
        quoted = quoted != (text[size - 1] == format_.quote);
    }
    return size;
}

void ChunkReader::cut(Chunk& chunk) {
    const std::span<char> fresh = chunk.text;
    std::size_t whole = whole_rows_size(chunk);
    if (chunk.is_last && (whole < fresh.size() || (whole == 0 && !unfinished_row_.empty()))) {
        *std::to_address(fresh.end()) = format_.newline;
        whole = fresh.size() + 1;
    }
    chunk.row_too_long =
        unfinished_row_.size() + (whole == 0 ? fresh.size() : whole) > max_row_size;
    if (whole == 0 || chunk.row_too_long) {
        chunk.text = {};
        unfinished_row_.append(fresh.data(), chunk.row_too_long ? 0 : fresh.size());
        return;
    }
    if (unfinished_row_.size() <= chunk_headroom) {
        chunk.text = {fresh.data() - unfinished_row_.size(), unfinished_row_.size() + whole};
        unfinished_row_.copy(chunk.text.data(), unfinished_row_.size());
    } else {
        chunk.long_rows.swap(unfinished_row_.append(fresh.data(), whole + Chunk::readable_slack));
        chunk.text =
            std::span(chunk.long_rows).first(chunk.long_rows.size() - Chunk::readable_slack);
    }
    const std::span<char> rest = fresh.subspan(std::min(whole, fresh.size()));
    unfinished_row_.assign(rest.data(), rest.size());
}

}  // namespace walkit
