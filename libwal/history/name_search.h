// The rules of RelationSearch, applied to the names that relations have had in a log.
#pragma once

#include "heapfile/catalog/relation_search.h"
#include "libwal/history/name_history.h"

namespace walkit {

/// The databases that have had any of these names. Throws Error for a name that none has had.
std::set<Oid> choose_databases(std::span<const std::string> typed, const NameHistory& names);

/// Every period of the relations that the search means, under whichever name they had in it. A
/// table that was dropped and made again is two relations. Throws as RelationSearch::choose does.
std::vector<const NamedFile*> find_periods(const NameHistory& names, const RelationSearch& search);

/// Adds the periods of all that have ever been partitions of those relations, at any depth.
void add_partitions(const NameHistory& names, std::vector<const NamedFile*>& periods);

/// Its message gives the target at which the relation still exists.
class DroppedRelation : public Error {
public:
    using Error::Error;
};

/// The relation that has the name when the log is replayed up to `end`, or else one that exists
/// then and has that name at another time. Throws DroppedRelation, or as RelationSearch::choose
/// does.
const NamedFile& find_relation_at(const NameHistory& names, const RelationSearch& search, Lsn end);

}  // namespace walkit
