#include "libwal/history/name_history.h"

#include <algorithm>

namespace walkit {

std::string_view action_name(SchemaChange::Action action) {
    constexpr std::array<std::string_view, 5> names{"CREATE", "DROP", "TRUNCATE", "REWRITE",
                                                    "RENAME"};
    return names.at(raw(action));
}

NameHistory::NameHistory(Contents contents) : contents_(std::move(contents)) {
    std::vector<NamedFile>& files = contents_.files;
    std::stable_sort(files.begin(), files.end(), [](const NamedFile& left, const NamedFile& right) {
        return left.from < right.from;
    });
    for (std::size_t index = 0; index < files.size(); ++index) {
        by_locator_[files[index].locator].push_back(index);
        by_relation_[{files[index].database, files[index].relation}].push_back(index);
    }
}

const NamedFile* NameHistory::pick(const Periods& periods, Lsn lsn) const {
    if (lsn > contents_.known_until) {
        return nullptr;
    }
    // The first that has not ended: between two, the records belong to the one being made.
    const auto found =
        std::partition_point(periods.begin(), periods.end() - 1,
                             [&](std::size_t index) { return contents_.files[index].until < lsn; });
    return &contents_.files[*found];
}

const NamedFile* NameHistory::find(const Locator& locator, Lsn lsn) const {
    const auto found = by_locator_.find(locator);
    return found == by_locator_.end() ? nullptr : pick(found->second, lsn);
}

const NamedFile* NameHistory::find(Oid database, Oid relation, Lsn lsn) const {
    const auto found = by_relation_.find({database, relation});
    if (found == by_relation_.end()) {
        return nullptr;
    }
    Periods committed = found->second;
    std::erase_if(committed, [&](std::size_t index) { return !contents_.files[index].committed; });
    return pick(committed.empty() ? found->second : committed, lsn);
}

std::span<const Oid> NameHistory::children_of(Oid database, Oid parent) const {
    const auto found = contents_.children.find({database, parent});
    return found == contents_.children.end() ? std::span<const Oid>() : found->second;
}

Lsn NameHistory::files_removed_at(Lsn commit) const {
    const auto found = contents_.database_removals.find(commit);
    return found == contents_.database_removals.end() ? commit : found->second;
}

std::span<const SchemaChange> NameHistory::changes_at(Lsn commit) const {
    const auto found = contents_.changes.find(commit);
    if (found == contents_.changes.end()) {
        return {};
    }
    return found->second;
}

std::span<const ColumnChange> NameHistory::column_changes_at(Lsn commit) const {
    const auto found = contents_.column_changes.find(commit);
    return found == contents_.column_changes.end() ? std::span<const ColumnChange>()
                                                   : found->second;
}

}  // namespace walkit
