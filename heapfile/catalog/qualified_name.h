// A relation's name with its database and schema, as printed and as users type it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "heapfile/base/types.h"

namespace walkit {

struct QualifiedName {
    std::string database;  ///< Empty for a catalog that all databases share.
    std::string schema;
    std::string relation;

    friend bool operator==(const QualifiedName&, const QualifiedName&) = default;
    friend auto operator<=>(const QualifiedName&, const QualifiedName&) = default;
};

/// In double quotes unless SQL would read it unchanged without them, keywords aside.
std::string quote_identifier(std::string_view name);

/// "shop.public.invoices", leaving out empty parts. It is users' text: pass it through printable.
std::string to_string(const QualifiedName& name);

/// Reads what users may type in place of a name: "1663/5/16384", or a file's path as the server
/// spells it, such as "base/5/16384", "global/1262" or "pg_tblspc/16400/PG_18_202506291/5/16384".
/// A file of any fork or segment, such as "base/5/16384_vm", stands for its relation.
std::optional<Locator> parse_locator(std::string_view text);

/// "table", "schema.table" or "database.schema.table". As in SQL, a part is folded to lower case
/// unless it is in double quotes.
class NamePattern {
public:
    /// Throws UsageError.
    explicit NamePattern(std::string_view text);

    /// One to three, with the relation last.
    const std::vector<std::string>& parts() const { return parts_; }
    bool matches(const QualifiedName& name) const;
    /// False if no relation of that database can match.
    bool allows_database(std::string_view database) const;

private:
    std::vector<std::string> parts_;
};

}  // namespace walkit
