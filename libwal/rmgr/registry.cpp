#include "libwal/rmgr/registry.h"

namespace walkit {
namespace {

constexpr std::array<ResourceManager, builtin_rmgr_count> builtin_managers{{
    {"XLOG", 0xF0, xlog_record_types},
    {"Transaction", 0x70, transaction_record_types},
    {"Storage", 0xF0, storage_record_types},
    {"CLOG", 0xF0, clog_record_types},
    {"Database", 0xF0, database_record_types},
    {"Tablespace", 0xF0, tablespace_record_types},
    {"MultiXact", 0xF0, multixact_record_types},
    {"RelMap", 0xF0, relmap_record_types},
    {"Standby", 0xF0, standby_record_types},
    {"Heap2", 0xF0, heap2_record_types},
    {"Heap", 0xF0, heap_record_types},
    {"Btree", 0xF0, btree_record_types},
    {"Hash", 0xF0, hash_record_types},
    {"Gin", 0xF0, gin_record_types},
    {"Gist", 0xF0, gist_record_types},
    {"Sequence", 0xF0, sequence_record_types},
    {"SPGist", 0xF0, spgist_record_types},
    {"BRIN", 0xF0, brin_record_types},
    {"CommitTs", 0xF0, commit_ts_record_types},
    {"ReplicationOrigin", 0xF0, replication_origin_record_types},
    {"Generic", 0x00, generic_record_types},
    {"LogicalMessage", 0xF0, logical_message_record_types},
}};

}  // namespace

std::span<const ResourceManager> resource_managers() {
    return builtin_managers;
}

std::string rmgr_name(RmgrId id) {
    return raw(id) < builtin_rmgr_count ? std::string(builtin_managers[raw(id)].name)
                                        : fmt::format("custom{:03}", raw(id));
}

const RecordTypeIndex& RecordTypeIndex::of(PgVersion version) {
    static const auto indexes = [] {
        std::array<RecordTypeIndex, releases.size()> all;
        for (std::size_t rmgr = 0; rmgr < builtin_rmgr_count; ++rmgr) {
            const ResourceManager& manager = builtin_managers[rmgr];
            for (const RecordType& type : manager.types()) {
                for (std::size_t nibble = 0; nibble < 16; ++nibble) {
                    if ((nibble << 4 & manager.opcode_mask) != type.opcode) {
                        continue;
                    }
                    for (auto index = release_index(type.since); index <= release_index(type.until);
                         ++index) {
                        all[index].types_[rmgr][nibble] = &type;
                    }
                }
            }
        }
        return all;
    }();
    return indexes[release_index(version)];
}

std::string record_label(const Record& record) {
    const RecordType* const type = RecordTypeIndex::of(record.version).find(record);
    const std::string name =
        type != nullptr ? std::string(type->name) : fmt::format("0x{:02X}", record.opcode());
    return fmt::format("{}/{} record at {}", rmgr_name(record.rmgr), name, record.lsn);
}

}  // namespace walkit
