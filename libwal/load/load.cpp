#include "libwal/load/load.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/catalog/sql_names.h"
#include "heapfile/io/files.h"
#include "libwal/load/input/pgbench_rows.h"
#include "libwal/load/input/reject_file.h"
#include "libwal/load/loader.h"

namespace walkit {
namespace {

void check_load_options(FileSystem& fs, const LoadOptions& options) {
    if (options.pgbench_scale &&
        (!options.inputs.empty() || !options.table.empty() || !options.columns.empty())) {
        throw UsageError("--pgbench takes no files, --table or --columns");
    }
    if (!options.pgbench_scale && options.inputs.empty()) {
        throw UsageError("no input is named; give files, or - for standard input");
    }
    for (const LoadInput& input : options.inputs) {
        const std::optional<FileStatus> status =
            input.path == "-" ? FileStatus{FileKind::other} : fs.status(input.path, Links::follow);
        if (status && status->kind == FileKind::directory &&
            fs.exists(join_path(input.path, "toc.dat"))) {
            throw UsageError(R"("{}" is a dump that pg_dump made; load it with --dump)",
                             input.path);
        }
        require_rejects_outside(fs, options.rejects, input.path, "the input");
        if (!status || status->kind == FileKind::directory) {
            throw Error(R"(the input "{}" {})", input.path,
                        status ? "is a directory" : "does not exist");
        }
    }
}

std::optional<TextEncoding> requested_encoding(const LoadOptions& options) {
    const std::optional<TextEncoding> encoding = find_encoding(options.encoding);
    if (!encoding && !options.encoding.empty()) {
        throw UsageError(
            "--encoding: \"{}\" is unknown; give a PostgreSQL name such as UTF8, LATIN1 or "
            "WIN1252, or UTF16",
            options.encoding);
    }
    return encoding;
}

std::vector<std::string> parse_column_names(std::string_view list) {
    std::vector<std::string> names;
    if (!list.empty()) {
        std::ranges::transform(split_sql_list(list, ','), std::back_inserter(names),
                               parse_sql_name);
    }
    return names;
}

void load_pgbench(Loader& loader, std::uint32_t scale) {
    std::vector<LoadTarget*> targets;
    targets.reserve(pgbench_tables.size());
    for (const PgbenchTable& table : pgbench_tables) {
        targets.push_back(&loader.prepare(loader.find_relation(table.name),
                                          parse_column_names(table.columns), Freezing::required));
    }
    for (std::size_t index = 0; index < targets.size(); ++index) {
        loader.copy(*targets[index],
                    {.stream = generate_pgbench_rows(pgbench_tables[index], scale)},
                    CopyFormat(CopyOptions()), true);
    }
}

LoadTarget& prepare_for_files(Loader& loader, const LoadOptions& options) {
    const Freezing freezing = std::ranges::any_of(options.inputs, &LoadInput::freeze)
                                  ? Freezing::required
                                  : Freezing::never;
    if (!loader.has_catalogs()) {
        return loader.prepare_scratch(options.columns, freezing);
    }
    if (options.table.empty()) {
        throw UsageError("--table is required");
    }
    return loader.prepare(loader.find_relation(options.table), parse_column_names(options.columns),
                          freezing);
}

}  // namespace

LoadSummary load_rows(FileSystem& fs, const LoadOptions& options) {
    check_load_options(fs, options);
    const CopyFormat format(options.pgbench_scale ? CopyOptions() : options.copy);
    const std::optional<TextEncoding> input_encoding = requested_encoding(options);

    Loader loader(fs, options);
    if (!loader.has_catalogs() &&
        (!options.table.empty() || !options.database.empty() || options.columns.empty())) {
        throw UsageError(
            R"("{}" is a scratch cluster, which has no catalogs: describe its rows with --columns 'a int, b text' alone)",
            options.data_directory);
    }
    if (options.pgbench_scale) {
        load_pgbench(loader, *options.pgbench_scale);
        return loader.commit();
    }
    LoadTarget& target = prepare_for_files(loader, options);
    const TextEncoding& encoding = loader.encoding();
    for (const LoadInput& input : options.inputs) {
        loader.copy(target, open_input(fs, input.path, input_encoding.value_or(encoding), encoding),
                    format, input.freeze);
    }
    return loader.commit();
}

}  // namespace walkit
