// Cuts an input into chunks of whole rows, for threads to parse at once.
#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "libwal/load/input/copy_format.h"
#include "libwal/load/input/input_source.h"

namespace walkit {

/// The server's limit for a line, less the room for a value's header.
inline constexpr std::size_t max_row_size = 0x3FFFFFFF - 4;

/// One thread's buffer, used again for each chunk.
struct Chunk {
    /// That many bytes past the end of the text may be read.
    static constexpr std::size_t readable_slack = 32;

    std::uint64_t number = 0;
    bool is_last = false;
    /// After read, the bytes; after cut, whole rows, or nothing if no row ends in them.
    std::span<char> text;
    /// Set by cut if a row starts here that passes max_row_size.
    bool row_too_long = false;

    std::string buffer;
    std::string long_rows;  ///< Holds the text when its first row began long before.
    bool odd_quotes = false;
};

class ChunkReader {
public:
    /// Reads as far as the first row, skipping a byte order mark and taking the header.
    ChunkReader(InputSource source, CopyFormat format, const TextEncoding& encoding);

    /// Before the first read: the same in another format.
    void start_again(CopyFormat format);
    /// Before the first read.
    void select_fields(FieldSelection selection) { format_.selection = std::move(selection); }

    enum class LeadingRow : std::uint8_t { title, header, data };
    /// With a header, before the first read: takes a later row for it if only titles come before
    /// that one. `judge` gets each row with its line break. Returns whether the header moved.
    bool skip_titles(const std::function<LeadingRow(std::string)>& judge);

    /// Judged by the first few kilobytes.
    std::size_t typical_line_size() const;
    /// Before the first read.
    void set_chunk_size(std::size_t size) { chunk_size_ = size; }

    const std::string& name() const { return source_.name(); }
    const CopyFormat& format() const { return format_; }
    /// The header, or without one a copy of the first row. Ends with a line break unless empty.
    const std::string& first_row() const { return first_row_; }
    /// The number of lines before the first row, and before the first chunk.
    std::uint64_t lines_before_first_row() const { return skipped_lines_; }
    std::uint64_t lines_before_chunks() const;

    /// Numbers the chunk and reads its bytes, on any thread. False after the last.
    bool read(Chunk& chunk);
    /// Joins it to the unfinished row before it and keeps its own. In order of number. This looks
    /// only at the last row, unless --escape differs from --quote.
    void cut(Chunk& chunk);

private:
    void find_first_row();
    bool extend_start();
    /// Nothing if the row is too long to be a header.
    std::optional<std::size_t> find_row_end(std::size_t from);
    std::string copy_row(std::size_t from, std::size_t end) const;
    std::size_t fill_from_stream(std::span<char> out);
    /// The size of the part of the chunk that ends with its last whole row.
    std::size_t whole_rows_size(const Chunk& chunk);
    std::size_t whole_text_rows_size(std::string_view text) const;

    InputSource source_;
    CopyFormat format_;
    std::size_t chunk_size_ = 4096;
    std::uint64_t file_size_;
    std::size_t mark_size_ = 0;
    std::string first_row_;
    std::uint64_t skipped_lines_ = 0;

    std::mutex mutex_;
    std::string start_;  ///< What was read to find the first row.
    std::uint64_t position_ = 0;
    std::uint64_t next_number_ = 0;
    bool finished_ = false;

    std::string unfinished_row_;
    CopyLexer lexer_;
};

}  // namespace walkit
