// The built-in resource managers and their record types.
#pragma once

#include "libwal/rmgr/record_type.h"

namespace walkit {

// Each is defined in its manager's folder.
RecordTypes xlog_record_types();
RecordTypes transaction_record_types();
RecordTypes storage_record_types();
RecordTypes clog_record_types();
RecordTypes database_record_types();
RecordTypes tablespace_record_types();
RecordTypes multixact_record_types();
RecordTypes relmap_record_types();
RecordTypes standby_record_types();
RecordTypes heap2_record_types();
RecordTypes heap_record_types();
RecordTypes btree_record_types();
RecordTypes hash_record_types();
RecordTypes gin_record_types();
RecordTypes gist_record_types();
RecordTypes sequence_record_types();
RecordTypes spgist_record_types();
RecordTypes brin_record_types();
RecordTypes commit_ts_record_types();
RecordTypes replication_origin_record_types();
RecordTypes generic_record_types();
RecordTypes logical_message_record_types();

struct ResourceManager {
    std::string_view name;     ///< As pg_waldump prints it.
    std::uint8_t opcode_mask;  ///< The bits of the info byte that choose the record type.
    RecordTypes (*types)();
};

/// Indexed by RmgrId.
std::span<const ResourceManager> resource_managers();

/// "Heap2", or "custom128" for an extension's.
std::string rmgr_name(RmgrId id);

/// Finds record types in one step.
class RecordTypeIndex {
public:
    static const RecordTypeIndex& of(PgVersion version);

    /// Null if the release has no such record, or if it belongs to an extension.
    const RecordType* find(RmgrId rmgr, std::uint8_t info) const {
        return raw(rmgr) < builtin_rmgr_count ? types_[raw(rmgr)][info >> 4] : nullptr;
    }
    const RecordType* find(const Record& record) const { return find(record.rmgr, record.info); }

private:
    std::array<std::array<const RecordType*, 16>, builtin_rmgr_count> types_{};
};

/// "Heap2/VISIBLE record at 0/3000128", for messages.
std::string record_label(const Record& record);

}  // namespace walkit
