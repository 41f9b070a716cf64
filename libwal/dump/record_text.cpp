#include "libwal/dump/record_text.h"

#include "heapfile/base/digits.h"
#include "libwal/log/prefetch.h"

namespace walkit {
namespace {

template <std::size_t Size>
char* write_literal(char* at, const char (&text)[Size]) {  // NOLINT(modernize-avoid-c-arrays)
    std::memcpy(at, text, Size - 1);
    return at + Size - 1;
}

inline char* write_padded_lsn(char* at, Lsn lsn) {
    const std::uint64_t high = raw(lsn) >> 32;
    at = high < 10 ? write_decimal(at, high) : write_hex(at, high, 1, 'A');
    return write_hex(write_literal(at, "/"), raw(lsn) & UINT32_MAX, 8, 'A');
}

std::string_view image_label(const BlockRef& ref) {
    return ref.apply_image ? "FPW" : "FPW for WAL verification";
}

}  // namespace

std::string record_type_name(PgVersion version, RmgrId rmgr, std::uint8_t info) {
    const RecordType* type = RecordTypeIndex::of(version).find(rmgr, info);
    return type != nullptr ? std::string(type->name) : fmt::format("UNKNOWN ({:x})", info & 0xF0);
}

std::string_view compression_name(ImageCompression compression) {
    constexpr std::array<std::string_view, 4> names{"none", "pglz", "lz4", "zstd"};
    return names[raw(compression)];
}

RecordText::RecordText(PgVersion version, TextStyle style)
    : types_(&RecordTypeIndex::of(version)), style_(std::move(style)) {
    for (int id = 0; id <= UINT8_MAX; ++id) {
        line_starts_[id].assign(
            fmt::format("rmgr: {:<11} len (rec/tot): ", rmgr_name(static_cast<RmgrId>(id))));
    }
}

void RecordText::write(const Record& record, TextBuffer& out) {
    write_header(record, out);
    if (const RecordType* type = types_->find(record)) {
        out.put(type->name, ' ');
        const std::size_t start = out.size();
        type->describe(record, out);
        if (style_.escapes_controls) {
            const std::string description = printable(out.view().substr(start));
            out.truncate(start);
            out.put(description);
        }
    } else {
        out.put(record_type_name(record.version, record.rmgr, record.info), ' ');
        if (record.rmgr >= RmgrId::first_custom) {
            out.put("rmid: ", raw(record.rmgr));
        }
    }
    write_blocks(record, out);
}

void RecordText::write_malformed(const Record& record, std::string_view cause, TextBuffer& out) {
    write_header(record, out);
    out.put(record_type_name(record.version, record.rmgr, record.info),
            " (malformed: ", printable(cause), ')');
    write_blocks(record, out);
}

void RecordText::write_header(const Record& record, TextBuffer& out) {
    // Written in place, because this is half of every line.
    char* at = out.room_for(10 * number_room);
    // A stretch's text is larger than the nearest caches, and a line takes up to four of theirs.
    for (std::size_t line = 16; line < 20; ++line) {
        prefetch_to_write(at, line * cache_line);
    }
    const ShortText& start = line_starts_[raw(record.rmgr)];
    std::memcpy(at, start.characters.data(), start.characters.size());
    at = write_padded(at + start.size, record.total_length - record.image_bytes(), 6, ' ');
    at = write_padded(write_literal(at, "/"), record.total_length, 6, ' ');
    at = write_padded(write_literal(at, ", tx: "), raw(record.xid), 10, ' ');
    at = write_padded_lsn(write_literal(at, ", lsn: "), record.lsn);
    at = write_padded_lsn(write_literal(at, ", prev "), record.previous);
    out.keep_until(write_literal(at, ", desc: "));
}

void RecordText::write_blocks(const Record& record, TextBuffer& out) {
    if (style_.block_details) {
        write_block_details(record, out);
        return;
    }
    for (const BlockRef& ref : record.blocks) {
        out.put(", blkref #", ref.id, ": rel ");
        write_relation(ref.locator, record.lsn, out);
        if (ref.fork != Fork::main) {
            out.put(" fork ", fork_name(ref.fork));
        }
        out.put(" blk ", ref.block);
        if (ref.has_image()) {
            out.put(' ', image_label(ref));
        }
    }
    out.put('\n');
}

void RecordText::write_block_details(const Record& record, TextBuffer& out) {
    out.put('\n');
    for (const BlockRef& ref : record.blocks) {
        out.put("\tblkref #", ref.id, ": rel ");
        write_relation(ref.locator, record.lsn, out);
        out.put(" fork ", fork_name(ref.fork), " blk ", ref.block);
        if (ref.has_image()) {
            out.put(" (", image_label(ref), "); hole: offset: ", ref.hole_offset,
                    ", length: ", ref.hole_length);
        }
        if (ref.compression != ImageCompression::none) {
            out.put(", compression saved: ",
                    static_cast<std::uint32_t>(page_size - ref.hole_length - ref.image.size()));
            if (record.version >= PgVersion::v15) {
                out.put(", method: ", compression_name(ref.compression));
            }
        }
        out.put('\n');
    }
}

void RecordText::write_relation(const Locator& locator, Lsn lsn, TextBuffer& out) {
    const std::string_view name = style_.namer ? style_.namer(locator, lsn) : std::string_view();
    if (name.empty()) {
        KnownFile& known = known_files_[raw(locator.relation) % known_files_.size()];
        if (known.text.size == 0 || known.locator != locator) {
            known.locator = locator;
            const std::size_t start = out.size();
            out.put(locator);
            known.text.assign(out.view().substr(start));
            return;
        }
        // Copying a fixed length is cheaper than copying the right one.
        const std::size_t end = out.size() + known.text.size;
        out.put(std::string_view(known.text.characters.data(), known.text.characters.size()));
        out.truncate(end);
    } else {
        out.put(std::string_view(printable(name)));
    }
}

}  // namespace walkit
