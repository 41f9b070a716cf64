#include "heapfile/compare/state_diff.h"
#include "heapfile/base/text_buffer.h"

#include <charconv>
#include <map>
#include <set>

#include "heapfile/base/error.h"
#include "heapfile/base/timestamp.h"
#include "heapfile/cluster/relation_map.h"
#include "heapfile/cluster/status/commit_timestamps.h"
#include "heapfile/cluster/status/multixact.h"
#include "heapfile/cluster/status/transaction_status.h"
#include "heapfile/inspect/cluster_position.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

/// An SLRU's page as an array of entries.
struct SlruLayout {
    std::string_view directory;
    std::string_view entry_name;
    std::uint32_t entries_per_page;
    std::string (*text)(const Byte* page, std::uint32_t entry);
};

std::string status_text(const Byte* page, std::uint32_t entry) {
    static constexpr std::array<const char*, 4> names{"in progress", "committed", "aborted",
                                                      "sub-committed"};
    return names.at(page[entry / 4] >> entry % 4 * 2 & 3);
}

std::string offset_text(const Byte* page, std::uint32_t entry) {
    return std::to_string(load<std::uint32_t>(page + entry * sizeof(std::uint32_t)));
}

/// Members come in groups: the lock modes of four, then their four xids.
constexpr std::size_t member_group_size = 4 + 4 * sizeof(Xid);

std::string member_text(const Byte* page, std::uint32_t entry) {
    const Byte* group = page + entry / 4 * member_group_size;
    return fmt::format("xid {} in lock mode {}", load<Xid>(group + 4 + entry % 4 * sizeof(Xid)),
                       group[entry % 4]);
}

std::string commit_time_text(const Byte* page, std::uint32_t entry) {
    const Bytes bytes(page + entry * CommitTimestamps::entry_size, CommitTimestamps::entry_size);
    return all_zero(bytes)
               ? "none"
               : fmt::format("{} at origin {}", to_iso8601(load<Timestamp>(bytes.data())),
                             load<std::uint16_t>(&bytes[sizeof(Timestamp)]));
}

constexpr std::array<SlruLayout, 4> slru_layouts{{
    {"pg_xact", "transaction", TransactionLog::xids_per_page, status_text},
    {"pg_multixact/offsets", "first member of multixact", MultiXactLog::offsets_per_page,
     offset_text},
    {"pg_multixact/members", "member", page_size / member_group_size * 4, member_text},
    {"pg_commit_ts", "commit time of transaction", CommitTimestamps::xids_per_page,
     commit_time_text},
}};

class StateComparison {
public:
    StateComparison(const DataDirectory& a, const DataDirectory& b, RelationNames& names,
                    MaskProfile profile, std::size_t limit)
        : a_(&a), b_(&b), names_(&names), profile_(profile), limit_(limit) {}

    std::vector<Subject> run() && {
        for (const SlruLayout& layout : slru_layouts) {
            for (const std::string& name : names_in_either(layout.directory)) {
                compare_slru_file(layout, name);
            }
        }
        // These files are written at checkpoints; in between, WAL alone knows.
        if (ClusterPosition::of(*a_).state == ClusterPosition::State::settled &&
            ClusterPosition::of(*b_).state == ClusterPosition::State::settled) {
            compare_prepared_transactions();
        }
        std::set<std::pair<Oid, Oid>> databases;
        for (const DataDirectory* cluster : {a_, b_}) {
            for (const DatabaseDirectory& directory : cluster->database_directories()) {
                databases.emplace(directory.tablespace, directory.database);
            }
        }
        for (const auto& [tablespace, database] : databases) {
            compare_relation_maps(tablespace, database);
        }
        return std::move(subjects_);
    }

private:
    void note(std::string_view subject, std::string field, std::string a, std::string b) {
        if (a == b) {
            return;
        }
        if (subjects_.empty() || subjects_.back().path != subject) {
            subjects_.push_back({std::string(subject), std::string(subject)});
            subjects_.back().findings.quota = limit_;
        }
        subjects_.back().findings.add({.problem = Problem::differs,
                                       .field = std::move(field),
                                       .a = std::move(a),
                                       .b = std::move(b)});
    }

    std::set<std::string> names_in_either(std::string_view directory) const {
        std::set<std::string> names;
        for (const DataDirectory* cluster : {a_, b_}) {
            for (DirectoryEntry& entry : cluster->fs().list(cluster->path(directory))) {
                if (entry.name.find_first_not_of("0123456789ABCDEF") == std::string::npos) {
                    names.insert(std::move(entry.name));
                }
            }
        }
        return names;
    }

    static std::string size_text(const std::optional<ByteVector>& file) {
        return file ? counted(file->size(), "byte") : "absent";
    }

    void compare_slru_file(const SlruLayout& layout, const std::string& name) {
        constexpr std::size_t full_size = Slru::pages_per_file * page_size;
        const std::string path = join_path(layout.directory, name);
        const auto a_file = try_read_file(a_->fs(), a_->path(path), full_size);
        const auto b_file = try_read_file(b_->fs(), b_->path(path), full_size);
        if (a_file == b_file) {
            return;
        }
        if (!hides(profile_, Mask::unused_page)) {
            note(layout.directory, "file " + name, size_text(a_file), size_text(b_file));
        }
        ByteVector a = a_file.value_or(ByteVector{});
        ByteVector b = b_file.value_or(ByteVector{});
        a.resize(full_size);
        b.resize(full_size);
        std::uint64_t file_number = 0;
        std::from_chars(name.data(), name.data() + name.size(), file_number, 16);
        for (std::size_t page = 0; page < Slru::pages_per_file; ++page) {
            const Byte* a_page = &a[page * page_size];
            const Byte* b_page = &b[page * page_size];
            if (std::memcmp(a_page, b_page, page_size) == 0) {
                continue;
            }
            const std::uint64_t first =
                (file_number * Slru::pages_per_file + page) * layout.entries_per_page;
            for (std::uint32_t entry = 0; entry < layout.entries_per_page; ++entry) {
                std::string a_text = layout.text(a_page, entry);
                std::string b_text = layout.text(b_page, entry);
                if (a_text != b_text && !is_unused_offset(layout, first + entry, a_text, b_text)) {
                    note(layout.directory, fmt::format("{} {}", layout.entry_name, first + entry),
                         std::move(a_text), std::move(b_text));
                }
            }
        }
    }

    /// Only newer minor releases store, ahead of time, where the next multixact will start.
    bool is_unused_offset(const SlruLayout& layout, std::uint64_t multi, std::string_view a,
                          std::string_view b) const {
        return layout.text == offset_text && hides(profile_, Mask::unused_space) &&
               (a == "0" || b == "0") && multi == raw(a_->control().checkpoint.next_multi) &&
               multi == raw(b_->control().checkpoint.next_multi);
    }

    void compare_prepared_transactions() {
        constexpr std::size_t largest_state = 1 << 30;
        for (const std::string& name : names_in_either("pg_twophase")) {
            const auto state_text = [&name](const DataDirectory& cluster) {
                const auto file = try_read_file(
                    cluster.fs(), cluster.path(join_path("pg_twophase", name)), largest_state);
                // The file ends in its own CRC, so a CRC over all of it would be a constant.
                return file ? fmt::format("{} with hash {:016X}", size_text(file),
                                          std::hash<std::string_view>{}(as_text(*file)))
                            : size_text(file);
            };
            note("pg_twophase", "file " + name, state_text(*a_), state_text(*b_));
        }
    }

    /// Each entry under its label, or the reason why there are none.
    static std::map<std::string, std::string> map_entries(const DataDirectory& cluster,
                                                          Oid tablespace, Oid database) {
        std::map<std::string, std::string> entries;
        if (!cluster.fs().exists(relation_map_path(cluster, tablespace, database))) {
            return entries;
        }
        try {
            for (const auto& entry : RelationMap::read(cluster, tablespace, database).entries) {
                entries[fmt::format("file of catalog {}", entry.relation)] =
                    std::to_string(raw(entry.file_number));
            }
        } catch (const DataError& error) {
            entries["damage"] = error.what();
        }
        return entries;
    }

    void compare_relation_maps(Oid tablespace, Oid database) {
        std::map<std::string, std::string> a = map_entries(*a_, tablespace, database);
        std::map<std::string, std::string> b = map_entries(*b_, tablespace, database);
        // CREATE DATABASE or SET TABLESPACE that never committed may leave a copy on one side.
        if (a != b && hides(profile_, Mask::unused_page) &&
            names_->is_no_database_home(tablespace, database)) {
            return;
        }
        const std::string path =
            join_path(parent_path(a_->relative_path({tablespace, database, Oid::invalid})),
                      "pg_filenode.map");
        for (const auto& entry : b) {
            a.try_emplace(entry.first, "absent");
        }
        for (const auto& [label, value] : a) {
            note(path, label, value, b.try_emplace(label, "absent").first->second);
        }
    }

    const DataDirectory* a_;
    const DataDirectory* b_;
    RelationNames* names_;
    MaskProfile profile_;
    std::size_t limit_;
    std::vector<Subject> subjects_;
};

}  // namespace

std::vector<Subject> compare_cluster_state(const DataDirectory& a, const DataDirectory& b,
                                           RelationNames& names, MaskProfile profile,
                                           std::size_t limit) {
    return StateComparison(a, b, names, profile, limit).run();
}

}  // namespace walkit
