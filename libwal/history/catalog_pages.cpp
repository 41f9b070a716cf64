#include "libwal/history/catalog_pages.h"

#include "heapfile/cluster/fork_file.h"
#include "heapfile/heap/heap_page.h"
#include "heapfile/page/checksum.h"
#include "libwal/redo/gate.h"
#include "libwal/rmgr/heap/heap_records.h"
#include "libwal/rmgr/registry.h"

namespace walkit {

void CatalogPages::track(const Locator& file, Oid catalog, Source source) {
    files_.emplace(file, TrackedFile{catalog, source == Source::directory ? std::optional(file)
                                                                          : std::nullopt});
}

void CatalogPages::forget(const Locator& file) {
    if (files_.erase(file) > 0) {
        damage_.erase({file, Fork::main, BlockNumber::invalid});
    }
}

void CatalogPages::forget_database(Oid tablespace, Oid database) {
    std::erase_if(files_, [&](const auto& entry) {
        return entry.first.tablespace == tablespace && entry.first.database == database;
    });
}

void CatalogPages::copy_database(Oid from_tablespace, Oid from_database, Oid tablespace,
                                 Oid database) {
    forget_database(tablespace, database);
    std::vector<std::pair<Locator, TrackedFile>> copies;
    for (const auto& [locator, file] : files_) {
        if (locator.tablespace == from_tablespace && locator.database == from_database) {
            copies.emplace_back(Locator{tablespace, database, locator.relation}, file);
        }
    }
    files_.insert(copies.begin(), copies.end());
}

std::vector<Locator> CatalogPages::files_of(Oid catalog) const {
    std::vector<Locator> found;
    for (const auto& [locator, file] : files_) {
        if (file.catalog == catalog) {
            found.push_back(locator);
        }
    }
    return found;
}

void CatalogPages::forget_changes() {
    for (auto& [locator, file] : files_) {
        file.pages.clear();
    }
}

CatalogRow CatalogPages::decode(const Locator& file, TupleView tuple) const {
    const Oid catalog = files_.at(file).catalog;
    if (catalog == catalog_oid::pg_database) {
        return DatabaseRow::decode(tuple, directory_->version());
    }
    if (catalog == catalog_oid::pg_namespace) {
        return NamespaceRow::decode(tuple, directory_->version());
    }
    return ClassRow::decode(tuple, directory_->version());
}

void CatalogPages::visit(const Locator& file, const TupleVisitor& visit) {
    const TrackedFile& tracked = files_.at(file);
    const auto note_damage = [&](BlockNumber block, const DataError& error) {
        damage_[{file, Fork::main, block}] = error.what();
    };
    if (tracked.origin) {
        visit_tuples(
            *directory_, *tracked.origin,
            [&](TupleView tuple, ItemPointer place) {
                if (!tracked.pages.contains(place.block)) {
                    visit(tuple, place);
                }
            },
            [&](BlockNumber block, const DataError& error) {
                if (!tracked.pages.contains(block)) {
                    note_damage(block, error);
                }
            });
    }
    for (const auto& [block, buffer] : tracked.pages) {
        try {
            visit_tuples(buffer.page(), block, visit);
        } catch (DataError& error) {
            error.add_context(
                fmt::format("catalog {} in the WAL", PageId{file, Fork::main, block}));
            note_damage(block, error);
        }
    }
}

void CatalogPages::read_stored(const TrackedFile& file, BlockNumber block, Page out) const {
    if (!file.origin) {
        return;
    }
    ForkFile stored(*directory_, *file.origin, Fork::main, Access::read_only);
    stored.read(block, out);
    if (const auto fault = find_page_fault(out, block, directory_->control().has_checksums)) {
        throw DataError("catalog file \"{}\", block {}: {}", stored.path(), block, *fault);
    }
}

std::vector<RowEvent> CatalogPages::apply(const Record& record,
                                          const TupleVisitor& visit_repaired) {
    const RecordType* type = RecordTypeIndex::of(record.version).find(record);
    if (type == nullptr) {
        throw DataError("a record of unknown type changes a catalog");
    }
    plan_.clear();
    type->plan(record, plan_);
    for (const PageEffect& effect : plan_.lane(0)) {
        const PageId id = page_of(effect);
        const auto file = files_.find(id.locator);
        if (id.fork != Fork::main || file == files_.end()) {
            continue;
        }
        std::map<BlockNumber, PageBuffer>& pages = file->second.pages;
        try {
            const auto [entry, is_first_use] = pages.try_emplace(id.block);
            const Page page = entry->second.page();
            if (is_first_use && !replaces_page(effect)) {
                read_stored(file->second, id.block, page);
            }
            pass_gate(effect, page, false);
            if (replaces_page(effect) && damage_.erase(id) > 0) {
                visit_tuples(page, id.block, visit_repaired);
            }
        } catch (const DataError&) {
            pages.erase(id.block);
            throw;
        }
    }
    return events_of(record);
}

std::optional<RowEvent> CatalogPages::find_event(const Record& record, const BlockRef& ref,
                                                 OffsetNumber offset,
                                                 std::optional<Xid> xmax) const {
    const auto file = files_.find(ref.locator);
    if (file == files_.end() || !file->second.pages.contains(ref.block)) {
        return std::nullopt;
    }
    const PageView page = file->second.pages.at(ref.block).page();
    if (offset > page.item_count() || page.line_pointer(offset).state != ItemState::normal) {
        return std::nullopt;
    }
    // On a page that is ahead, the xid shows whether the slot still holds the same tuple.
    const TupleView tuple = tuple_at(page, offset);
    if (xmax ? tuple.xmax() != *xmax : tuple.xmin() != record.xid) {
        return std::nullopt;
    }
    return RowEvent{xmax ? RowEvent::Kind::removed : RowEvent::Kind::inserted,
                    decode(ref.locator, tuple),
                    tuple.xmin(),
                    ref.locator,
                    {ref.block, offset},
                    record.lsn};
}

std::vector<RowEvent> CatalogPages::events_of(const Record& record) const {
    std::vector<RowEvent> events;
    const auto add = [&](const BlockRef& ref, OffsetNumber offset, std::optional<Xid> xmax) {
        if (std::optional<RowEvent> event = find_event(record, ref, offset, xmax)) {
            events.push_back(std::move(*event));
        }
    };
    const auto is = [&](RmgrId rmgr, std::uint8_t opcode) {
        return record.rmgr == rmgr && (record.info & heap_opcode::mask) == opcode;
    };
    if (is(RmgrId::heap, heap_opcode::insert)) {
        add(record.block(0), HeapInsert::decode(record).offset, std::nullopt);
    } else if (is(RmgrId::heap2, heap2_opcode::multi_insert)) {
        const auto insert = HeapMultiInsert::decode(record);
        for (std::size_t index = 0; index < insert.tuple_count; ++index) {
            add(record.block(0), insert.offset_of(index), std::nullopt);
        }
    } else if (is(RmgrId::heap, heap_opcode::delete_row)) {
        const auto removal = HeapDelete::decode(record);
        add(record.block(0), removal.offset, removal.xmax);
    } else if (is(RmgrId::heap, heap_opcode::update) || is(RmgrId::heap, heap_opcode::hot_update)) {
        const auto update = HeapUpdate::decode(record);
        add(HeapUpdate::old_version_block(record), update.old_offset, update.old_xmax);
        add(record.block(0), update.new_offset, std::nullopt);
        if (events.size() == 1) {
            events.front().is_half = true;
        }
    }
    return events;
}

std::vector<std::string> CatalogPages::problems() const {
    std::vector<std::string> problems;
    problems.reserve(damage_.size());
    for (const auto& [page, message] : damage_) {
        // A file that a backup lacks may have been made after its folder was listed.
        const auto file = files_.find(page.locator);
        if (page.block != BlockNumber::invalid || file == files_.end() ||
            file->second.pages.empty()) {
            problems.push_back(message);
        }
    }
    return problems;
}

}  // namespace walkit
