#include "heapfile/check/check.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/check/catalog_links.h"
#include "heapfile/check/check_plan.h"
#include "heapfile/check/cluster_files.h"
#include "heapfile/inspect/cluster_position.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

CheckSetting setting_of(const DataDirectory& cluster, const ClusterPosition& position,
                        std::optional<Lsn> wal_end, const ReportOptions& options,
                        OnlinePasses* passes) {
    const ControlFile& control = cluster.control();
    CheckSetting setting{&cluster, &options, wal_end};
    setting.passes = passes;
    if (options.is_recovered && control.status != ClusterStatus::shut_down) {
        setting.wal_end = wal_end.value_or(std::max(control.min_recovery_point, position.lsn));
    } else if (position.state == ClusterPosition::State::needs_recovery) {
        setting.redo = position.lsn;
    } else {
        setting.wal_end = position.lsn;
    }
    setting.is_consistent = options.is_recovered || position.is_consistent();
    // Work goes on during a checkpoint, unless it is that of a shutdown.
    setting.knows_counters =
        options.is_recovered || (position.state == ClusterPosition::State::settled &&
                                 control.checkpoint.redo == control.checkpoint_lsn);
    setting.is_complete = !options.quick && setting.is_consistent && has_catalogs(cluster);
    return setting;
}

/// Those of a DROP DATABASE that was cut short. Nobody can connect, and any file may be gone.
std::set<Oid> half_dropped_databases(const Catalog& catalog) {
    constexpr std::int32_t invalid_database_limit = -2;
    std::set<Oid> found;
    for (const DatabaseRow& database : catalog.databases()) {
        if (catalog.scan(database.oid, "pg_database", [&found](const RowValues& row) {
                if (row.get<std::int32_t>("datconnlimit") == invalid_database_limit) {
                    found.insert(row.get<Oid>("oid"));
                }
            })) {
            break;
        }
    }
    return found;
}

std::string first_of(std::span<const std::string> faults) {
    return faults.size() == 1 ? faults.front()
                              : fmt::format("{}; the catalogs have {}", faults.front(),
                                            counted(faults.size() - 1, "more fault"));
}

class ClusterCheck {
public:
    ClusterCheck(const StoredRelations& stored, std::optional<Lsn> wal_end,
                 const ReportOptions& options, WorkerPool& pool, OnlinePasses* passes)
        : cluster_(&stored.cluster.value()),
          position_(ClusterPosition::of(*cluster_)),
          setting_(setting_of(*cluster_, position_, wal_end, options, passes)),
          pool_(&pool),
          names_({cluster_}),
          plan_(setting_, stored, names_) {
        workers_.reserve(pool.size());
        for (std::size_t index = 0; index < pool.size(); ++index) {
            workers_.push_back(std::make_unique<CheckWorker>(setting_));
        }
    }

    CheckResult run(std::span<const LostStatus> remade_status) && {
        FindingReport& report = result_.report;
        report.mode = FindingReport::Mode::check;
        report.inputs = {cluster_->root()};
        report.is_complete = setting_.is_complete;
        if (setting_.is_complete) {
            check_databases(*names_.catalogs().front());
        }
        check_unnamed_files();
        relations_ = plan_.take_relations();
        if (is_whole_cluster()) {
            add_parts(find_empty_tablespaces(*cluster_));
        }
        add_parts(plan_.lost_folders());
        for (Subject& file :
             judge_status_files(setting_, relations_, remade_status,
                                [this](const auto& checked) { return name_of(checked); })) {
            result_.doubted_status_files.push_back(file.path);
            report.subjects.push_back(std::move(file));
        }
        report_late_pages();
        for (CheckedRelation& checked : relations_) {
            checked.settle();
        }
        if (setting_.is_complete) {
            check_catalogs(*names_.catalogs().front());
        }
        note_what_is_unchecked();
        collect_relations();
        report.share_out(setting_.options->limit);
        names_.name_subjects(report);
        return std::move(result_);
    }

private:
    bool is_whole_cluster() const {
        return setting_.options->relations.empty() &&
               (setting_.passes == nullptr || setting_.passes->checks_cluster());
    }

    std::string name_of(const CheckedRelation& checked) {
        return names_.name_of(*checked.subject.locator).value_or(checked.subject.path);
    }

    void add_parts(std::vector<Subject> parts) {
        std::vector<Subject>& subjects = result_.report.subjects;
        for (Subject& part : parts) {
            if (std::ranges::find(subjects, part.path, &Subject::path) == subjects.end()) {
                subjects.push_back(std::move(part));
            }
        }
    }

    /// Large families get all threads, one after another; small ones are a task each.
    void check_families(std::span<const TableFamily> families,
                        const std::function<void(const TableFamily&, const CheckCrew&)>& check) {
        constexpr std::uint64_t small_blocks = 2048;
        constexpr std::size_t batch_size = 256;
        for (std::span<const TableFamily> left = families; !left.empty();) {
            const auto batch = left.first(std::min(batch_size, left.size()));
            left = left.subspan(batch.size());
            std::vector<const TableFamily*> small;
            for (const TableFamily& family : batch) {
                std::uint64_t blocks = 0;
                for (const CheckedRelation* member : family.members()) {
                    blocks += member->subject.block_count;
                }
                if (blocks <= small_blocks) {
                    small.push_back(&family);
                } else {
                    check(family, {pool_, workers_});
                }
            }
            pool_->run(small.size(), [&](std::size_t task, std::size_t worker) {
                WorkerPool alone(1);
                check(*small[task], {&alone, std::span(workers_).subspan(worker, 1)});
            });
            trim_findings(batch);
        }
    }

    /// Keeps memory flat when everything is wrong.
    void trim_findings(std::span<const TableFamily> batch) {
        for (const TableFamily& family : batch) {
            for (CheckedRelation* member : family.members()) {
                if (!member->subject.findings.listed.empty()) {
                    with_findings_.push_back(&member->subject);
                }
            }
        }
        FindingReport all;
        all.subjects.resize(with_findings_.size());
        const auto swap_findings = [&] {
            for (std::size_t index = 0; index < with_findings_.size(); ++index) {
                std::swap(all.subjects[index].findings, with_findings_[index]->findings);
            }
        };
        swap_findings();
        all.share_out(setting_.options->limit);
        swap_findings();
    }

    void check_databases(const Catalog& catalog) {
        half_dropped_ = half_dropped_databases(catalog);
        for (const DatabaseRow& database : catalog.databases()) {
            if (half_dropped_.contains(database.oid)) {
                result_.report.unchecked.push_back(
                    fmt::format("database {}, which is half dropped: drop it again",
                                quote_identifier(database.name)));
            } else if (cluster_->fs().exists(
                           cluster_->database_path(database.tablespace, database.oid))) {
                check_database(catalog, database);
                databases_.push_back(&database);
            } else if (is_whole_cluster()) {
                plan_.require_folder(database.tablespace, database.oid);
            }
        }
        plan_.require_mapped_files(global_tablespace, Oid::invalid);
    }

    /// Some pages are read twice, and a running server may change them in between.
    static void check_family(const TableChecks& checks, const TableFamily& family,
                             const CheckCrew& crew) {
        try {
            checks.check(family, crew);
        } catch (const DataError& error) {
            CheckedRelation& table = *family.main.table;
            if (table.passes == nullptr ||
                table.passes->recurs(std::hash<std::string_view>()(error.what()))) {
                table.add_fork_finding(
                    {.problem = Problem::damaged_file,
                     .detail = fmt::format("its check stopped: {}", error.what())});
            }
        }
    }

    void check_database(const Catalog& catalog, const DatabaseRow& database) {
        std::optional<TableChecks> checks;
        try {
            checks.emplace(setting_, catalog, database.oid);
        } catch (const DataError& error) {
            // Its files are left to be checked page by page.
            catalog_faults_.emplace_back(error.what());
        }
        if (checks) {
            check_families(plan_.families_of(catalog, database.oid, *checks),
                           [&](const TableFamily& family, const CheckCrew& crew) {
                               check_family(*checks, family, crew);
                           });
        }
        plan_.require_mapped_files(database.tablespace, database.oid);
    }

    bool is_abandoned(const Locator& locator) {
        return half_dropped_.contains(locator.database) || names_.is_abandoned(locator);
    }

    /// In a quick check that is all of them, and the catalogs are asked only about a finding.
    void check_unnamed_files() {
        std::vector<TableFamily> families;
        for (CheckedRelation* checked : plan_.the_rest()) {
            families.emplace_back().main.table = checked;
            checked->is_abandoned = setting_.is_complete && is_abandoned(*checked->subject.locator);
        }
        check_families(families, [this](const TableFamily& family, const CheckCrew& crew) {
            CheckedRelation& checked = *family.main.table;
            scan_all_forks(setting_, crew, checked);
            const Locator locator = *checked.subject.locator;
            if ((checked.subject.findings.count != 0 || !checked.doubts.empty()) &&
                !checked.is_abandoned && setting_.is_consistent && is_abandoned(locator)) {
                checked = CheckedRelation(locator, *checked.stored, nullptr);
                checked.is_abandoned = true;
                scan_all_forks(setting_, crew, checked);
            }
        });
    }

    /// Late pages in several relations have one cause, which lies in none of them.
    void report_late_pages() {
        std::vector<CheckedRelation*> late;
        std::uint64_t pages = 0;
        Lsn latest{};
        for (CheckedRelation& checked : relations_) {
            if (!checked.late_pages.empty()) {
                late.push_back(&checked);
                pages += checked.late_pages.size();
                latest =
                    std::max(latest, std::ranges::max(checked.late_pages, {}, &LatePage::lsn).lsn);
            }
        }
        if (late.size() > 1) {
            add_parts({damaged_part(
                "global/pg_control", Problem::lsn_beyond_wal,
                fmt::format(
                    "it puts the end of WAL at {}, but {} in {} were changed later, up to {}",
                    *setting_.wal_end, counted(pages, "page"), counted(late.size(), "relation"),
                    latest))});
        } else if (!late.empty()) {
            CheckedRelation& checked = *late.front();
            std::ranges::sort(checked.late_pages);
            for (const LatePage& page : checked.late_pages) {
                checked.subject.findings.add(page.finding(*setting_.wal_end));
                checked.harm.whole_forks.at(raw(page.fork)) |= page.fork != Fork::main;
            }
        }
    }

    /// What the catalogs lack is a finding only where no finding so far explains it.
    void check_catalogs(const Catalog& catalog) {
        FindingReport& report = result_.report;
        const bool is_explained =
            !report.subjects.empty() || std::ranges::any_of(relations_, [](const auto& checked) {
                return !checked.harm.empty() && !checked.is_abandoned &&
                       (checked.relation == nullptr || checked.relation->row.oid < first_user_oid);
            });
        const bool is_judged = is_whole_cluster() && !is_explained;
        if (is_whole_cluster()) {
            add_parts(check_small_files(setting_, databases_));
        }
        std::vector<Subject> broken;
        for (const DatabaseRow* database :
             std::span(databases_).first(is_judged ? databases_.size() : 0)) {
            Subject subject{
                quote_identifier(database->name),
                parent_path(cluster_->relative_path({database->tablespace, database->oid, {}}))};
            const std::vector<std::string> links =
                find_broken_catalog_links(catalog, database->oid);
            if (!links.empty()) {
                subject.findings.add(
                    {.problem = Problem::damaged_catalog, .detail = first_of(links)});
                broken.push_back(std::move(subject));
            }
        }
        std::vector<std::string> problems = catalog.problems();
        problems.insert(problems.end(), catalog_faults_.begin(), catalog_faults_.end());
        if (problems.empty() && catalog.databases().empty()) {
            problems.emplace_back("pg_database lists no database");
        }
        if (problems.empty()) {
            add_parts(std::move(broken));
            return;
        }
        report.unchecked.push_back("the relations that damaged catalogs describe: " +
                                   problems.front());
        if (is_judged) {
            add_parts({damaged_part("catalogs", Problem::damaged_catalog, first_of(problems))});
        }
    }

    void note_unused_files() {
        std::vector<const CheckedRelation*> unused;
        std::vector<const CheckedRelation*> unnamed;
        std::uint64_t bytes = 0;
        for (const CheckedRelation& checked : relations_) {
            if (checked.pages_read == 0 ||
                half_dropped_.contains(checked.subject.locator->database)) {
                continue;
            }
            if (checked.is_abandoned) {
                unused.push_back(&checked);
                bytes += checked.pages_read * page_size;
            } else if (setting_.is_complete && checked.relation == nullptr) {
                unnamed.push_back(&checked);
            }
        }
        if (!unused.empty()) {
            result_.report.notes.push_back(fmt::format(
                R"(nothing uses the files of {} ({}), such as "{}"; only their checksums and headers were checked)",
                counted(unused.size(), "relation"), format_size(bytes),
                unused.front()->subject.path));
        }
        if (!unnamed.empty()) {
            result_.report.unchecked.push_back(fmt::format(
                R"(more than the pages of {} that no committed and readable catalog row names, such as "{}")",
                counted(unnamed.size(), "relation"), unnamed.front()->subject.path));
        }
    }

    void note_what_is_unchecked() {
        FindingReport& report = result_.report;
        std::vector<std::string>& unchecked = report.unchecked;
        if (!setting_.is_consistent) {
            report.notes.push_back(position_.caution());
            unchecked.emplace_back(
                setting_.redo
                    ? "visibility maps, lost files, rows and indexes: they need recovery first"
                    : "lost files, rows and indexes: they need recovery first");
        } else if (!setting_.options->quick && !setting_.is_complete) {
            unchecked.emplace_back("lost files, rows and indexes: there are no catalogs");
        } else if (setting_.is_complete && !setting_.knows_counters) {
            unchecked.emplace_back(
                "xids from the future: pg_control has the next one only after a primary's "
                "shutdown");
        }
        if (!setting_.wal_end) {
            unchecked.emplace_back("page LSNs: without -p, the end of WAL is unknown");
        }
        for (const CheckedRelation& checked : relations_) {
            for (const std::string& part : checked.unchecked) {
                unchecked.push_back(fmt::format("{}: {}", name_of(checked), part));
            }
        }
        // A later pass reads only some relations, and would count those again.
        if (setting_.passes == nullptr || setting_.passes->is_first()) {
            note_unused_files();
            count_what_is_unchecked();
        }
    }

    void count_what_is_unchecked() {
        std::vector<std::string>& unchecked = result_.report.unchecked;
        std::uint64_t torn = 0;
        std::uint64_t unlogged = 0;
        std::vector<const CheckedRelation*> unproved;
        for (const CheckedRelation& checked : relations_) {
            torn += checked.torn_pages;
            unlogged += checked.stored->is_unlogged() && !setting_.keeps_unlogged() ? 1 : 0;
            if (checked.has_unproved_end) {
                unproved.push_back(&checked);
            }
        }
        if (torn != 0) {
            unchecked.push_back(fmt::format(
                "{} that may be torn, and that recovery will write anew", counted(torn, "page")));
        }
        if (unlogged != 0) {
            unchecked.push_back(
                fmt::format("the content of {}, {}", counted(unlogged, "unlogged relation"),
                            setting_.passes == nullptr ? "which recovery empties"
                                                       : "for which there is no WAL"));
        }
        if (!unproved.empty()) {
            unchecked.push_back(
                fmt::format("whether pages are lost at the end of {} without a B-tree, such as {}",
                            counted(unproved.size(), "table"), name_of(*unproved.front())));
        }
    }

    void collect_relations() {
        FindingReport& report = result_.report;
        for (CheckedRelation& checked : relations_) {
            const Locator locator = *checked.subject.locator;
            report.pages_read += checked.pages_read;
            report.rows_read += checked.rows_read;
            if (!checked.harm.empty()) {
                result_.harm[locator] = std::move(checked.harm);
            }
            if (!checked.wrong_bits.empty()) {
                result_.wrong_bits[locator] = std::move(checked.wrong_bits);
            }
            if (setting_.options->with_states) {
                paint_states(cluster_->fs(), checked.fork(Fork::visibility), checked.subject);
            }
            report.subjects.push_back(std::move(checked.subject));
        }
    }

    const DataDirectory* cluster_;
    ClusterPosition position_;
    CheckSetting setting_;
    WorkerPool* pool_;
    RelationNames names_;
    CheckPlan plan_;
    std::vector<std::unique_ptr<CheckWorker>> workers_;
    std::set<Oid> half_dropped_;
    std::vector<const DatabaseRow*> databases_;  ///< Those that were checked.
    std::vector<std::string> catalog_faults_;
    std::vector<Subject*> with_findings_;
    std::vector<CheckedRelation> relations_;  ///< Once all have been read.
    CheckResult result_;
};

}  // namespace

CheckResult check_cluster(const StoredRelations& stored, std::optional<Lsn> wal_end,
                          const ReportOptions& options, WorkerPool& pool, OnlinePasses* passes,
                          std::span<const LostStatus> remade_status) {
    return ClusterCheck(stored, wal_end, options, pool, passes).run(remade_status);
}

}  // namespace walkit
