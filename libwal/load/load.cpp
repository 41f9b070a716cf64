#include "libwal/load/load.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/base/text_buffer.h"
#include "heapfile/cluster/directory_lock.h"
#include "heapfile/io/files.h"
#include "libwal/load/copy_command.h"
#include "libwal/load/input/pgbench_rows.h"
#include "libwal/load/target/cluster_checks.h"
#include "libwal/load/target/scratch_cluster.h"
#include "libwal/load/target/server_settings.h"
#include "libwal/load/target/table_lookup.h"
#include "libwal/load/write/load_transaction.h"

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
        if (!options.rejects.empty() && fs.real_path(options.rejects) == fs.real_path(input.path)) {
            throw UsageError(R"(--rejects would overwrite the input "{}")", input.path);
        }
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

std::optional<TimeZone> requested_zone(const LoadOptions& options) {
    if (options.time_zone.empty()) {
        return std::nullopt;
    }
    std::optional<TimeZone> zone = TimeZone::find(options.time_zone);
    if (!zone) {
        throw UsageError(
            "--timezone: \"{}\" is not in this system's zone data; give a name such as UTC or "
            "Europe/Berlin",
            options.time_zone);
    }
    return zone;
}

std::vector<TargetTable> find_target_tables(const DataDirectory& directory, const Catalog* catalog,
                                            const LoadOptions& options,
                                            ToastCompression compression) {
    const bool names_tables = options.pgbench_scale || !options.table.empty();
    if (catalog == nullptr) {
        if (names_tables || !options.database.empty() || options.columns.empty()) {
            throw UsageError(
                R"("{}" is a scratch cluster, which has no catalogs: describe its rows with --columns 'a int, b text' alone)",
                directory.root());
        }
        return {define_scratch_table(options.columns)};
    }
    if (!names_tables) {
        throw UsageError("--table is required");
    }
    if (!options.pgbench_scale) {
        return {look_up_table(directory, *catalog,
                              {options.database, options.table, options.columns, compression})};
    }
    std::vector<TargetTable> tables;
    tables.reserve(pgbench_tables.size());
    for (const PgbenchTable& table : pgbench_tables) {
        tables.push_back(look_up_table(directory, *catalog,
                                       {options.database, table.name, table.columns, compression}));
    }
    return tables;
}

void require_empty_table(const DataDirectory& directory, const TargetTable& table) {
    const std::uint32_t blocks =
        ForkFile(directory, table.locator, Fork::main, Access::read_only).block_count();
    if (blocks != 0) {
        throw Error(
            "cannot load {}: freezing needs an empty table, and it has {}; TRUNCATE it, or "
            "load without --freeze",
            table.name, counted(blocks, "page"));
    }
}

}  // namespace

LoadSummary load_rows(FileSystem& fs, const LoadOptions& options) {
    check_load_options(fs, options);
    const CopyFormat format(options.pgbench_scale ? CopyOptions() : options.copy);
    const std::optional<TextEncoding> input_encoding = requested_encoding(options);
    InputRules rules{.date_order = options.date_order, .zone = requested_zone(options)};

    DataDirectory directory(fs, options.data_directory);
    const DirectoryLock lock(fs, directory.root());
    directory.reread_control();
    require_loadable_cluster(directory);
    if (const WalLevel level = directory.control().settings.wal_level;
        options.logging == RowLogging::none && level != WalLevel::minimal) {
        throw Error(
            "--no-wal needs wal_level=minimal, and the server last ran with {}: backups and "
            "standbys would miss the rows; load without --no-wal",
            wal_level_name(level));
    }
    const ConfiguredSettings settings = read_configured_settings(directory);
    const auto catalog =
        has_catalogs(directory) ? std::make_unique<Catalog>(directory, OnDamage::fail) : nullptr;
    const std::vector<TargetTable> tables =
        find_target_tables(directory, catalog.get(), options, settings.toast_compression);
    const bool freezes =
        options.pgbench_scale || std::ranges::any_of(options.inputs, &LoadInput::freeze);
    for (const TargetTable& table : tables) {
        if (freezes) {
            require_empty_table(directory, table);
        }
    }

    std::optional<RejectFile> rejects;
    if (!options.rejects.empty()) {
        rejects.emplace(fs, options.rejects);
    }
    LoadSummary summary;
    WorkerPool pool(std::clamp<std::size_t>(options.jobs, 1, max_load_jobs));
    LoadTransaction transaction(directory, catalog.get(), settings.archiving, options.logging);
    for (std::size_t index = 0; index < tables.size(); ++index) {
        rules.version = directory.version();
        rules.encoding = tables[index].encoding;
        TableWriter writer(transaction, tables[index], freezes);
        const auto copy = [&](InputSource source, bool freeze) {
            run_copy_command({std::move(source), format, freeze, rejects ? &*rejects : nullptr},
                             rules, writer, pool, options.progress, summary);
        };
        if (options.pgbench_scale) {
            copy({.stream = generate_pgbench_rows(pgbench_tables[index], *options.pgbench_scale)},
                 true);
        }
        for (const LoadInput& input : options.inputs) {
            copy(
                open_input(fs, input.path, input_encoding.value_or(rules.encoding), rules.encoding),
                input.freeze);
        }
        writer.finish(summary);
        summary.tables.push_back(tables[index].name);
    }
    if (rejects) {
        rejects->finish();
        summary.rejected_rows = rejects->rows();
    }
    transaction.commit(pool, summary);
    return summary;
}

}  // namespace walkit
