#include "libwal/rows/export/export.h"

#include "heapfile/base/interrupt.h"
#include "heapfile/base/timestamp.h"
#include "heapfile/io/files.h"
#include "heapfile/io/private_files.h"
#include "libwal/rows/export/row_source.h"
#include "libwal/rows/export/salvage.h"
#include "libwal/rows/export/table_scan.h"
#include "libwal/rows/export/table_script.h"

namespace walkit {
namespace {

/// What a path or a terminal would take for more than text becomes %XX. So does a dot, so that no
/// two tables share a file.
std::string file_name_part(std::string_view name) {
    const bool is_utf8 = find_invalid_text(name, CharacterWidth::utf8) == std::string_view::npos;
    std::string part;
    for (const char character : name) {
        const auto byte = static_cast<Byte>(character);
        if (byte < ' ' || byte == 0x7F || (byte >= 0x80 && !is_utf8) ||
            std::string_view("/\\%.").find(character) != std::string_view::npos ||
            (part.empty() && character == '-')) {
            part += fmt::format("%{:02X}", byte);
        } else {
            part += character;
        }
    }
    return part;
}

std::string file_name_of(const ExportTable& table, RowFormat format) {
    constexpr std::array<std::string_view, 4> endings{"tsv", "csv", "jsonl", "sql"};
    if (table.name.relation.empty()) {
        return fmt::format("{}.{}", base_name(table.parts.front().path), endings.at(raw(format)));
    }
    return fmt::format("{}.{}.{}", file_name_part(table.name.schema),
                       file_name_part(table.name.relation), endings.at(raw(format)));
}

std::uint64_t write_table(const ExportTable& table, const ScanSetting& setting,
                          std::string_view moment,
                          const std::function<void(std::string_view)>& write) {
    const ExportRequest& request = setting.request;
    try {
        if (table.refusal) {
            std::rethrow_exception(table.refusal);
        }
        for (const std::string& note : table.notes) {
            request.note(fmt::format("{}: {}", table.title(), note));
        }
        if (request.format != RowFormat::sql) {
            return scan_table(table, setting, write);
        }
        const TableScript script =
            make_table_script(table, request, setting.directory.version(), moment);
        write(script.head);
        const std::uint64_t rows = scan_table(table, setting, write);
        write(script.tail);
        return rows;
    } catch (Error& error) {
        if (!table.name.relation.empty()) {
            error.add_context(table.title());
        }
        throw;
    }
}

/// The file gets its name only when it is whole, and `require_unchanged` has passed.
TableOutcome write_table_file(FileSystem& fs, const ExportTable& table, const ScanSetting& setting,
                              std::string_view moment,
                              const std::function<void()>& require_unchanged) {
    const std::string name = file_name_of(table, setting.request.format);
    const std::string draft = join_path(*setting.request.output, "." + name);
    TableOutcome outcome{table.title(), join_path(*setting.request.output, name)};
    std::unique_ptr<File> file;
    try {
        file = create_private_file(fs, draft);
        std::uint64_t size = 0;
        outcome.rows = write_table(table, setting, moment, [&](std::string_view text) {
            file->write(size, as_bytes(text));
            file->will_sync(size, text.size());
            size += text.size();
        });
        file->sync();
        require_unchanged();
        fs.rename(draft, outcome.path);
    } catch (const Error& error) {
        if (file) {
            fs.remove(draft);
        }
        if (interrupted()) {
            throw;
        }
        require_unchanged();  // Or else every later table would fail too.
        outcome.failure = error.what();
        outcome.is_damaged = dynamic_cast<const DataError*>(&error) != nullptr;
    }
    return outcome;
}

void require_place_for(const ExportPlan& plan, const ExportRequest& request) {
    if (plan.tables.size() > 1 && request.into) {
        throw UsageError("--into names one table, but {} were asked for", plan.tables.size());
    }
    if (plan.tables.size() > 1 && !request.output && request.format != RowFormat::sql) {
        throw UsageError(
            "the rows of {} tables could not be told apart; add -o DIR for a file each",
            plan.tables.size());
    }
    std::set<std::string> names;
    for (const ExportTable& table : plan.tables) {
        if (request.output && !names.insert(file_name_of(table, request.format)).second) {
            throw UsageError("two of the tables would be written to {}",
                             file_name_of(table, request.format));
        }
        if (!request.output && table.refusal) {
            try {
                std::rethrow_exception(table.refusal);
            } catch (Error& error) {
                error.add_context(table.title());
                throw;
            }
        }
    }
}

/// Replay and the catalogs get most of the memory, and finding TOAST values the rest.
RecoveryOptions share_for_replay(RecoveryOptions options) {
    options.memory -= options.memory / 4;
    return options;
}

}  // namespace

std::optional<Reach> export_tables(FileSystem& fs, const RecoveryOptions& options,
                                   const ExportRequest& request, Shortfalls& shortfalls,
                                   const OutcomeSink& on_table) {
    if (request.output &&
        is_within(fs.real_path(*request.output), fs.real_path(options.data_directory))) {
        throw UsageError("--output must lie outside the data directory");
    }
    RowSource source(fs, share_for_replay(options), request, false, shortfalls);
    const ExportPlan plan = source.settle(
        [&](const DataDirectory& directory) { return plan_export(directory, request); });
    require_place_for(plan, request);
    for (const std::string& problem : plan.catalog->problems()) {
        shortfalls.add(problem);
    }

    const std::optional<Reach> reach = source.reach();
    const DataDirectory& directory = source.directory();
    SpillSpace space(options.memory / 8);
    const ScanSetting setting{directory,
                              directory.fs(),
                              request,
                              source.cluster().pool(),
                              space,
                              shortfalls,
                              reach ? reach->end : Lsn::max,
                              reach.has_value(),
                              &source.cluster().lost_pages()};
    std::string moment = reach ? fmt::format("as of {}", reach->end) : "as its files hold them";
    if (reach && reach->last_commit_time) {
        moment += ", when the last commit was at " + to_iso8601(*reach->last_commit_time);
    }
    const auto require_unchanged = [&] {
        if (reach) {
            source.cluster().require_unchanged();
        }
    };
    if (request.output) {
        make_private_directory(fs, *request.output);
    }
    for (const ExportTable& table : plan.tables) {
        on_table(request.output
                     ? write_table_file(fs, table, setting, moment, require_unchanged)
                     : TableOutcome{.table = table.title(),
                                    .rows = write_table(table, setting, moment, request.write)});
    }
    if (request.output) {
        fs.sync_directory(*request.output);
    } else {
        require_unchanged();
    }
    return reach;
}

void export_bare_file(FileSystem& fs, const std::string& path,
                      const std::optional<std::string>& toast_path, const RecoveryOptions& options,
                      const ExportRequest& request, Shortfalls& shortfalls) {
    fs.open(path, OpenMode::read);  // A mistyped name is trouble, not damage.
    Overlay stand_in(fs, parent_path(path), page_size);
    const std::string root = join_path(parent_path(path), "cluster");
    make_stand_in_cluster(stand_in, root, PgVersion::newest);
    const DataDirectory directory(stand_in, root);
    WorkerPool pool(options.jobs);
    SpillSpace space(options.memory / 2);
    write_table(plan_bare_file(path, toast_path, directory.version(), request),
                {directory, fs, request, pool, space, shortfalls}, "as the file holds them",
                request.write);
}

std::vector<ListedTable> list_tables(FileSystem& fs, const RecoveryOptions& options,
                                     const ExportRequest& request, Shortfalls& shortfalls) {
    RowSource source(fs, options, request, true, shortfalls);
    std::vector<std::string> problems;
    std::vector<ListedTable> listed = source.settle([&](const DataDirectory& directory) {
        const Catalog catalog(directory, request.salvage ? OnDamage::assume : OnDamage::fail);
        const bool knows_unlogged = directory.control().status == ClusterStatus::shut_down;
        std::vector<ListedTable> found;
        for (const DatabaseRow* database : chosen_databases(catalog, request.database)) {
            PartitionTree partitions(catalog, database->oid);
            const auto bytes_of_file = [&](const Relation* relation) -> std::uint64_t {
                return relation != nullptr && relation->locator
                           ? source.block_count(*relation->locator) * page_size
                           : 0;
            };
            for (const Relation& relation : catalog.relations(database->oid)) {
                if (!is_user_table(relation) &&
                    relation.row.kind != RelationKind::materialized_view) {
                    continue;
                }
                const bool is_unlogged = relation.row.persistence == Persistence::unlogged;
                ListedTable& table = found.emplace_back(
                    ListedTable{relation.name,
                                is_unlogged ? "unlogged table" : kind_name(relation.row.kind), 0});
                for (const Relation* leaf : partitions.leaves_of(relation)) {
                    if (!table.bytes ||
                        (leaf->row.persistence == Persistence::unlogged && !knows_unlogged)) {
                        table.bytes.reset();
                    } else {
                        *table.bytes +=
                            bytes_of_file(leaf) +
                            bytes_of_file(catalog.find(database->oid, leaf->row.toast_table));
                    }
                }
                if (relation.locator) {
                    table.file = directory.relative_path(*relation.locator);
                }
            }
        }
        problems = catalog.problems();
        return found;
    });
    for (const std::string& problem : problems) {
        shortfalls.add(problem);
    }
    std::ranges::sort(listed, {}, &ListedTable::name);
    return listed;
}

}  // namespace walkit
