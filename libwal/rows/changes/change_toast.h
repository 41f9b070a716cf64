// The TOAST values that changes point to. Those that were written or deleted in the WAL are kept as
// it is read. One that stayed as it was is not in the WAL, and is sought in the data directory.
#pragma once

#include "heapfile/catalog/table.h"
#include "heapfile/catalog/toast_reader.h"
#include "libwal/history/name_history.h"

namespace walkit {

class ChangeToast {
public:
    /// `stored` is the source with its tablespaces in reach, and `stored_at` its time.
    ChangeToast(const DataDirectory& stored, Lsn stored_at, const NameHistory& names,
                SpillSpace& space)
        : stored_(&stored), stored_at_(stored_at), names_(&names), space_(&space), chunks_(space) {}

    /// Not while any thread collects.
    void keep(const Locator& file, Lsn lsn, const ToastChunk& chunk);
    /// Any threads may call this at once. `buffer` is scratch space.
    void collect(const Table& table, const ToastPointer& pointer, ToastAssembly& assembly,
                 ByteVector& buffer);

private:
    /// Chunks of one value that lie together in chunks_, each after its number and its size.
    struct Run {
        Locator file;
        Lsn lsn;
        std::uint64_t offset;
        std::uint32_t size;
    };

    static std::uint64_t key_of(Oid database, Oid value) {
        return std::uint64_t{raw(database)} << 32 | raw(value);
    }
    const ToastDirectory& stored_directory(const Locator& file);

    const DataDirectory* stored_;
    Lsn stored_at_;
    const NameHistory* names_;
    SpillSpace* space_;
    Spool chunks_;
    std::unordered_multimap<std::uint64_t, Run> runs_;
    std::pair<const std::uint64_t, Run>* last_run_ = nullptr;
    std::mutex mutex_;
    std::map<Locator, ToastDirectory> directories_;
};

}  // namespace walkit
