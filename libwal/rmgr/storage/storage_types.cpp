#include "heapfile/heap/free_space_map.h"
#include "heapfile/heap/visibility_map.h"
#include "libwal/rmgr/cluster_state.h"
#include "libwal/rmgr/main_data.h"
#include "libwal/rmgr/registry.h"
#include "libwal/rmgr/storage/storage_records.h"

namespace walkit {

StorageCreate StorageCreate::decode(const Record& record) {
    MainData in(record);
    const auto locator = in.read<Locator>();
    const auto fork = in.read<std::uint32_t>();
    if (fork >= fork_count) {
        throw DataError("there is no fork {}", fork);
    }
    return in.finish(StorageCreate{locator, static_cast<Fork>(fork)});
}

ByteVector StorageCreate::encode() const {
    ByteVector data;
    append_value(data, locator);
    append_value(data, std::uint32_t{raw(fork)});
    return data;
}

void StorageCreate::describe(const Record& record, TextBuffer& out) const {
    out.put(relative_relation_path(record.version, locator, fork));
}

void StorageCreate::write_fields(JsonWriter& json) const {
    json.field("relation", locator);
    json.field("fork", fork);
}

StorageTruncate StorageTruncate::decode(const Record& record) {
    MainData in(record);
    return in.finish(
        StorageTruncate{in.read<std::uint32_t>(), in.read<Locator>(), in.read<std::uint32_t>()});
}

ByteVector StorageTruncate::encode() const {
    ByteVector data;
    append_value(data, blocks);
    append_value(data, locator);
    append_value(data, forks);
    return data;
}

void StorageTruncate::describe(const Record& record, TextBuffer& out) const {
    out.put(relative_relation_path(record.version, locator), " to ", blocks, " blocks flags ",
            static_cast<std::int32_t>(forks));
}

void StorageTruncate::write_fields(JsonWriter& json) const {
    static constexpr std::array<FlagName, 3> names{
        {{main_fork, "main"}, {free_space_map, "fsm"}, {visibility_map, "vm"}}};
    json.field("relation", locator);
    json.field("blocks", blocks);
    json.flags("forks", forks, names);
}

void StorageTruncate::apply(RelationStorage& storage) const {
    storage.create_fork(locator, Fork::main);
    if ((forks & main_fork) != 0) {
        storage.fork_pages(locator, Fork::main)->truncate(blocks);
    }
    if ((forks & free_space_map) != 0) {
        truncate_free_space_map(*storage.fork_pages(locator, Fork::free_space), blocks);
    }
    if ((forks & visibility_map) != 0) {
        truncate_visibility_map(*storage.fork_pages(locator, Fork::visibility), blocks);
    }
}

namespace {

void redo_storage_create(const StorageCreate& create, const Record& /*record*/,
                         ClusterState& state) {
    state.storage().create_fork(create.locator, create.fork);
}

void redo_storage_truncate(const StorageTruncate& cut, const Record& /*record*/,
                           ClusterState& state) {
    cut.apply(state.storage());
}

}  // namespace

RecordTypes storage_record_types() {
    static constexpr std::array types{
        barrier_record_type<StorageCreate, redo_storage_create>(storage_opcode::create, "CREATE"),
        barrier_record_type<StorageTruncate, redo_storage_truncate>(storage_opcode::truncate,
                                                                    "TRUNCATE"),
    };
    return types;
}

}  // namespace walkit
