// The pages of system catalogs as the log changes them, on an overlay of the data directory. Which
// files are catalogs is learnt on the way, so records go to the lanes one at a time.
#pragma once

#include "heapfile/catalog/catalog_file.h"
#include "heapfile/cluster/cluster_overlay.h"
#include "libwal/redo/page_store.h"

namespace walkit {

/// A catalog's row version that a transaction inserted or removed. An update is one of each.
struct TupleEvent {
    enum class Kind : std::uint8_t { removed, inserted };

    Kind kind;
    Oid catalog;
    Locator file;
    ItemPointer place;
    ByteVector bytes;
    Lsn lsn{};             ///< Invalid if it was found in the data directory.
    bool is_half = false;  ///< Part of an update whose other version could not be read.

    TupleView tuple() const { return TupleView(bytes); }
};

class CatalogPages {
public:
    enum class Source : std::uint8_t { directory, log_only };

    explicit CatalogPages(const DataDirectory& directory);

    /// From now on follows a file as that of the given catalog. A file of the log alone starts
    /// empty.
    void track(const Locator& file, Oid catalog, Source source);
    /// For a file that the log has made. If the catalog is empty, no record will write to it.
    void create(const Locator& file);
    /// Nothing if the file is not followed.
    std::optional<Oid> catalog_of(const Locator& file) const {
        const auto found = files_.find(file);
        return found == files_.end() ? std::nullopt : std::optional(found->second.catalog);
    }
    void forget(const Locator& file);
    void forget_database(Oid tablespace, Oid database);
    void copy_database(Oid from_tablespace, Oid from_database, Oid tablespace, Oid database);
    std::vector<Locator> files() const;
    /// After a gap in the log, the overlay's pages are out of date.
    void forget_changes();

    /// Visits a tracked file's tuples, noting and leaving out damaged pages.
    void visit(const Locator& file, const TupleVisitor& visit);

    struct Applied {
        std::vector<TupleEvent> events;
        bool lacks_events = false;  ///< The page is missing, or ahead of the record and pruned.
    };
    /// Redoes a record on a tracked file. If it replaces a page that was damaged, `visit_repaired`
    /// sees the new tuples. Throws DataError if a page is damaged or does not suit the record.
    Applied apply(const Record& record, const TupleVisitor& visit_repaired);

    /// The damage that no record has repaired, by file.
    std::vector<std::pair<Locator, std::string>> problems() const;

private:
    struct TrackedFile {
        Oid catalog;
        bool is_changed = false;
    };
    struct Redo {
        Redo(const DataDirectory& stored, WorkerPool& pool, PageWatch watch);

        ClusterOverlay overlay;
        DataDirectory directory;
        PageStore store;
    };

    void start_redo();
    void look_at(const PageEffect& effect, PageView page);

    const DataDirectory* stored_;
    WorkerPool pool_{1};
    std::unique_ptr<Redo> redo_;
    bool has_changes_ = false;
    std::unordered_map<Locator, TrackedFile, LocatorHash> files_;
    std::map<PageId, std::string> damage_;
    // These are for the record being applied.
    Plan plan_;
    std::vector<TupleEvent> events_;
    std::vector<std::pair<BlockNumber, PageBuffer>> repaired_;
};

}  // namespace walkit
