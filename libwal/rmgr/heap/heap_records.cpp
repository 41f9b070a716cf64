#include "libwal/rmgr/heap/heap_records.h"

#include "heapfile/base/error.h"

namespace walkit {
namespace {

template <class Decoded>
Decoded finished(const Cursor& in, const Decoded& decoded) {
    in.expect_end();
    return decoded;
}

}  // namespace

void LoggedTuple::encode(ByteVector& block_data) const {
    append_value(block_data, infomask2);
    append_value(block_data, infomask);
    append_value(block_data, header_length);
    append(block_data, body);
}

void LoggedTuple::encode_in_batch(ByteVector& block_data) const {
    constexpr std::size_t header_size = 7;
    const std::size_t start = align_up(block_data.size(), 2);
    block_data.resize(start + header_size + body.size());
    Byte* at = block_data.data() + start;
    store(at, static_cast<std::uint16_t>(body.size()));
    store(at + 2, infomask2);
    store(at + 4, infomask);
    store(at + 6, header_length);
    copy_bytes(at + header_size, body);
}

void HeapInsert::encode(ByteVector& main_data) const {
    append_value(main_data, offset);
    append_value(main_data, flags);
}

HeapMultiInsert HeapMultiInsert::decode(const Record& record) {
    Cursor in(record.main_data);
    const auto flags = in.read<std::uint8_t>();
    in.align(2);
    const auto count = in.read<std::uint16_t>();
    const bool fills_empty_page = (record.info & heap_opcode::init_page) != 0;
    const auto offsets = in.read_array<OffsetNumber>(fills_empty_page ? 0 : count);
    return finished(in, HeapMultiInsert{flags, count, offsets});
}

void HeapMultiInsert::encode(ByteVector& main_data) const {
    append_value(main_data, flags);
    append_value(main_data, Byte{0});
    append_value(main_data, tuple_count);
    append(main_data, offsets.bytes());
}

HeapVisible HeapVisible::decode(const Record& record) {
    Cursor in(record.main_data);
    return finished(in, HeapVisible{in.read<Xid>(), in.read<std::uint8_t>()});
}

void HeapVisible::encode(ByteVector& main_data) const {
    append_value(main_data, conflict_horizon);
    append_value(main_data, flags);
}

HeapLock HeapLock::decode(const Record& record) {
    Cursor in(record.main_data);
    return finished(in, HeapLock{in.read<Xid>(), in.read<OffsetNumber>(), in.read<std::uint8_t>(),
                                 in.read<std::uint8_t>()});
}

HeapConfirm HeapConfirm::decode(const Record& record) {
    Cursor in(record.main_data);
    return finished(in, HeapConfirm{in.read<OffsetNumber>()});
}

HeapInplace HeapInplace::decode(const Record& record) {
    Cursor in(record.main_data);
    HeapInplace inplace{in.read<OffsetNumber>()};
    if (record.version >= PgVersion::v18) {
        in.align(4);
        inplace.invalidations.database = in.read<Oid>();
        inplace.invalidations.tablespace = in.read<Oid>();
        inplace.invalidations.removes_init_file = in.read_bool();
        in.align(4);
        inplace.invalidations.messages = in.read_array<Invalidation>(in.read<std::uint32_t>());
    }
    return finished(in, inplace);
}

void HeapInplace::encode(ByteVector& main_data, PgVersion version) const {
    append_value(main_data, offset);
    if (version >= PgVersion::v18) {
        append_value(main_data, std::uint16_t{0});
        append_value(main_data, invalidations.database);
        append_value(main_data, invalidations.tablespace);
        append_value(main_data, std::uint32_t{invalidations.removes_init_file ? 1U : 0U});
        append_value(main_data, static_cast<std::uint32_t>(invalidations.messages.size()));
        append(main_data, invalidations.messages.bytes());
    }
}

void HeapUpdate::encode(ByteVector& main_data) const {
    append_value(main_data, old_xmax);
    append_value(main_data, old_offset);
    append_value(main_data, old_infobits);
    append_value(main_data, flags);
    append_value(main_data, new_xmax);
    append_value(main_data, new_offset);
}

HeapTruncate HeapTruncate::decode(const Record& record) {
    Cursor in(record.main_data);
    const auto database = in.read<Oid>();
    const auto count = in.read<std::uint32_t>();
    const auto flags = in.read<std::uint8_t>();
    in.align(4);
    return finished(in, HeapTruncate{database, flags, in.read_array<Oid>(count)});
}

HeapNewCommandId HeapNewCommandId::decode(const Record& record) {
    Cursor in(record.main_data);
    return finished(
        in,
        HeapNewCommandId{in.read<Xid>(), in.read<std::uint32_t>(), in.read<std::uint32_t>(),
                         in.read<std::uint32_t>(), in.read<Locator>(),
                         ItemPointer::load_from(in.read_bytes(ItemPointer::stored_size).data())});
}

HeapRewriteMapping HeapRewriteMapping::decode(const Record& record) {
    Cursor in(record.main_data);
    HeapRewriteMapping rewrite{in.read<Xid>(), in.read<Oid>(), in.read<Oid>()};
    in.align(8);
    rewrite.file_offset = in.read<std::uint64_t>();
    if (rewrite.file_offset > INT64_MAX) {
        throw DataError("the offset in the mapping file is negative");
    }
    const auto count = in.read<std::uint32_t>();
    in.align(8);
    rewrite.start_lsn = in.read<Lsn>();
    rewrite.mappings = in.read_bytes(count * mapping_size);
    return finished(in, rewrite);
}

HeapCleanupInfo HeapCleanupInfo::decode(const Record& record) {
    Cursor in(record.main_data);
    return finished(in, HeapCleanupInfo{in.read<Locator>(), in.read<Xid>()});
}

}  // namespace walkit
