// One row for each kind of record: its name, its text, its JSON and its effects.
#pragma once

#include "heapfile/base/json_writer.h"
#include "heapfile/base/text_buffer.h"
#include "libwal/log/record.h"
#include "libwal/rmgr/plan.h"

namespace walkit {

/// Adds a record's effects. Throws DataError if it is malformed.
using Planner = void (*)(const Record&, Plan&);
using BlockDataReader = void (*)(const Record&, const BlockRef&);

struct RecordType {
    std::uint8_t opcode;
    std::string_view name;  ///< As pg_waldump prints it, "+INIT" included.
    PgVersion since;
    PgVersion until;
    /// What pg_waldump prints between the name (and its space) and the block references.
    void (*describe)(const Record&, TextBuffer&);
    /// The record's own fields, into an open object. Their names are the same in all releases.
    void (*write_fields)(const Record&, JsonWriter&);
    Planner plan;
    /// Optional, for a dry run: throws if redo could not read the data for a page that it edits.
    BlockDataReader read_block_data = nullptr;

    constexpr RecordType reading(BlockDataReader reader) const {
        RecordType type = *this;
        type.read_block_data = reader;
        return type;
    }
};

/// For records that redo ignores.
inline void plan_nothing(const Record& /*record*/, Plan& /*plan*/) {}

/// For records that carry nothing but block references.
struct NoFields {
    static NoFields decode(const Record& /*record*/) { return {}; }
    void describe(const Record& /*record*/, TextBuffer& /*out*/) const {}
    void write_fields(JsonWriter& /*json*/) const {}
};

/// The row for a version-neutral struct with the three members that NoFields has.
template <class Decoded>
constexpr RecordType record_type(std::uint8_t opcode, std::string_view name, Planner plan,
                                 PgVersion since = PgVersion::oldest,
                                 PgVersion until = PgVersion::newest) {
    return {
        opcode,
        name,
        since,
        until,
        [](const Record& record, TextBuffer& out) {
            Decoded::decode(record).describe(record, out);
        },
        [](const Record& record, JsonWriter& json) { Decoded::decode(record).write_fields(json); },
        plan};
}

using RecordTypes = std::span<const RecordType>;

}  // namespace walkit
