#include "libwal/load/target/scratch_cluster.h"

#include <algorithm>

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"
#include "heapfile/base/timestamp.h"
#include "heapfile/catalog/sql_names.h"
#include "heapfile/cluster/control_file.h"
#include "heapfile/io/files.h"
#include "heapfile/types/builtin_types.h"
#include "libwal/load/input/row_splitter.h"
#include "libwal/log/log_writer.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {
namespace {

constexpr std::uint32_t scratch_segment_size = 16 << 20;

TargetColumn define_column(std::string_view definition, PgVersion version) {
    TargetColumn column{take_sql_name(definition)};
    std::string type = to_lower(trim(definition));
    if (constexpr std::string_view suffix = " not null"; type.ends_with(suffix)) {
        column.not_null = true;
        type.resize(type.size() - suffix.size());
    }
    if (type.empty()) {
        throw UsageError(
            "column \"{}\" has no type; for a scratch cluster, write --columns 'a int, b text'",
            column.name);
    }
    column.declared = parse_type_name(type, version);
    if (!column.declared.type->can(TypeOperation::input)) {
        throw UsageError("column \"{}\" has the unsupported type {}", column.name, type);
    }
    return column;
}

}  // namespace

void create_scratch_cluster(FileSystem& fs, const std::string& root, PgVersion version) {
    if (!fs.list(root).empty()) {
        throw Error(R"("{}" is not empty; --init needs a new or empty directory)", root);
    }
    const std::string database = fmt::format("base/{}", scratch_relation.database);
    for (const char* folder : {database.c_str(), "global", "pg_commit_ts", "pg_logical",
                               "pg_multixact/members", "pg_multixact/offsets", "pg_replslot",
                               "pg_tblspc", "pg_twophase", "pg_wal/archive_status", "pg_xact"}) {
        make_directories(fs, join_path(root, folder));
    }
    replace_file(fs, join_path(root, "PG_VERSION"), as_bytes(fmt::format("{}\n", version)));
    replace_file(fs, join_path(root, fmt::format("{}/{}", database, scratch_relation.relation)),
                 {});
    replace_file(fs, join_path(root, "pg_xact/0000"), PageBuffer().bytes);

    // Like initdb's, the identifier starts with the time in seconds.
    const Timestamp now = current_time();
    const auto system_id =
        static_cast<std::uint64_t>(to_unix_seconds(now) << 32 | raw(now) % 1'000'000 << 12);
    ControlFile control = ControlFile::fresh(version, system_id, scratch_segment_size);
    const LogFormat format{version, system_id, scratch_segment_size};
    LogWriter log(
        fs,
        {.directory = join_path(root, "pg_wal"), .format = format, .end = format.segment_start(1)});
    control.checkpoint_lsn = control.checkpoint.redo = log.next_record();
    control.unix_time = control.checkpoint.unix_time = to_unix_seconds(now);
    control.checkpoint.next_xid = full_xid(0, Xid{1000});
    control.checkpoint.next_oid = Oid{raw(scratch_relation.relation) + 1};
    log.append({.rmgr = RmgrId::xlog,
                .info = xlog_opcode::checkpoint_shutdown,
                .main_data = control.checkpoint.encode(version)});
    log.sync();
    write_control_file(fs, root, control);
}

TargetTable define_scratch_table(std::string_view columns, PgVersion version) {
    TargetTable table{.name = to_string(scratch_relation), .locator = scratch_relation};
    for (const std::string_view definition : split_sql_list(columns, ',')) {
        TargetColumn column = define_column(definition, version);
        if (std::ranges::count(table.columns, column.name, &TargetColumn::name) != 0) {
            throw UsageError("--columns names \"{}\" twice", column.name);
        }
        if (table.columns.size() == max_columns) {
            throw UsageError("a table has at most {} columns", max_columns);
        }
        table.input_columns.push_back(table.columns.size());
        table.attributes.push_back(
            {column.declared.type->layout, static_cast<Storage>(column.declared.type->storage)});
        table.columns.push_back(std::move(column));
    }
    return table;
}

}  // namespace walkit
