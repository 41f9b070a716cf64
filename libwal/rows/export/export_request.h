// What to export, and how.
#pragma once

#include "heapfile/catalog/qualified_name.h"
#include "libwal/recovery/recovery.h"

namespace walkit {

enum class RowFormat : std::uint8_t { text, csv, json, sql };

struct ExportRequest {
    std::optional<std::string> database;
    /// Names, or with `types` also files as "base/5/16384". Empty for all of the database's.
    std::vector<std::string> tables;
    /// As typed. Empty for all.
    std::vector<std::string> columns;
    RowFormat format = RowFormat::text;
    bool header = false;
    bool for_spreadsheet = false;
    /// Values of unknown types in hexadecimal, instead of a refusal.
    bool raw = false;
    std::optional<NamePattern> into;
    std::string money_locale;

    bool salvage = false;
    bool deleted = false;
    bool dropped_columns = false;
    /// SQL type names: of the dropped columns if those are asked for, otherwise of all.
    std::optional<std::string> types;
    /// Of the tables of the database, only those whose oid this accepts.
    std::function<bool(Oid)> is_wanted = [](Oid /*table*/) { return true; };

    /// A folder for one file a table. Without one, all goes to `write`.
    std::optional<std::string> output;
    std::function<void(std::string_view)> write;
    /// For what the user should know, and what is no fault.
    WarningSink note = [](const std::string& /*text*/) {};
    /// Optional. Gets a table's name, and how many of how many bytes have been read.
    std::function<void(const std::string&, std::uint64_t, std::uint64_t)> progress;
};

}  // namespace walkit
