// The pages of pg_database, pg_namespace and pg_class as the log changes them. Changed pages are
// kept in memory; the others are read from the data directory, which is never written.
#pragma once

#include "heapfile/catalog/catalog_file.h"
#include "libwal/history/catalog_versions.h"
#include "libwal/rmgr/plan.h"

namespace walkit {

/// A row version that a transaction inserted or removed. An update is one of each.
struct RowEvent {
    enum class Kind : std::uint8_t { inserted, removed };

    Kind kind;
    CatalogRow row;
    Xid xmin;
    Locator file;
    ItemPointer place;
    Lsn lsn{};             ///< Invalid if it was found in the data directory.
    bool is_half = false;  ///< Part of an update whose other version could not be read.
};

class CatalogPages {
public:
    enum class Source : std::uint8_t { directory, log_only };

    explicit CatalogPages(const DataDirectory& directory) : directory_(&directory) {}

    /// From now on follows a file as the given one of the three catalogs, unless it does already.
    void track(const Locator& file, Oid catalog, Source source);
    bool tracks(const Locator& file) const { return files_.contains(file); }
    void forget(const Locator& file);
    void forget_database(Oid tablespace, Oid database);
    void copy_database(Oid from_tablespace, Oid from_database, Oid tablespace, Oid database);
    std::vector<Locator> files_of(Oid catalog) const;
    /// After a gap in the log, pages in memory are out of date.
    void forget_changes();

    /// Throws DataError if the tuple is not a row of the file's catalog.
    CatalogRow decode(const Locator& file, TupleView tuple) const;
    /// Visits a tracked file's tuples, noting and leaving out damaged pages.
    void visit(const Locator& file, const TupleVisitor& visit);

    /// Redoes a record on a tracked file, and returns the row versions that it inserted or
    /// removed. If it replaces a page that was damaged, `visit_repaired` sees the new tuples.
    /// Throws DataError if a page is damaged or does not suit the record.
    std::vector<RowEvent> apply(const Record& record, const TupleVisitor& visit_repaired);

    /// The damage that no record has repaired.
    std::vector<std::string> problems() const;

private:
    struct TrackedFile {
        Oid catalog;
        std::optional<Locator> origin;  ///< The directory's file that holds its other pages.
        std::map<BlockNumber, PageBuffer> pages;
    };

    void read_stored(const TrackedFile& file, BlockNumber block, Page out) const;
    /// Nothing if the page is ahead of the record and has lost the tuple.
    std::optional<RowEvent> find_event(const Record& record, const BlockRef& ref,
                                       OffsetNumber offset, std::optional<Xid> xmax) const;
    std::vector<RowEvent> events_of(const Record& record) const;

    const DataDirectory* directory_;
    std::unordered_map<Locator, TrackedFile, LocatorHash> files_;
    std::map<PageId, std::string> damage_;
    Plan plan_;
};

}  // namespace walkit
