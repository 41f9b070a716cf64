// One load: any number of inputs, into any tables of one database, in one transaction.
#pragma once

#include <memory>

#include "heapfile/catalog/catalog.h"
#include "libwal/load/input/input_source.h"
#include "libwal/load/load.h"

namespace walkit {

enum class Freezing : std::uint8_t {
    never,
    required,  ///< Refuse a table that has pages. Of a partitioned one, freeze the empty leaves.
    if_empty,
};

/// A table with the columns that an input has.
struct LoadTarget;

/// Until commit the cluster is as it was, and a Loader that ends without it leaves no trace.
class Loader {
public:
    /// Locks the directory, and throws Error unless the cluster can be loaded. It borrows both.
    Loader(FileSystem& fs, const LoadOptions& options);
    Loader(const Loader&) = delete;
    Loader& operator=(const Loader&) = delete;
    ~Loader();

    /// False for a scratch cluster, for which only prepare_scratch gives a target.
    bool has_catalogs() const;
    const Catalog& catalog() const;
    /// The one that the options name, or else that of the first relation found.
    const DatabaseRow& database() const;
    const TextEncoding& encoding();
    /// Throws Error unless there is exactly one, in that database if it is known.
    const Relation& find_relation(std::string_view typed_name);

    /// `columns` are exact names, or empty for all. Throws Error, with the reason and the way
    /// round, for a table that cannot be filled. A foreign key is checked against the loaded rows
    /// of tables that were prepared before the first copy.
    LoadTarget& prepare(const Relation& table, std::span<const std::string> columns,
                        Freezing freezing);
    LoadTarget& prepare_scratch(std::string_view definitions, Freezing freezing);

    /// One COPY command. `freeze` holds for the tables that Freezing allows it for.
    void copy(LoadTarget& target, InputSource source, const CopyFormat& format, bool freeze);
    /// Builds a table's indexes now, which frees their memory. It takes no more rows then. For a
    /// partitioned table, whose partitions may come again, it does nothing.
    void close(LoadTarget& target);
    void set_sequence(const Relation& sequence, std::int64_t value, bool is_called);

    LoadSummary commit();

private:
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace walkit
