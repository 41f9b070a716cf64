#include "libwal/history/catalog_pages.h"

#include "heapfile/io/files.h"
#include "libwal/redo/gate.h"
#include "libwal/redo/planned_batch.h"
#include "libwal/rmgr/heap/row_effects.h"

namespace walkit {
namespace {

/// For the cache, and again for the overlay.
constexpr std::uint64_t catalog_page_memory = 4 << 20;

}  // namespace

CatalogPages::Redo::Redo(const DataDirectory& stored, WorkerPool& pool, PageWatch watch)
    : overlay(stored, {.all = true}, OutsideLinks::follow, catalog_page_memory),
      directory(overlay, stored.root()),
      store(directory, pool, {.cache_bytes = catalog_page_memory, .watch = std::move(watch)}) {
    overlay.set_replaying(true);
}

CatalogPages::CatalogPages(const DataDirectory& directory) : stored_(&directory) {
    start_redo();
}

void CatalogPages::start_redo() {
    redo_ = std::make_unique<Redo>(
        *stored_, pool_, [this](std::size_t /*lane*/, const PageEffect& effect, PageView page) {
            look_at(effect, page);
        });
    plan_ = Plan(redo_->store.lane_count());
}

void CatalogPages::track(const Locator& file, Oid catalog, Source source) {
    const auto [entry, is_new] = files_.try_emplace(file, TrackedFile{catalog});
    entry->second.catalog = catalog;
    if (is_new && source == Source::log_only) {
        redo_->store.drop_relation(file);
        create(file);
    }
}

void CatalogPages::create(const Locator& file) {
    redo_->store.create_fork(file, Fork::main);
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
    redo_->store.forget_database(database, tablespace);
    redo_->store.flush();
    const DataDirectory& directory = redo_->directory;
    directory.fs().remove(directory.database_path(tablespace, database));
    make_directories(directory.fs(), directory.database_path(tablespace, database));
    for (const Locator& file : files()) {
        if (file.tablespace != from_tablespace || file.database != from_database) {
            continue;
        }
        const Locator copy{tablespace, database, file.relation};
        files_.emplace(copy, files_.at(file));
        for (std::uint32_t segment = 0;
             directory.fs().exists(directory.relation_path(file, Fork::main, segment)); ++segment) {
            copy_file(directory.fs(), directory.relation_path(file, Fork::main, segment),
                      directory.relation_path(copy, Fork::main, segment));
        }
    }
}

std::vector<Locator> CatalogPages::files() const {
    std::vector<Locator> found;
    found.reserve(files_.size());
    for (const auto& [locator, file] : files_) {
        found.push_back(locator);
    }
    return found;
}

void CatalogPages::forget_changes() {
    if (std::exchange(has_changes_, false)) {
        start_redo();
    }
}

void CatalogPages::visit(const Locator& file, const TupleVisitor& visit) {
    redo_->store.flush();
    visit_tuples(redo_->directory, file, visit, [&](BlockNumber block, const DataError& error) {
        damage_[{file, Fork::main, block}] = error.what();
    });
}

CatalogPages::Applied CatalogPages::apply(const Record& record,
                                          const TupleVisitor& visit_repaired) {
    plan_.clear();
    events_.clear();
    repaired_.clear();
    has_changes_ = true;
    plan_record(RecordTypeIndex::of(record.version), record, plan_);
    for (std::size_t lane = 0; lane < plan_.lane_count(); ++lane) {
        for (PageEffect effect : plan_.lane(lane)) {
            const PageId id = page_of(effect);
            if (const auto file = files_.find(id.locator);
                id.fork == Fork::main && file != files_.end()) {
                file->second.is_changed = true;
                effect.gate.free_space = FreeSpaceNote::none;
                redo_->store.lane(lane).apply({&effect, 1});
            }
        }
    }
    for (const auto& [block, buffer] : repaired_) {
        visit_tuples(buffer.page(), block, visit_repaired);
    }
    const RowEffects effects = RowEffects::of(record);
    Applied applied{std::move(events_)};
    applied.lacks_events =
        applied.events.size() != effects.new_count + (effects.old_block != nullptr ? 1 : 0);
    std::ranges::stable_sort(applied.events, {}, &TupleEvent::kind);
    if (effects.action == RowAction::update && applied.events.size() == 1) {
        applied.events.front().is_half = true;
    }
    return applied;
}

void CatalogPages::look_at(const PageEffect& effect, PageView page) {
    const Record& record = *effect.record;
    const BlockRef& ref = *effect.ref;
    if (replaces_page(effect) && damage_.erase(ref.page_id()) > 0) {
        repaired_.emplace_back(ref.block, PageBuffer()).second.page().copy_from(page);
    }
    const RowEffects effects = RowEffects::of(record);
    const auto add = [&](TupleEvent::Kind kind, OffsetNumber offset,
                         std::optional<TupleView> tuple) {
        if (tuple) {
            events_.push_back({kind,
                               files_.at(ref.locator).catalog,
                               ref.locator,
                               {ref.block, offset},
                               {tuple->bytes().begin(), tuple->bytes().end()},
                               record.lsn});
        }
    };
    if (effects.old_block != nullptr && effects.old_block->block == ref.block) {
        add(TupleEvent::Kind::removed, effects.old_offset, effects.find_old(page));
    }
    for (std::size_t index = 0; index < effects.new_count && effects.new_block->block == ref.block;
         ++index) {
        add(TupleEvent::Kind::inserted, effects.new_offset(index),
            effects.find_new(record, index, page));
    }
}

std::vector<std::pair<Locator, std::string>> CatalogPages::problems() const {
    std::vector<std::pair<Locator, std::string>> problems;
    for (const auto& [page, message] : damage_) {
        // A file that a backup lacks may have been made after its folder was listed.
        const auto file = files_.find(page.locator);
        if (page.block != BlockNumber::invalid || file == files_.end() ||
            !file->second.is_changed) {
            problems.emplace_back(page.locator, message);
        }
    }
    return problems;
}

}  // namespace walkit
