#include "heapfile/catalog/catalog.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "heapfile/base/text_buffer.h"
#include "heapfile/catalog/catalog_file.h"
#include "heapfile/catalog/toast_reader.h"
#include "heapfile/cluster/relation_map.h"
#include "heapfile/cluster/status/outcomes.h"

namespace walkit {
namespace {

using ColumnsByRelation = std::unordered_map<Oid, std::vector<ColumnRow>>;

struct DatabaseContents {
    std::vector<Relation> relations;
    std::unordered_map<Locator, const Relation*, LocatorHash> by_locator;
    std::optional<ColumnsByRelation> columns;
};

const Relation* find_by_oid(std::span<const Relation> relations, Oid oid) {
    const auto found =
        std::partition_point(relations.begin(), relations.end(),
                             [oid](const Relation& relation) { return relation.row.oid < oid; });
    return found != relations.end() && found->row.oid == oid ? &*found : nullptr;
}

/// Few values of a catalog are toasted, so its TOAST table is read only when one is asked for.
class CatalogToast final : public ToastSource {
public:
    CatalogToast(const DataDirectory& directory, const Relation* toast)
        : directory_(directory), toast_(toast) {}

    void collect(const ToastPointer& pointer, ToastAssembly& assembly) override {
        if (!chunks_ && toast_ != nullptr && toast_->locator) {
            WorkerPool pool(1);
            chunks_.emplace(directory_.fs(), directory_.relation_path(*toast_->locator),
                            directory_.control().has_checksums, space_, pool);
            reader_ = ToastReader(&*chunks_);
        }
        reader_.collect(pointer, assembly);
    }
    std::string explain_lack() const override { return reader_.explain_lack(); }

private:
    const DataDirectory& directory_;
    const Relation* toast_;
    SpillSpace space_{16 << 20};
    std::optional<ToastDirectory> chunks_;
    ToastReader reader_{nullptr};
};

std::string assumed_schema_name(Oid schema) {
    constexpr Oid public_schema{2200};
    if (schema == catalog_schema || schema == public_schema) {
        return schema == catalog_schema ? "pg_catalog" : "public";
    }
    return fmt::format("schema_{}", schema);
}

/// Sorts the columns, and says whether they are numbered 1, 2, 3 and so on.
bool put_in_order(std::vector<ColumnRow>& columns) {
    std::sort(columns.begin(), columns.end(), [](const ColumnRow& left, const ColumnRow& right) {
        return left.number < right.number;
    });
    int expected = 0;
    return std::all_of(columns.begin(), columns.end(),
                       [&](const ColumnRow& column) { return column.number == ++expected; });
}

}  // namespace

/// Every method but the constructor runs under the lock.
class Catalog::Reader {
public:
    Reader(const DataDirectory& directory, OnDamage on_damage, const CatalogTuples* tuples)
        : directory_(&directory), on_damage_(on_damage), tuples_(tuples), judge_(directory) {
        shared_map_ = read_map(global_tablespace, Oid::invalid);
        if (const auto file =
                mapped_file(shared_map_, global_tablespace, {}, catalog_oid::pg_database)) {
            databases_ = live_rows<DatabaseRow>(catalog_oid::pg_database, *file);
        }
        if (on_damage == OnDamage::assume && !problems_.empty()) {
            assume_databases();
        }
        std::sort(databases_.begin(), databases_.end(),
                  [](const auto& left, const auto& right) { return left.oid < right.oid; });
    }

    /// A visitor of scan may ask further questions.
    std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(mutex_); }
    const DataDirectory& directory() const { return *directory_; }
    const std::vector<DatabaseRow>& databases() const { return databases_; }
    const std::vector<std::string>& problems() const { return problems_; }

    DatabaseContents& contents(Oid database) {
        if (const auto known = contents_.find(database); known != contents_.end()) {
            return known->second;
        }
        const auto row = std::find_if(databases_.begin(), databases_.end(),
                                      [&](const DatabaseRow& it) { return it.oid == database; });
        std::vector<Relation> relations;
        if (row != databases_.end()) {
            relations = read_relations(*row);
        }
        DatabaseContents& contents = contents_[database];
        contents.relations = std::move(relations);
        for (const Relation& relation : contents.relations) {
            if (relation.locator && relation.row.persistence != Persistence::temporary) {
                contents.by_locator.emplace(*relation.locator, &relation);
            }
        }
        return contents;
    }

    const ColumnsByRelation& columns(Oid database) {
        DatabaseContents& known = contents(database);
        if (!known.columns) {
            known.columns = read_columns(find_by_oid(known.relations, catalog_oid::pg_attribute));
        }
        return *known.columns;
    }

    void visit_live_tuples(Oid catalog, const Locator& file,
                           const std::function<void(TupleView)>& visit) {
        if (tuples_ != nullptr) {
            tuples_->visit(file.database, catalog, visit);
            return;
        }
        visit_tuples(
            *directory_, file,
            [&](TupleView tuple, ItemPointer /*place*/) {
                const RowFate fate = judge_.fate_of(tuple);
                if (fate.is_live()) {
                    visit(tuple);
                } else if (fate.is_unknown() && on_damage_ == OnDamage::assume) {
                    problems_.push_back(assumed_commit(judge_.why_unknown(tuple)));
                    if (is_live_if_committed(fate)) {
                        visit(tuple);
                    }
                } else if (fate.is_unknown()) {
                    report(DataError("catalog rows cannot be judged: {}",
                                     to_string(judge_.why_unknown(tuple))));
                }
            },
            [&](BlockNumber /*block*/, const DataError& error) { report(error); });
    }

    template <class Failure>
    void report(const Failure& error) {
        if (on_damage_ == OnDamage::fail) {
            throw Failure(error);
        }
        problems_.emplace_back(error.what());
    }

private:
    template <class Row>
    std::vector<Row> live_rows(Oid catalog, const Locator& file) {
        std::vector<Row> rows;
        visit_live_tuples(catalog, file, [&](TupleView tuple) {
            rows.push_back(Row::decode(tuple, directory_->version()));
        });
        return rows;
    }

    /// A folder with a PG_VERSION is a database's own, which is then named by its number.
    void assume_databases() {
        constexpr std::int32_t utf8 = 6;
        for (const DatabaseDirectory& folder : directory_->database_directories()) {
            if (folder.database != Oid::invalid &&
                std::ranges::find(databases_, folder.database, &DatabaseRow::oid) ==
                    databases_.end() &&
                directory_->fs().exists(folder.path + "/PG_VERSION")) {
                databases_.push_back({folder.database, std::to_string(raw(folder.database)), utf8,
                                      folder.tablespace});
                problems_.push_back(
                    fmt::format(R"(assumed that "{}" is a database in UTF8, and named it {})",
                                folder.path, folder.database));
            }
        }
    }

    RelationMap read_map(Oid tablespace, Oid database) {
        try {
            return tuples_ != nullptr ? tuples_->map(database)
                                      : RelationMap::read(*directory_, tablespace, database);
        } catch (const DataError& error) {
            report(error);
        } catch (const IoError& error) {
            report(error);
        }
        if (on_damage_ == OnDamage::assume) {
            problems_.emplace_back(
                "assumed that the catalogs have the files that initdb gave them");
        }
        return {};
    }

    bool assumes_initial_files(const RelationMap& map) const {
        return map.entries.empty() && on_damage_ == OnDamage::assume;
    }

    std::optional<Locator> mapped_file(const RelationMap& map, Oid tablespace, Oid database,
                                       Oid relation) const {
        if (assumes_initial_files(map)) {
            return Locator{tablespace, database, relation};
        }
        const std::optional<Oid> number = map.file_number(relation);
        return number ? std::optional(Locator{tablespace, database, *number}) : std::nullopt;
    }

    std::optional<Locator> locate(const ClassRow& row, const DatabaseRow& database,
                                  const RelationMap& map) const {
        if (!row.has_storage()) {
            return std::nullopt;
        }
        const RelationMap& own_map = row.is_shared ? shared_map_ : map;
        std::optional<Oid> number = file_number_of(row, &own_map);
        if (!number && assumes_initial_files(own_map)) {
            number = row.oid;
        }
        return number ? std::optional(locator_of(row, *number, database.oid, database.tablespace))
                      : std::nullopt;
    }

    std::vector<Relation> read_relations(const DatabaseRow& database) {
        const RelationMap map = read_map(database.tablespace, database.oid);
        const auto file =
            mapped_file(map, database.tablespace, database.oid, catalog_oid::pg_class);
        if (!file) {
            return {};
        }
        std::vector<Relation> relations;
        for (const ClassRow& row : live_rows<ClassRow>(catalog_oid::pg_class, *file)) {
            relations.push_back({{row.is_shared ? "" : database.name, "", row.name},
                                 database.oid,
                                 row,
                                 locate(row, database, map)});
        }
        std::sort(relations.begin(), relations.end(),
                  [](const auto& left, const auto& right) { return left.row.oid < right.row.oid; });

        std::unordered_map<Oid, std::string> schemas;
        const Relation* pg_namespace = find_by_oid(relations, catalog_oid::pg_namespace);
        if (pg_namespace != nullptr && pg_namespace->locator) {
            for (const NamespaceRow& row :
                 live_rows<NamespaceRow>(catalog_oid::pg_namespace, *pg_namespace->locator)) {
                schemas[row.oid] = row.name;
            }
        }
        for (Relation& relation : relations) {
            std::string& schema = schemas[relation.row.schema];
            if (schema.empty() && on_damage_ == OnDamage::assume) {
                schema = assumed_schema_name(relation.row.schema);
                problems_.push_back(
                    fmt::format("database {}: pg_namespace lacks schema {}, so it is named {}",
                                printable(database.name), relation.row.schema, schema));
            }
            relation.name.schema = schema;
        }
        const std::size_t nameless = std::erase_if(
            relations, [](const Relation& relation) { return relation.name.schema.empty(); });
        if (nameless > 0) {
            report(DataError("database {}: pg_namespace lacks the schemas of {} relations",
                             printable(database.name), nameless));
        }
        return relations;
    }

    ColumnsByRelation read_columns(const Relation* pg_attribute) {
        ColumnsByRelation columns;
        if (pg_attribute == nullptr || !pg_attribute->locator) {
            return columns;
        }
        for (ColumnRow& column :
             live_rows<ColumnRow>(catalog_oid::pg_attribute, *pg_attribute->locator)) {
            if (column.number > 0) {
                columns[column.relation].push_back(std::move(column));
            }
        }
        for (auto& [relation, list] : columns) {
            if (!put_in_order(list)) {
                report(DataError("\"{}\" has a gap or a double among the columns of relation {}",
                                 directory_->relation_path(*pg_attribute->locator), relation));
                list.clear();
            }
        }
        return columns;
    }

    const DataDirectory* directory_;
    OnDamage on_damage_;
    const CatalogTuples* tuples_;
    std::recursive_mutex mutex_;
    RowJudge judge_;
    RelationMap shared_map_;
    std::vector<DatabaseRow> databases_;
    std::map<Oid, DatabaseContents> contents_;
    std::vector<std::string> problems_;
};

Locator locator_of(const ClassRow& row, Oid file_number, Oid database, Oid tablespace) {
    const Oid place = row.tablespace == Oid::invalid ? tablespace : row.tablespace;
    return {place, place == global_tablespace ? Oid::invalid : database, file_number};
}

std::optional<Oid> file_number_of(const ClassRow& row, const RelationMap* map) {
    if (row.file_number != Oid::invalid) {
        return row.file_number;
    }
    return map != nullptr ? map->file_number(row.oid) : std::nullopt;
}

bool has_catalogs(const DataDirectory& directory) {
    return directory.fs().exists(relation_map_path(directory, global_tablespace, Oid::invalid));
}

Catalog::Catalog(const DataDirectory& directory, OnDamage on_damage, const CatalogTuples* tuples)
    : reader_(std::make_unique<Reader>(directory, on_damage, tuples)) {}

Catalog::~Catalog() = default;

std::span<const DatabaseRow> Catalog::databases() const {
    return reader_->databases();
}

const DatabaseRow* Catalog::find_database(Oid database) const {
    for (const DatabaseRow& row : databases()) {
        if (row.oid == database) {
            return &row;
        }
    }
    return nullptr;
}

std::span<const Relation> Catalog::relations(Oid database) const {
    const auto lock = reader_->lock();
    return reader_->contents(database).relations;
}

const Relation* Catalog::find(Oid database, Oid relation) const {
    return find_by_oid(relations(database), relation);
}

const Relation* Catalog::find(const Locator& locator) const {
    const auto lock = reader_->lock();
    for (const DatabaseRow& database : databases()) {
        if (locator.database == database.oid || locator.database == Oid::invalid) {
            const auto& by_locator = reader_->contents(database.oid).by_locator;
            if (const auto found = by_locator.find(locator); found != by_locator.end()) {
                return found->second;
            }
        }
    }
    return nullptr;
}

std::span<const ColumnRow> Catalog::columns(const Relation& relation) const {
    const auto lock = reader_->lock();
    const ColumnsByRelation& all = reader_->columns(relation.database);
    const auto found = all.find(relation.row.oid);
    if (found == all.end() ||
        found->second.size() != static_cast<std::size_t>(relation.row.column_count)) {
        if (relation.row.column_count != 0) {
            reader_->report(DataError("pg_attribute does not list the {} columns of {}",
                                      relation.row.column_count,
                                      printable(to_string(relation.name))));
        }
        return {};
    }
    return found->second;
}

bool Catalog::scan(Oid database, std::string_view catalog,
                   const std::function<void(const RowValues&)>& visit) const {
    const auto lock = reader_->lock();
    for (const Relation& relation : relations(database)) {
        if (relation.row.schema == catalog_schema && relation.row.name == catalog &&
            relation.row.kind == RelationKind::table && relation.locator) {
            const std::span<const ColumnRow> layout = columns(relation);
            CatalogToast toast(reader_->directory(), find(database, relation.row.toast_table));
            reader_->visit_live_tuples(relation.row.oid, *relation.locator, [&](TupleView tuple) {
                visit(RowValues(tuple, layout, &toast));
            });
            return true;
        }
    }
    return false;
}

std::unique_lock<std::recursive_mutex> Catalog::lock() const {
    return reader_->lock();
}

std::vector<std::string> Catalog::problems() const {
    const auto lock = reader_->lock();
    std::vector<std::string> problems = reader_->problems();
    std::sort(problems.begin(), problems.end());
    problems.erase(std::unique(problems.begin(), problems.end()), problems.end());
    return problems;
}

}  // namespace walkit
