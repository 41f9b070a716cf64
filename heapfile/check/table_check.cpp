#include "heapfile/check/table_check.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/check/index_findings.h"
#include "heapfile/index/page_kind.h"

namespace walkit {

std::vector<CheckedRelation*> TableFamily::members() const {
    std::vector<CheckedRelation*> all;
    for (const CheckedTable* part : {&main, &toast}) {
        if (part->table != nullptr) {
            all.push_back(part->table);
            all.insert(all.end(), part->indexes.begin(), part->indexes.end());
        }
    }
    return all;
}

TableChecks::TableChecks(const CheckSetting& setting, const Catalog& catalog, Oid database)
    : setting_(&setting),
      catalog_(&catalog),
      indexes_(catalog, database),
      types_(*setting.cluster, catalog, database),
      index_checks_(*setting.cluster, catalog, database, setting.options->memory / 2,
                    setting.passes),
      spill_space_(setting.options->memory / 4) {
    catalog.scan(database, "pg_class", [this](const RowValues& row) {
        marks_[row.get<Oid>("oid")] = {row.get<Xid>("relfrozenxid"),
                                       row.get<MultiXactId>("relminmxid"),
                                       row.get<std::int32_t>("relpages")};
    });
}

bool TableChecks::has_pages(const CheckedRelation& checked) const {
    return !checked.subject.is_missing &&
           (!checked.stored->is_unlogged() || setting_->keeps_unlogged());
}

HitRows TableChecks::hit_rows_of(const CheckedTable& part) const {
    const IndexDefinition* key = indexes_.row_key(part.table->relation->row.oid);
    const StoredRelation* key_files = nullptr;
    for (const CheckedRelation* index : part.indexes) {
        key_files = key != nullptr && index->relation == key->relation ? index->stored : key_files;
    }
    return {*setting_, *catalog_, types_, *part.table, key, key_files};
}

void TableChecks::check(const TableFamily& family, const CheckCrew& crew) const {
    CheckedRelation* const toast = family.toast.table;
    std::optional<ToastDirectory> chunks;
    if (toast != nullptr) {
        check_table(family.toast, nullptr, crew);
        if (has_pages(*toast) && toast->subject.block_count != 0) {
            const DataDirectory& cluster = *setting_->cluster;
            try {
                chunks.emplace(cluster.fs(), cluster.relation_path(*toast->subject.locator),
                               cluster.control().has_checksums, spill_space_, *crew.pool);
            } catch (const DataError&) {
                // Its files have a finding, which the rows that need them will join.
            }
        }
    }
    const ToastLosses losses = check_table(family.main, chunks ? &*chunks : nullptr, crew);
    if (losses.count != 0) {
        report_toast_losses(family, losses);
    }
}

/// Where the TOAST table has a finding, that is the cause, and these are the rows that it hits.
void TableChecks::report_toast_losses(const TableFamily& family, const ToastLosses& losses) const {
    std::vector<ItemPointer> rows;
    rows.reserve(losses.first.size());
    for (const auto& loss : losses.first) {
        rows.push_back(loss.first);
    }
    const HitRows hit_rows = hit_rows_of(family.main);
    CheckedRelation& table = *family.main.table;
    if (CheckedRelation* const toast = family.toast.table) {
        for (Finding& cause : toast->subject.findings.listed) {
            if (cause.fork == Fork::main && !is_repairable(cause.problem)) {
                cause.rows.clear();
                cause.row_count = 0;
                hit_rows.add(cause, rows, losses.count);
                for (ShownRow& row : cause.rows) {
                    row.label = "row of " + to_string(table.relation->name);
                }
                return;
            }
        }
        toast->harm.whole_forks.at(raw(Fork::main)) = true;
    }
    Finding finding{.problem = Problem::broken_toast,
                    .block = rows.front().block,
                    .item = rows.front().offset,
                    .detail = losses.first.begin()->second};
    hit_rows.add(finding, rows, losses.count);
    table.subject.findings.add(std::move(finding));
}

ToastLosses TableChecks::check_table(const CheckedTable& part, const ToastDirectory* toast,
                                     const CheckCrew& crew) const {
    CheckedRelation& table = *part.table;
    const ClassRow& row = table.relation->row;
    for (CheckedRelation* index : part.indexes) {
        scan_all_forks(*setting_, crew, *index);
    }
    ToastLosses losses;
    const bool is_heap = row.access_method == access_method::heap &&
                         row.kind != RelationKind::sequence && row.kind != RelationKind::index;
    if (is_heap && has_pages(table)) {
        losses = check_heap(part, toast, crew);
        for (const Fork fork : {Fork::free_space, Fork::visibility, Fork::init}) {
            scan_fork(*setting_, crew, table, fork);
        }
    } else {
        table.is_cut_off = table.subject.is_missing;
        scan_all_forks(*setting_, crew, table);
    }
    if (is_heap) {
        if (!table.subject.findings.listed.empty()) {
            hit_rows_of(part).complete(table.subject.findings.listed);
        }
    } else if (row.kind == RelationKind::sequence) {
        check_sequence(table);
    } else {
        table.unchecked.emplace_back(row.kind == RelationKind::index
                                         ? "its entries: pg_index gives it no table"
                                         : "its rows and indexes: its access method is not heap");
    }
    return losses;
}

ToastLosses TableChecks::check_heap(const CheckedTable& part, const ToastDirectory* toast,
                                    const CheckCrew& crew) const {
    CheckedRelation& table = *part.table;
    const ClassRow& row = table.relation->row;
    const auto found = marks_.find(row.oid);
    const TableMarks marks = found != marks_.end() ? found->second : TableMarks{};
    std::optional<std::span<const ColumnRow>> columns = catalog_->columns(*table.relation);
    if (columns->size() != static_cast<std::size_t>(row.column_count)) {
        columns.reset();
        table.unchecked.emplace_back("its values: pg_attribute lacks its columns");
    } else if (std::ranges::any_of(*columns,
                                   [](const auto& column) { return column.length < -1; })) {
        columns.reset();
        table.subject.findings.add(
            {.problem = Problem::damaged_catalog,
             .detail = "pg_attribute gives it a column of an impossible length"});
    }
    // Apart, so that no two threads write to one cache line.
    std::vector<std::unique_ptr<RowCheck>> rows;
    rows.reserve(crew.workers.size());
    for (const std::unique_ptr<CheckWorker>& worker : crew.workers) {
        rows.push_back(std::make_unique<RowCheck>(*setting_, table, marks, columns, toast,
                                                  worker->claims.judge()));
    }
    const std::unique_ptr<TableIndexCheck> indexes = start_index_check(part, crew.workers.size());
    const std::uint32_t reachable = reachable_blocks(table.fork(Fork::main));
    scan_fork(*setting_, crew, table, Fork::main,
              [&](PageView page, const PageFindings& out, bool is_late, std::size_t worker) {
                  const bool is_sound = rows[worker]->check_page(page, out, is_late);
                  if (is_sound && indexes && raw(out.block) < reachable) {
                      indexes->add_heap_page(worker, out.block, page);
                  }
                  return is_sound;
              });
    IndexEvidence evidence;
    if (indexes) {
        evidence = report_index_verdicts(indexes->finish(*crew.pool), part, indexes_.of(row.oid),
                                         was_longer(*setting_, table, marks),
                                         [&] { return hit_rows_of(part); });
    }
    find_lost_pages(*setting_, table, marks, evidence);

    ToastLosses losses;
    for (const std::unique_ptr<RowCheck>& checked : rows) {
        table.rows_read += checked->live_rows;
        losses.count += checked->toast_losses.count;
        losses.first.merge(checked->toast_losses.first);
    }
    losses.keep_first(setting_->options->row_limit());
    return losses;
}

std::unique_ptr<TableIndexCheck> TableChecks::start_index_check(const CheckedTable& part,
                                                                std::size_t workers) const {
    CheckedRelation& table = *part.table;
    try {
        return index_checks_.start(*table.relation, reachable_blocks(table.fork(Fork::main)),
                                   workers);
    } catch (const DataError& error) {
        table.unchecked.push_back(fmt::format("its indexes: {}", error.what()));
        return nullptr;
    }
}

void TableChecks::check_sequence(CheckedRelation& sequence) const {
    if (!has_pages(sequence) || sequence.subject.findings.count != 0) {
        return;
    }
    PageBuffer buffer;
    sequence.fork(Fork::main).read(setting_->cluster->fs(), BlockNumber{0}, buffer.page());
    const PageView page = buffer.page();
    const bool has_row = page_kind(page) == PageKind::sequence && page.item_count() == 1 &&
                         page.line_pointer(1).state == ItemState::normal;
    if (!has_row && (sequence.passes == nullptr ||
                     !sequence.passes->skip(BlockNumber{0}, RelationPasses::Reason::looks_wrong))) {
        sequence.add_fork_finding(
            {.problem = Problem::lost_page, .detail = "the sequence has lost its row"});
    }
}

}  // namespace walkit
