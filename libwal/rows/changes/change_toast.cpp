#include "libwal/rows/changes/change_toast.h"

#include "heapfile/base/cursor.h"

namespace walkit {

void ChangeToast::keep(const Locator& file, Lsn lsn, const ToastChunk& chunk) {
    constexpr std::uint32_t longest_run = 1 << 20;
    const std::uint64_t key = key_of(file.database, chunk.value);
    if (last_run_ == nullptr || last_run_->first != key || last_run_->second.file != file ||
        last_run_->second.size > longest_run) {
        last_run_ = &*runs_.emplace(key, Run{file, lsn, chunks_.size(), 0});
    }
    chunks_.append(bytes_of(chunk.number));
    chunks_.append(bytes_of(static_cast<std::uint32_t>(chunk.data.size())));
    chunks_.append(chunk.data);
    last_run_->second.size = static_cast<std::uint32_t>(chunks_.size() - last_run_->second.offset);
}

const ToastDirectory& ChangeToast::stored_directory(const Locator& file) {
    const std::scoped_lock lock(mutex_);
    WorkerPool pool(1);
    return directories_
        .try_emplace(file, stored_->fs(), stored_->relation_path(file),
                     stored_->control().has_checksums, *space_, pool)
        .first->second;
}

void ChangeToast::collect(const Table& table, const ToastPointer& pointer, ToastAssembly& assembly,
                          ByteVector& buffer) {
    const Oid database = table.relation->database;
    const auto [first, last] = runs_.equal_range(key_of(database, pointer.value));
    for (auto entry = first; entry != last && !assembly.is_whole(); ++entry) {
        const Run& run = entry->second;
        // Once oids have wrapped around, another table may have a value of the same number.
        const NamedFile* named = names_->find(run.file, run.lsn);
        if (run.file != table.toast &&
            (named == nullptr || named->toast_owner != table.relation->row.oid)) {
            continue;
        }
        buffer.resize(run.size);
        chunks_.read(run.offset, buffer);
        for (Cursor in(buffer); !in.at_end();) {
            assembly.add(
                {pointer.value, in.read<std::uint32_t>(), in.read_bytes(in.read<std::uint32_t>())});
        }
    }
    if (assembly.is_whole()) {
        return;
    }
    const NamedFile* stored = names_->find(database, pointer.toast_table, stored_at_);
    if (const std::optional<Locator> file = stored != nullptr ? stored->locator : table.toast) {
        stored_directory(*file).collect(pointer.value, assembly, buffer);
    }
}

}  // namespace walkit
