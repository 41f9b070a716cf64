// What the resource managers that change no pages share: reading main data, and planning.
#pragma once

#include "heapfile/base/cursor.h"
#include "heapfile/base/error.h"
#include "libwal/rmgr/record_type.h"

namespace walkit {

class MainData : public Cursor {
public:
    explicit MainData(const Record& record) : Cursor(record.main_data), version_(record.version) {}

    /// An array after its 4-byte count.
    template <Plain T>
    PackedArray<T> read_counted() {
        return read_array<T>(read<std::uint32_t>());
    }

    /// The number of a page of pg_xact or its like, which 17 widened.
    std::int64_t read_slru_page() {
        const std::int64_t page =
            version_ >= PgVersion::v17 ? read<std::int64_t>() : read<std::int32_t>();
        if (page < 0 || page > INT32_MAX) {
            throw DataError("{} is not a possible page number", page);
        }
        return page;
    }

    /// Hands `decoded` back if no byte is left over.
    template <class Decoded>
    Decoded finish(const Decoded& decoded) const {
        expect_end();
        return decoded;
    }

private:
    PgVersion version_;
};

template <class Decoded>
using DecodedRedo = void (*)(const Decoded&, const Record&, ClusterState&);

template <class Decoded, DecodedRedo<Decoded> Redo>
void decode_and_redo(const Record& record, ClusterState& state) {
    Redo(Decoded::decode(record), record, state);
}

// The planners decode once ahead of redo, so that a malformed record is refused before it, or
// anything planned with it, changes the cluster.
template <class Decoded, DecodedRedo<Decoded> Redo>
void plan_cluster_change(const Record& record, Plan& plan) {
    Decoded::decode(record);
    plan.change_cluster(record, decode_and_redo<Decoded, Redo>);
}

template <class Decoded, DecodedRedo<Decoded> Redo>
void plan_barrier(const Record& record, Plan& plan) {
    Decoded::decode(record);
    plan.barrier(record, decode_and_redo<Decoded, Redo>);
}

/// The row for a record whose redo runs beside page effects.
template <class Decoded, DecodedRedo<Decoded> Redo>
constexpr RecordType cluster_record_type(std::uint8_t opcode, std::string_view name,
                                         PgVersion since = PgVersion::oldest,
                                         PgVersion until = PgVersion::newest) {
    return record_type<Decoded>(opcode, name, plan_cluster_change<Decoded, Redo>, since, until);
}

/// The row for a record whose redo is a barrier.
template <class Decoded, DecodedRedo<Decoded> Redo>
constexpr RecordType barrier_record_type(std::uint8_t opcode, std::string_view name,
                                         PgVersion since = PgVersion::oldest,
                                         PgVersion until = PgVersion::newest) {
    return record_type<Decoded>(opcode, name, plan_barrier<Decoded, Redo>, since, until);
}

}  // namespace walkit
