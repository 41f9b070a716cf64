#include "heapfile/catalog/types/object_names.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "heapfile/base/error.h"
#include "heapfile/types/builtin_types.h"
#include "heapfile/types/identifier.h"

namespace walkit {
namespace {

struct SchemaObject {
    Oid oid{};
    Oid schema{};
    std::string name;
    std::vector<Oid> arguments;
    bool is_searched = true;  ///< False for a collation of another encoding.
};

/// Which objects a name finds without a schema: those of pg_catalog, and then those of public.
class SearchPath {
public:
    SearchPath(std::span<const SchemaObject> objects, const TypeEntries& entries,
               std::size_t searched_schemas) {
        constexpr std::array<std::string_view, 2> schemas{"pg_catalog", "public"};
        std::set<std::pair<std::string_view, std::vector<Oid>>> taken;
        for (const std::string_view schema : std::span(schemas).first(searched_schemas)) {
            for (const SchemaObject& object : objects) {
                if (object.is_searched && entries.schema_name(object.schema) == schema &&
                    taken.emplace(object.name, object.arguments).second) {
                    found_.insert(object.oid);
                    ++namesakes_[object.name];
                }
            }
        }
    }

    bool finds(const SchemaObject& object) const { return found_.contains(object.oid); }
    /// Without its arguments.
    bool finds_by_name(const SchemaObject& object) const {
        return finds(object) && namesakes_.at(object.name) == 1;
    }

private:
    std::set<Oid> found_;
    std::map<std::string, std::size_t> namesakes_;
};

struct ObjectCatalogRow {
    std::string_view type;
    std::string_view catalog;
    std::string_view column_prefix;
    bool shows_arguments = false;
};

constexpr std::array<ObjectCatalogRow, 8> object_catalogs{{
    {"regproc", "pg_proc", "pro"},
    {"regprocedure", "pg_proc", "pro", true},
    {"regoper", "pg_operator", "opr"},
    {"regoperator", "pg_operator", "opr", true},
    {"regclass", "pg_class", "rel"},
    {"regconfig", "pg_ts_config", "cfg"},
    {"regdictionary", "pg_ts_dict", "dict"},
    {"regcollation", "pg_collation", "coll"},
}};

using NamesByOid = std::unordered_map<Oid, std::string>;

std::vector<SchemaObject> read_schema_objects(const ObjectCatalogRow& source,
                                              const NamingScope& scope) {
    const std::string name_column = std::string(source.column_prefix) + "name";
    const std::string schema_column = name_column + "space";
    const DatabaseRow* const database = scope.catalog.find_database(scope.database);
    std::vector<SchemaObject> objects;
    scope.catalog.scan(scope.database, source.catalog, [&](const RowValues& row) {
        SchemaObject object{row.get<Oid>("oid"), row.get<Oid>(schema_column),
                            std::string(row.get_name(name_column))};
        if (source.catalog == "pg_proc") {
            object.arguments = row.get_array<Oid>("proargtypes");
        } else if (source.catalog == "pg_operator") {
            object.arguments = {row.get<Oid>("oprleft"), row.get<Oid>("oprright")};
        } else if (source.catalog == "pg_collation") {
            const auto encoding = row.get<std::int32_t>("collencoding");
            object.is_searched = encoding == -1 || encoding == database->encoding;
        }
        objects.push_back(std::move(object));
    });
    return objects;
}

std::string schema_prefix(const SchemaObject& object, const NamingScope& scope) {
    return sql_identifier(scope.entries.schema_name(object.schema), scope.version) + ".";
}

NamesByOid type_texts(const NamingScope& scope) {
    std::vector<SchemaObject> objects;
    objects.reserve(scope.entries.types.size());
    for (const auto& [oid, entry] : scope.entries.types) {
        objects.push_back({oid, entry.schema, entry.name});
    }
    const SearchPath path(objects, scope.entries, scope.searched_schemas);
    NamesByOid texts;
    for (const SchemaObject& object : objects) {
        const Type* const builtin = find_builtin_type(object.oid, scope.version);
        texts[object.oid] = builtin != nullptr && !builtin->standard_name.empty()
                                ? std::string(builtin->standard_name)
                                : (path.finds(object) ? "" : schema_prefix(object, scope)) +
                                      sql_identifier(object.name, scope.version);
    }
    for (const auto& [oid, entry] : scope.entries.types) {
        if (entry.is_array() && texts.contains(entry.element)) {
            texts[oid] = texts[entry.element] + "[]";
        }
    }
    return texts;
}

std::string argument_list(const SchemaObject& object, const NamesByOid& types) {
    std::string text = "(";
    for (const Oid argument : object.arguments) {
        const auto found = types.find(argument);
        if (found == types.end() && argument != Oid::invalid) {
            throw DataError("pg_type has no type with the oid {}", argument);
        }
        text.append(text.size() > 1 ? "," : "")
            .append(found != types.end() ? found->second : "NONE");
    }
    return text + ")";
}

NamesByOid object_texts(std::span<const SchemaObject> objects, const ObjectCatalogRow& source,
                        const NamingScope& scope) {
    const SearchPath path(objects, scope.entries, scope.searched_schemas);
    const NamesByOid types = source.shows_arguments ? type_texts(scope) : NamesByOid();
    NamesByOid texts;
    for (const SchemaObject& object : objects) {
        const bool is_found =
            source.shows_arguments ? path.finds(object) : path.finds_by_name(object);
        std::string& text = texts[object.oid] = is_found ? "" : schema_prefix(object, scope);
        text += source.catalog == "pg_operator" ? object.name
                                                : sql_identifier(object.name, scope.version);
        text += source.shows_arguments ? argument_list(object, types) : "";
    }
    return texts;
}

void add_ways_back(TypeLookups& lookups, const NamesByOid& texts) {
    for (const auto& [oid, text] : texts) {
        if (const auto [place, is_new] = lookups.oids.emplace(text, oid); place->second != oid) {
            place->second = Oid::invalid;
        }
    }
}

NamesByOid role_or_schema_texts(std::string_view type, const NamingScope& scope) {
    NamesByOid texts;
    if (type == "regnamespace") {
        texts = scope.entries.schemas;
    } else {
        scope.catalog.scan(scope.database, "pg_authid", [&](const RowValues& row) {
            texts[row.get<Oid>("oid")] = row.get_name("rolname");
        });
    }
    for (auto& [oid, name] : texts) {
        name = type == "aclitem" ? name : sql_identifier(name, scope.version);
    }
    return texts;
}

}  // namespace

TypeLookups read_object_names(std::string_view type, const NamingScope& scope) {
    const auto source = std::find_if(object_catalogs.begin(), object_catalogs.end(),
                                     [&](const ObjectCatalogRow& row) { return row.type == type; });
    TypeLookups lookups;
    if (source == object_catalogs.end() && type != "regtype") {
        lookups.names = role_or_schema_texts(type, scope);
        add_ways_back(lookups, lookups.names);
        return lookups;
    }
    const std::vector<SchemaObject> objects =
        type == "regtype" ? std::vector<SchemaObject>() : read_schema_objects(*source, scope);
    for (const std::size_t searched_schemas : {0, 1, 2}) {
        NamingScope each = scope;
        each.searched_schemas = searched_schemas;
        NamesByOid texts =
            type == "regtype" ? type_texts(each) : object_texts(objects, *source, each);
        add_ways_back(lookups, texts);
        if (searched_schemas == scope.searched_schemas) {
            lookups.names = std::move(texts);
        }
    }
    return lookups;
}

void forget_overloaded_names(TypeLookups& lookups) {
    std::erase_if(lookups.names,
                  [&](const auto& named) { return lookups.oids.at(named.second) == Oid::invalid; });
}

}  // namespace walkit
