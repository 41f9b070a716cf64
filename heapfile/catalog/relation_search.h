// The one way from what a user typed to a database or a relation. Its rules serve the catalogs of
// one moment here, and the names through time in libwal/history.
#pragma once

#include <set>

#include "heapfile/base/error.h"
#include "heapfile/catalog/catalog.h"

namespace walkit {

using DatabaseNames = std::set<std::pair<std::string, Oid>>;

/// The databases that have exactly this name, or else this oid. Throws an Error that lists those
/// that there are. `where` follows the name in it: "in this cluster".
std::set<Oid> choose_databases(std::string_view typed, const DatabaseNames& known,
                               std::string_view where);
const DatabaseRow& choose_database(std::string_view typed, const Catalog& catalog);

class NoSuchRelation : public Error {
public:
    NoSuchRelation(std::string_view text, std::string_view where);

    std::string typed;
};

/// The oids of a relation's database and of itself, which outlast renames and rewrites.
using RelationId = std::pair<Oid, Oid>;

/// Which kinds of relation are meant where a name fits several.
enum class Sought : std::uint8_t { any, with_files, with_rows };

/// A relation as typed: by its name, or by one of its files.
class RelationSearch {
public:
    struct Match {
        RelationId id;
        RelationKind kind;
        QualifiedName name;
    };

    /// No `databases` means all. Throws UsageError.
    explicit RelationSearch(std::string_view typed, Sought sought = Sought::any,
                            std::set<Oid> databases = {});

    /// Set if it was typed as a file.
    const std::optional<Locator>& file() const { return file_; }
    bool fits(Oid database, const QualifiedName& name, const std::optional<Locator>& locator) const;

    /// The sought kinds come before others, and users' relations before those that initdb made.
    void drop_outranked(std::vector<Match>& matches) const;
    /// What is meant is one relation under several names, or several that held one name in turn.
    /// Throws NoSuchRelation, or an Error that lists the names if it is neither.
    std::set<RelationId> choose(std::span<const Match> matches, std::string_view where) const;

    /// All that fit, but no temporary relation. Only the databases that may have one are read.
    std::vector<const Relation*> find_all(const Catalog& catalog) const;
    /// Throws as `choose` does.
    const Relation& find_one(const Catalog& catalog) const;

private:
    bool allows(Oid database) const { return databases_.empty() || databases_.contains(database); }

    std::string typed_;
    Sought sought_;
    std::set<Oid> databases_;
    std::optional<Locator> file_;
    std::optional<NamePattern> pattern_;
};

}  // namespace walkit
