// A sequence that a load draws from or sets.
#pragma once

#include <map>

#include "libwal/load/write/load_transaction.h"

namespace walkit {

class SequenceCounter {
public:
    /// A row of pg_sequence.
    struct Rules {
        std::int64_t increment = 1;
        std::int64_t lowest = 0;
        std::int64_t highest = 0;
        bool cycles = false;
    };

    SequenceCounter(LoadTransaction& transaction, const Relation& sequence, const Rules& rules);

    /// As nextval. Throws Error at the sequence's end.
    std::int64_t next();
    /// As setval.
    void set(std::int64_t value, bool is_called);
    /// Logs and writes the state, if it has changed.
    void save();

private:
    [[noreturn]] void throw_exhausted() const;

    LoadTransaction& transaction_;
    const Relation& sequence_;
    Rules rules_;
    ByteVector tuple_;
    std::int64_t last_value_ = 0;
    bool is_called_ = false;
    bool has_changed_ = false;
};

/// Those of one database.
class SequenceCounters {
public:
    SequenceCounters(LoadTransaction& transaction, const Catalog& catalog, Oid database)
        : transaction_(transaction), catalog_(catalog), database_(database) {}

    SequenceCounter& of(Oid sequence);
    void save();

private:
    LoadTransaction& transaction_;
    const Catalog& catalog_;
    Oid database_;
    std::map<Oid, SequenceCounter::Rules> rules_;
    std::map<Oid, SequenceCounter> counters_;
};

}  // namespace walkit
