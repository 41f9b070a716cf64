#include "tests/fuzz/record_seeds.h"

#include <map>
#include <set>

#include "heapfile/cluster/fork_file.h"
#include "heapfile/io/files.h"
#include "libwal/archive/archive.h"
#include "libwal/log/scan.h"
#include "libwal/redo/gate.h"
#include "libwal/rmgr/registry.h"
#include "tests/fuzz/targets.h"

namespace walkit {
namespace {

/// The record's bytes, without the page headers among them.
ByteVector read_raw_record(const Log& log, const Record& record) {
    const LogFormat& format = log.format();
    ByteVector bytes(record.total_length);
    Lsn at = record.lsn;
    for (MutableBytes rest(bytes); !rest.empty();) {
        at = format.record_start(at);
        const MutableBytes piece =
            rest.first(std::min<std::size_t>(rest.size(), wal_page_size - raw(at) % wal_page_size));
        log.open(format.segment_of(at))
            .segment->read_pieces(format.offset_in_segment(at), {&piece, 1});
        at = at + piece.size();
        rest = rest.subspan(piece.size());
    }
    return bytes;
}

std::string shape_of(const Record& record) {
    std::string shape =
        fmt::format("{}-{}-{:02X}", record.version, rmgr_name(record.rmgr), record.info);
    for (const BlockRef& ref :
         record.blocks.first(std::min<std::size_t>(record.blocks.size(), 4))) {
        shape += fmt::format("-{}{}", ref.id, ref.has_image() ? "i" : "");
    }
    return shape;
}

}  // namespace

void write_record_seeds(FileSystem& fs, const std::string& data_directory, const std::string& wal,
                        const std::string& folder) {
    const DataDirectory directory(fs, data_directory);
    const std::unique_ptr<SegmentSource> source = open_archive(fs, wal, 1);
    const Log log(*source, TimelineHistory(directory.control().checkpoint.timeline));
    std::map<PageId, PageBuffer> pages;
    std::set<std::string> shapes;
    Plan plan;
    WorkerPool pool(1);
    for_each_record(log, {directory.control().checkpoint.redo}, pool, [&](const Record& record) {
        const std::string shape = shape_of(record);
        const bool is_wanted = shapes.insert(shape).second;
        ByteVector seed{raw(record.version)};
        if (is_wanted) {
            append(seed, read_raw_record(log, record));
        }
        plan.clear();
        if (const RecordType* type = RecordTypeIndex::of(record.version).find(record)) {
            type->plan(record, plan);
        }
        for (const PageEffect& effect : plan.lane(0)) {
            const PageId id = page_of(effect);
            const auto [entry, is_new] = pages.try_emplace(id);
            const Page page = entry->second.page();
            if (is_new) {
                ForkFile(directory, id.locator, id.fork, Access::read_only).read(id.block, page);
            }
            if (is_wanted) {
                append(seed, page.bytes());
            }
            // Files are not copied or cut here, so a few pages do not suit their records.
            attempt([&] { pass_gate(effect, page, true); });
        }
        if (is_wanted) {
            write_file(fs, join_path(folder, shape), seed);
        }
        return true;
    });
}

}  // namespace walkit
