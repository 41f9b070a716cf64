#include "heapfile/check/repair.h"

#include "heapfile/base/error.h"
#include "heapfile/heap/visibility_map.h"
#include "heapfile/inspect/cluster_position.h"
#include "heapfile/io/files.h"
#include "heapfile/page/checksum.h"

namespace walkit {
namespace {

using WrongBlocks = std::map<BlockNumber, WrongBits>;

/// The server and its tools pass over files with this prefix, should a crash leave one.
constexpr std::string_view staging_name = "pgsql_tmp.pagediff";

/// A page's bits and its checksum lie in different sectors, and no WAL stands behind this change
/// to mend a torn write. So the file is replaced whole.
void repair_map_file(const DataDirectory& cluster, const MeasuredFile& file, std::uint32_t segment,
                     const WrongBlocks& wrong) {
    FileSystem& fs = cluster.fs();
    ByteVector bytes = read_file(fs, file.path, file.size);
    bytes.resize(std::size_t{file.block_count()} * page_size);
    std::map<BlockNumber, Page> changed;
    for (const auto& [heap_block, bits] : wrong) {
        const BlockNumber block = visibility_map_block(heap_block);
        if (bits.map_bits != 0 && raw(block) / blocks_per_segment == segment) {
            const Page page(&bytes.at(raw(block) % blocks_per_segment * page_size));
            clear_visibility_bits(page, heap_block, bits.map_bits);
            changed.emplace(block, page);
        }
    }
    if (changed.empty()) {
        return;
    }
    for (const auto& [block, page] : changed) {
        if (cluster.control().has_checksums) {
            set_checksum(page, block);
        }
    }
    const std::string directory = parent_path(file.path);
    const std::string staged = join_path(directory, staging_name);
    try {
        write_file(fs, staged, bytes);
        fs.copy_ownership(file.path, staged);
        fs.rename(staged, file.path);
    } catch (const IoError&) {
        fs.remove(staged);
        throw;
    }
    fs.sync_directory(directory);
}

/// Only the header is written: flag and checksum share its sector, which a disk writes whole.
void repair_heap_file(const DataDirectory& cluster, const MeasuredFile& stored,
                      std::uint32_t segment, const WrongBlocks& wrong) {
    std::unique_ptr<File> file;
    PageBuffer buffer;
    const Page page = buffer.page();
    for (auto entry = wrong.lower_bound(BlockNumber{segment * blocks_per_segment});
         entry != wrong.end() && raw(entry->first) / blocks_per_segment == segment; ++entry) {
        const auto& [block, bits] = *entry;
        if (!bits.page_flag) {
            continue;
        }
        if (!file) {
            file = cluster.fs().open(stored.path, OpenMode::update);
        }
        const std::uint64_t offset = std::uint64_t{raw(block) % blocks_per_segment} * page_size;
        page.zero();
        file->read(offset, page.bytes());
        page.set_flag(PageFlag::all_visible, false);
        if (cluster.control().has_checksums) {
            set_checksum(page, block);
        }
        file->write(offset, page.bytes().first(page_header_size));
    }
    if (file) {
        file->sync();
    }
}

}  // namespace

void require_repairable(const DataDirectory& cluster) {
    const ClusterPosition position = ClusterPosition::of(cluster);
    if (position.state == ClusterPosition::State::needs_recovery) {
        throw Error("nothing was repaired: {}", position.caution());
    }
}

void repair_cluster(const StoredRelations& stored, CheckResult& checked) {
    const DataDirectory& cluster = stored.cluster.value();
    require_repairable(cluster);
    FindingReport& report = checked.report;
    report.mode = FindingReport::Mode::repair;
    if (!checked.doubted_status_files.empty()) {
        report.notes.push_back(
            fmt::format(R"(nothing was repaired: "{}" is needed to judge the bits, and has a )"
                        "finding itself",
                        checked.doubted_status_files.front()));
        return;
    }
    std::uint64_t map_entries = 0;
    std::uint64_t page_flags = 0;
    for (const auto& [locator, wrong] : checked.wrong_bits) {
        // The map goes first: a flag without its bit is legal, but not a bit without its flag.
        const StoredRelation& relation = stored.relations.at(locator);
        for (const auto& [segment, file] : relation[Fork::visibility].segments) {
            repair_map_file(cluster, file, segment, wrong);
        }
        for (const auto& [segment, file] : relation[Fork::main].segments) {
            repair_heap_file(cluster, file, segment, wrong);
        }
        for (const auto& [block, bits] : wrong) {
            map_entries += bits.map_bits != 0 ? 1 : 0;
            page_flags += bits.page_flag ? 1 : 0;
            report.repaired += bits.finding_count;
        }
    }
    for (Subject& subject : report.subjects) {
        for (Finding& finding : subject.findings.listed) {
            finding.repaired = is_repairable(finding.problem);
        }
    }
    if (report.repaired != 0) {
        report.notes.push_back(fmt::format("cleared the map bits of {} and PD_ALL_VISIBLE on {}",
                                           counted(map_entries, "block"),
                                           counted(page_flags, "page")));
        report.notes.emplace_back(
            "these changes are not in WAL: each standby needs the same repair, and the next "
            "backup should be a full one");
    }
}

}  // namespace walkit
