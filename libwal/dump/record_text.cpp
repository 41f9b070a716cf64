#include "libwal/dump/record_text.h"

namespace walkit {
namespace {

void write_padded_lsn(Lsn lsn, TextBuffer& out) {
    out.put(UpperHex{raw(lsn) >> 32}, '/', UpperHex{raw(lsn) & UINT32_MAX, 8});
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

RecordText::RecordText(PgVersion version, bool block_details, RelationNamer namer)
    : types_(&RecordTypeIndex::of(version)),
      block_details_(block_details),
      namer_(std::move(namer)) {
    for (int id = 0; id <= UINT8_MAX; ++id) {
        line_starts_.push_back(
            fmt::format("rmgr: {:<11} len (rec/tot): ", rmgr_name(static_cast<RmgrId>(id))));
    }
}

void RecordText::write(const Record& record, TextBuffer& out) const {
    write_header(record, out);
    if (const RecordType* type = types_->find(record)) {
        out.put(type->name, ' ');
        type->describe(record, out);
    } else {
        out.put(record_type_name(record.version, record.rmgr, record.info), ' ');
        if (record.rmgr >= RmgrId::first_custom) {
            out.put("rmid: ", raw(record.rmgr));
        }
    }
    write_blocks(record, out);
}

void RecordText::write_malformed(const Record& record, std::string_view cause,
                                 TextBuffer& out) const {
    write_header(record, out);
    out.put(record_type_name(record.version, record.rmgr, record.info),
            " (malformed: ", printable(cause), ')');
    write_blocks(record, out);
}

void RecordText::write_header(const Record& record, TextBuffer& out) const {
    out.put(std::string_view(line_starts_[raw(record.rmgr)]),
            Padded{record.total_length - record.image_bytes(), 6}, '/',
            Padded{record.total_length, 6}, ", tx: ", Padded{raw(record.xid), 10}, ", lsn: ");
    write_padded_lsn(record.lsn, out);
    out.put(", prev ");
    write_padded_lsn(record.previous, out);
    out.put(", desc: ");
}

void RecordText::write_blocks(const Record& record, TextBuffer& out) const {
    if (block_details_) {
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

void RecordText::write_block_details(const Record& record, TextBuffer& out) const {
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

void RecordText::write_relation(const Locator& locator, Lsn lsn, TextBuffer& out) const {
    const std::string_view name = namer_ ? namer_(locator, lsn) : std::string_view();
    if (name.empty()) {
        out.put(locator);
    } else {
        out.put(std::string_view(printable(name)));
    }
}

}  // namespace walkit
