// The records that create and cut a relation's files. Removal is part of a commit or an abort.
#pragma once

#include "libwal/rmgr/record_type.h"
#include "libwal/rmgr/relation_storage.h"

namespace walkit {

namespace storage_opcode {
inline constexpr std::uint8_t create = 0x10;
inline constexpr std::uint8_t truncate = 0x20;
}  // namespace storage_opcode

struct StorageCreate {
    Locator locator;
    Fork fork;

    static StorageCreate decode(const Record& record);
    ByteVector encode() const;
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

struct StorageTruncate {
    static constexpr std::uint32_t main_fork = 0x01;
    static constexpr std::uint32_t visibility_map = 0x02;
    static constexpr std::uint32_t free_space_map = 0x04;

    std::uint32_t blocks;  ///< Of the main fork; the maps are cut to match.
    Locator locator;
    std::uint32_t forks;

    static StorageTruncate decode(const Record& record);
    void apply(RelationStorage& storage) const;
    ByteVector encode() const;
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

}  // namespace walkit
