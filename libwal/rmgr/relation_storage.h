// The relations' pages and files, as a barrier may use them. The engine provides this.
#pragma once

#include <memory>

#include "heapfile/page/fork_pages.h"

namespace walkit {

class RelationStorage {
public:
    RelationStorage() = default;
    RelationStorage(const RelationStorage&) = delete;
    RelationStorage& operator=(const RelationStorage&) = delete;
    virtual ~RelationStorage() = default;

    /// Makes sure that the fork's file, and its database's directory, will exist.
    virtual void create_fork(const Locator& locator, Fork fork) = 0;
    /// Valid until the barrier returns. Truncating a main fork forgives the missing pages cut off.
    virtual std::unique_ptr<ForkPages> fork_pages(const Locator& locator, Fork fork) = 0;
    /// Removes every fork and file of the relation, and forgives its missing pages.
    virtual void drop_relation(const Locator& locator) = 0;

    /// Brings all files up to date, and closes them, so that directories can be copied or removed.
    virtual void flush() = 0;
    /// Discards what is cached for a database, in every tablespace or in the one given, and
    /// forgives its missing pages. The caller then removes or replaces the files.
    virtual void forget_database(Oid database, std::optional<Oid> tablespace) = 0;
};

}  // namespace walkit
