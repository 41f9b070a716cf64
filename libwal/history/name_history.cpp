#include "libwal/history/name_history.h"

#include <algorithm>

#include "heapfile/base/error.h"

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

std::vector<const NamedFile*> NameHistory::files_of(const NamePattern& pattern) const {
    std::vector<const NamedFile*> files;
    for (const auto& [relation, periods] : by_relation_) {
        if (std::any_of(periods.begin(), periods.end(), [&](std::size_t index) {
                return pattern.matches(contents_.files[index].name);
            })) {
            for (const std::size_t index : periods) {
                files.push_back(&contents_.files[index]);
            }
        }
    }
    return files;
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

std::set<Oid> NameHistory::databases_named(std::string_view name) const {
    std::set<Oid> found;
    for (const NamedFile& file : contents_.files) {
        if (file.database != Oid::invalid &&
            (file.name.database == name || std::to_string(raw(file.database)) == name)) {
            found.insert(file.database);
        }
    }
    if (found.empty()) {
        throw Error(R"(there is no database "{}" in the data directory or the WAL)", name);
    }
    return found;
}

}  // namespace walkit
