#include "libwal/load/load_dump.h"

#include <algorithm>
#include <map>
#include <set>

#include "heapfile/base/error.h"
#include "heapfile/catalog/partition_tree.h"
#include "heapfile/types/identifier.h"
#include "libwal/load/input/dump/pg_dump.h"
#include "libwal/load/input/reject_file.h"
#include "libwal/load/loader.h"

namespace walkit {
namespace {

class DumpLoad {
public:
    DumpLoad(FileSystem& fs, const LoadOptions& options, const DumpChoice& choice)
        : choice_(choice),
          loader_(fs, options),
          database_(loader_.database()),
          version_(read_control_file(fs, options.data_directory).version),
          dump_(open_pg_dump(fs, choice.path, loader_.encoding())) {
        for (const Relation& relation : loader_.catalog().relations(database_.oid)) {
            if (relation.row.persistence != Persistence::temporary) {
                by_name_[{relation.name.schema, relation.name.relation}] = &relation;
            }
        }
        pick_tables();
    }

    LoadSummary run() {
        // Refusals come before the first row, wherever the dump lists its tables.
        for (const DumpedTable& table : dump_->listed_tables()) {
            target_of(table);
        }
        const CopyFormat format({.is_dump = true});
        while (const std::optional<DumpedTable> table = dump_->next_table()) {
            if (LoadTarget* target = target_of(*table)) {
                loader_.copy(*target, dump_->open_rows(), format, choice_.freezes_empty_tables);
                loader_.close(*target);
            }
        }
        require_rows_of_picked_tables();
        const DumpExtras& extras = dump_->extras();
        if (targets_.empty() && extras.sequences.empty()) {
            throw Error(R"("{}" holds no table's rows: it is no dump, or one of the schema alone)",
                        choice_.path);
        }
        for (const DumpedSequence& sequence : extras.sequences) {
            if (const Relation* found = find(sequence.name, "sequence")) {
                if (found->row.kind != RelationKind::sequence) {
                    throw Error("{} is a sequence in the dump, but a {} here",
                                sql_name(sequence.name), kind_name(found->row.kind));
                }
                loader_.set_sequence(*found, sequence.last_value, sequence.is_called);
            }
        }
        LoadSummary summary = loader_.commit();
        if (choice_.tables.empty()) {
            name_what_is_left(extras, summary);
        }
        return summary;
    }

private:
    std::string sql_name(const DumpedName& name) const {
        return sql_identifier(name.schema, version_) + '.' + sql_identifier(name.name, version_);
    }

    void pick_tables() {
        if (choice_.tables.empty()) {
            return;
        }
        const Catalog& catalog = loader_.catalog();
        PartitionTree partitions(catalog, database_.oid);
        for (const std::string& typed : choice_.tables) {
            std::set<Oid>& members = picks_[typed];
            for (const Relation* member : partitions.members_of(loader_.find_relation(typed))) {
                members.insert(member->row.oid);
            }
            picked_.insert(members.begin(), members.end());
        }
        std::vector<Oid> sequences;
        catalog.scan(database_.oid, "pg_depend", [&](const RowValues& row) {
            if (row.get<Oid>("classid") == catalog_oid::pg_class &&
                row.get<Oid>("refclassid") == catalog_oid::pg_class &&
                picked_.contains(row.get<Oid>("refobjid"))) {
                const Relation* owned = catalog.find(database_.oid, row.get<Oid>("objid"));
                if (owned != nullptr && owned->row.kind == RelationKind::sequence) {
                    sequences.push_back(owned->row.oid);
                }
            }
        });
        picked_.insert(sequences.begin(), sequences.end());
    }

    void require_rows_of_picked_tables() const {
        for (const auto& [typed, members] : picks_) {
            const std::set<Oid>& tables = members;
            if (std::ranges::none_of(targets_, [&](const auto& target) {
                    return tables.contains(target.first.first);
                })) {
                throw Error(R"("{}" holds no rows for {})", choice_.path, typed);
            }
        }
    }

    /// Null for what was not picked.
    const Relation* find(const DumpedName& name, std::string_view kind) const {
        const auto found = by_name_.find({name.schema, name.name});
        if (!choice_.tables.empty()) {
            return found != by_name_.end() && picked_.contains(found->second->row.oid)
                       ? found->second
                       : nullptr;
        }
        if (found == by_name_.end()) {
            throw Error(
                R"(the dump has the {} {}, but database "{}" has not; restore the schema first, )"
                "with pg_restore --schema-only, or pick tables with --table",
                kind, sql_name(name), database_.name);
        }
        return found->second;
    }

    LoadTarget* target_of(const DumpedTable& dumped) {
        const Relation* table = find(dumped.name, "table");
        if (table == nullptr) {
            return nullptr;
        }
        LoadTarget*& target = targets_[{table->row.oid, dumped.columns}];
        if (target == nullptr) {
            target = &loader_.prepare(
                *table, dumped.columns,
                choice_.freezes_empty_tables ? Freezing::if_empty : Freezing::never);
        }
        return target;
    }

    void name_what_is_left(const DumpExtras& extras, LoadSummary& summary) const {
        for (const DumpedName& view : extras.materialized_views) {
            summary.skipped.push_back("the materialized view " + sql_name(view));
            summary.follow_up.push_back(
                fmt::format("REFRESH MATERIALIZED VIEW {};", sql_name(view)));
        }
        if (extras.has_large_objects) {
            summary.skipped.emplace_back("the large objects");
            summary.follow_up.push_back(dump_->large_object_command(database_.name));
        }
    }

    const DumpChoice& choice_;
    Loader loader_;
    const DatabaseRow& database_;
    PgVersion version_;
    std::unique_ptr<PgDump> dump_;
    std::map<std::pair<std::string, std::string>, const Relation*> by_name_;
    std::map<std::string, std::set<Oid>> picks_;
    std::set<Oid> picked_;
    std::map<std::pair<Oid, std::vector<std::string>>, LoadTarget*> targets_;
};

}  // namespace

LoadSummary load_dump(FileSystem& fs, LoadOptions options, const DumpChoice& choice) {
    require_rejects_outside(fs, options.rejects, choice.path, "the dump");
    options.from_dump = true;
    return DumpLoad(fs, options, choice).run();
}

}  // namespace walkit
