// Which files to read for an export, and which of their columns to print.
#pragma once

#include "heapfile/catalog/table.h"
#include "libwal/rows/export/export_request.h"

namespace walkit {

struct ExportColumn {
    std::string name;
    DeclaredType declared;  ///< No type if the values are printed in hexadecimal.
    bool not_null = false;
};

/// A table, or one of its partitions.
struct ExportPart {
    std::optional<Locator> locator;
    std::string path;
    std::optional<std::string> toast_path;
    RowCutter cutter;
    std::vector<std::size_t> picks;  ///< For each column of the export, its place in the tuples.
    bool is_logged = true;
};

struct ExportTable {
    QualifiedName name;
    TextEncoding encoding = utf8_encoding;
    std::vector<ExportColumn> columns;
    std::vector<ExportPart> parts;
    std::vector<std::string> primary_key;  ///< Only for SQL, and if all its columns are exported.
    std::vector<std::string> notes;
    /// Why it cannot be exported.
    std::exception_ptr refusal;

    /// For messages: the relation's name, or the file's if that is all there is.
    std::string title() const {
        return name.relation.empty() ? parts.front().path : to_string(name);
    }
};

/// It borrows the directory.
struct ExportPlan {
    std::unique_ptr<Catalog> catalog;
    std::map<Oid, std::unique_ptr<TableCatalog>> databases;
    std::vector<ExportTable> tables;
};

/// The databases that the request allows. Throws Error if it names one that does not exist.
std::vector<const DatabaseRow*> chosen_databases(const Catalog& catalog,
                                                 const std::optional<std::string>& name);

/// Names the files that the export will read with will_open. Throws NoSuchRelation for a name that
/// sound catalogs lack.
ExportPlan plan_export(const DataDirectory& directory, const ExportRequest& request);

/// For a file whose columns the request's `types` give.
ExportTable plan_bare_file(const std::string& path, const std::optional<std::string>& toast_path,
                           PgVersion version, const ExportRequest& request);

}  // namespace walkit
