#include <wal/writer.h>

#include "heapfile/base/timestamp.h"
#include "heapfile/cluster/directory_lock.h"
#include "heapfile/heap/heap_page.h"
#include "heapfile/heap/visibility_map.h"
#include "heapfile/io/files.h"
#include "libwal/api/boundary.h"
#include "libwal/archive/requested_log.h"
#include "libwal/log/log_writer.h"
#include "libwal/log/scan.h"
#include "libwal/rmgr/heap/heap_records.h"
#include "libwal/rmgr/transaction/transaction_records.h"

namespace wal {
namespace {

static_assert(MultiInsert::all_visible_cleared == walkit::insert_flag::all_visible_cleared &&
              MultiInsert::last_in_multi == walkit::insert_flag::last_in_multi &&
              MultiInsert::all_frozen_set == walkit::insert_flag::all_frozen_set);

walkit::LogWriterOptions end_of_log(walkit::FileSystem& fs, const std::string& directory) {
    const walkit::RequestedLog requested(fs, {.wal = {.paths = {directory}}});
    const walkit::Log& log = requested.log();
    walkit::LogWriterOptions options{directory, log.format(), log.history().newest()};
    walkit::WorkerPool pool(1);
    const walkit::LogEnd end =
        for_each_record(log, {requested.range().start}, pool, [&](const walkit::Record& record) {
            options.last_record = record.lsn;
            options.end = record.end_lsn;
            return true;
        });
    if (end.kind == walkit::LogEnd::Kind::damaged) {
        throw DamageError(end.describe());
    }
    if (options.last_record == walkit::Lsn::invalid ||
        !fs.exists(walkit::join_path(directory, log.segment_name(options.last_record)))) {
        throw Error(
            fmt::format("\"{}\" does not end with a plain segment to go on from", directory));
    }
    return options;
}

/// Redo would fail on these, or build a page that lies about its rows.
void check_multi_insert(const MultiInsert& insert, walkit::PgVersion version) {
    const auto require = [](bool condition, std::string_view rule) {
        if (!condition) {
            throw UsageError(fmt::format("invalid multi-insert: {}", rule));
        }
    };
    require(!insert.tuples.empty() && insert.tuples.size() <= walkit::max_heap_tuples,
            "it needs from 1 to 291 tuples");
    require(insert.offsets.empty() || insert.offsets.size() == insert.tuples.size(),
            "it needs one offset for each tuple, or none");
    for (const std::uint16_t offset : insert.offsets) {
        require(offset >= 1 && offset <= walkit::max_heap_tuples, "offsets run from 1 to 291");
    }
    const bool frozen = (insert.flags & MultiInsert::all_frozen_set) != 0;
    std::size_t used = walkit::page_header_size;
    for (const Tuple& tuple : insert.tuples) {
        const std::size_t size = walkit::tuple_header_size + tuple.body.size();
        require(tuple.header_length >= walkit::tuple_header_size && tuple.header_length <= size,
                "a tuple's header length lies outside it");
        constexpr auto frozen_bits = walkit::infomask::xmin_frozen | walkit::infomask::xmax_invalid;
        require(!frozen || (tuple.infomask & frozen_bits) == frozen_bits,
                "all_frozen_set needs frozen tuples");
        used += walkit::line_pointer_size + walkit::max_align(size);
    }
    require(used <= page_size, "the tuples do not fit on a page");
    if (frozen) {
        require(version >= walkit::PgVersion::v14, "all_frozen_set needs PostgreSQL 14");
        require(insert.offsets.empty(), "all_frozen_set needs a new page");
        require((insert.flags & MultiInsert::all_visible_cleared) == 0,
                "all_frozen_set contradicts all_visible_cleared");
    }
}

void append_all_frozen(walkit::LogWriter& log, Xid xid, const walkit::PageId& heap_page) {
    walkit::ByteVector main_data;
    walkit::HeapVisible{walkit::Xid::invalid, walkit::visibility_bit::both}.encode(main_data);
    const walkit::PageId map_page{heap_page.locator, walkit::Fork::visibility,
                                  visibility_map_block(heap_page.block)};
    const std::array<walkit::NewBlock, 2> blocks{{{0, map_page}, {1, heap_page}}};
    log.append(
        {walkit::RmgrId::heap2, walkit::heap2_opcode::visible, internal(xid), blocks, main_data});
}

}  // namespace

struct Writer::Body {
    /// If the directory is a cluster's pg_wal, keeps servers out of the cluster.
    explicit Body(const std::string& directory) {
        const std::string root = walkit::parent_path(fs->real_path(directory));
        if (fs->exists(walkit::join_path(root, "PG_VERSION"))) {
            lock.emplace(*fs, root);
        }
    }

    std::unique_ptr<walkit::FileSystem> fs = walkit::local_file_system();
    std::optional<walkit::DirectoryLock> lock;
    std::optional<walkit::LogWriter> log;
};

Writer Writer::create(const std::string& directory, const LogFormat& format) {
    if (!walkit::is_valid_segment_size(format.segment_size)) {
        throw UsageError("a segment's size is a power of two from 1 MB to 1 GB");
    }
    const walkit::LogFormat checked{known_version(format.pg_version), format.system_id,
                                    format.segment_size};
    return guarded([&] {
        auto body = std::make_unique<Body>(directory);
        if (!body->fs->list(directory).empty()) {
            throw Error(fmt::format("\"{}\" is not empty", directory));
        }
        make_directories(*body->fs, directory);
        // Like the server's, the log leaves out segment 0, so that no record lies near LSN 0.
        body->log.emplace(*body->fs, walkit::LogWriterOptions{.directory = directory,
                                                              .format = checked,
                                                              .end = checked.segment_start(1)});
        return Writer(std::move(body));
    });
}

Writer Writer::open(const std::string& directory) {
    return guarded([&] {
        auto body = std::make_unique<Body>(directory);
        body->log.emplace(*body->fs, end_of_log(*body->fs, directory));
        return Writer(std::move(body));
    });
}

Writer::Writer(std::unique_ptr<Body> body) : body_(std::move(body)) {}
Writer::Writer(Writer&& other) noexcept = default;
Writer& Writer::operator=(Writer&& other) noexcept = default;
Writer::~Writer() = default;

LogFormat Writer::format() const noexcept {
    return published(body_->log->format());
}

Lsn Writer::append(std::uint8_t manager_id, std::uint8_t info, Xid xid,
                   std::span<const Block> blocks, Bytes main_data) {
    const walkit::RmgrId rmgr{manager_id};
    if (manager_id >= walkit::builtin_rmgr_count && rmgr < walkit::RmgrId::first_custom) {
        throw UsageError(fmt::format("there is no resource manager {}", manager_id));
    }
    if (rmgr == walkit::RmgrId::xlog && (info & 0xF0) == walkit::switch_opcode) {
        throw UsageError("a SWITCH record cannot be appended");
    }
    std::vector<walkit::NewBlock> references;
    for (const Block& block : blocks) {
        if (block.fork > Fork::init) {
            throw UsageError(fmt::format("block {} names no fork", block.id));
        }
        const walkit::PageId page{internal(block.relation), static_cast<walkit::Fork>(block.fork),
                                  walkit::BlockNumber{block.number}};
        references.push_back({block.id, page, block.will_init, block.data});
    }
    return guarded([&] {
        return published(body_->log->append({rmgr, info, internal(xid), references, main_data}));
    });
}

Lsn Writer::append_multi_insert(Xid xid, const MultiInsert& insert) {
    check_multi_insert(insert, body_->log->format().version);
    walkit::ByteVector block_data;
    for (const Tuple& tuple : insert.tuples) {
        walkit::LoggedTuple{tuple.infomask2, tuple.infomask, tuple.header_length, tuple.body}
            .encode_in_batch(block_data);
    }
    const Bytes offsets(reinterpret_cast<const walkit::Byte*>(insert.offsets.data()),
                        insert.offsets.size() * sizeof(walkit::OffsetNumber));
    walkit::ByteVector main_data;
    walkit::HeapMultiInsert{insert.flags, static_cast<std::uint16_t>(insert.tuples.size()),
                            walkit::PackedArray<walkit::OffsetNumber>(offsets)}
        .encode(main_data);

    const bool begins_page = insert.offsets.empty();
    const Block page{0, insert.relation, Fork::main, insert.block, begins_page, block_data};
    const Lsn lsn = append(
        raw(walkit::RmgrId::heap2),
        walkit::heap2_opcode::multi_insert | (begins_page ? walkit::heap_opcode::init_page : 0),
        xid, {&page, 1}, main_data);
    if ((insert.flags & MultiInsert::all_frozen_set) != 0) {
        guarded([&] {
            append_all_frozen(
                *body_->log, xid,
                {internal(insert.relation), walkit::Fork::main, walkit::BlockNumber{insert.block}});
        });
    }
    return lsn;
}

Lsn Writer::append_commit(Xid xid) {
    const auto commit =
        walkit::TransactionEnd{.xid = internal(xid), .time = walkit::current_time()}.encode();
    return append(raw(walkit::RmgrId::transaction), commit.info, xid, {}, commit.main_data);
}

void Writer::sync() {
    guarded([&] { body_->log->sync(); });
}

}  // namespace wal
