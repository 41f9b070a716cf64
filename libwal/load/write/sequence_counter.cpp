#include "libwal/load/write/sequence_counter.h"

#include "heapfile/base/cursor.h"
#include "heapfile/base/error.h"
#include "heapfile/heap/heap_page.h"
#include "libwal/rmgr/sequence/sequence_records.h"

namespace walkit {
namespace {

std::string sequence_name(const Relation& sequence) {
    return to_string(QualifiedName{"", sequence.name.schema, sequence.name.relation});
}

}  // namespace

SequenceCounter::SequenceCounter(LoadTransaction& transaction, const Relation& sequence,
                                 const Rules& rules)
    : transaction_(transaction), sequence_(sequence), rules_(rules) {
    try {
        const PageBuffer buffer =
            transaction.staging().fork(*sequence.locator, Fork::main).read_old(BlockNumber{0});
        const PageView page = buffer.page();
        page.require_sound_bounds();
        if (page.get<std::uint32_t>(page.special()) != sequence_page_magic) {
            throw DataError("its page is not that of a sequence");
        }
        const TupleView tuple = tuple_at(page, 1);
        tuple_.assign(tuple.bytes().begin(), tuple.bytes().end());
        Cursor columns(tuple.column_data());
        last_value_ = columns.read<std::int64_t>();
        columns.skip(sizeof(std::int64_t));
        is_called_ = columns.read_bool();
    } catch (DataError& error) {
        error.add_context(fmt::format("sequence {}", sequence_name(sequence)));
        throw;
    }
}

std::int64_t SequenceCounter::next() {
    has_changed_ = true;
    if (std::exchange(is_called_, true)) {
        std::int64_t following = 0;
        if (__builtin_add_overflow(last_value_, rules_.increment, &following) ||
            following > rules_.highest || following < rules_.lowest) [[unlikely]] {
            if (!rules_.cycles) {
                throw_exhausted();
            }
            following = rules_.increment > 0 ? rules_.lowest : rules_.highest;
        }
        last_value_ = following;
    }
    return last_value_;
}

void SequenceCounter::throw_exhausted() const {
    throw Error("sequence {} has no value after {}, and the input has more rows",
                sequence_name(sequence_), last_value_);
}

void SequenceCounter::set(std::int64_t value, bool is_called) {
    if (value < rules_.lowest || value > rules_.highest) {
        throw Error("sequence {} cannot be set to {}: its values are from {} to {}",
                    sequence_name(sequence_), value, rules_.lowest, rules_.highest);
    }
    last_value_ = value;
    is_called_ = is_called;
    has_changed_ = true;
}

void SequenceCounter::save() {
    if (!has_changed_) {
        return;
    }
    Byte* const columns = &tuple_[TupleView(tuple_).header_length()];
    store(columns, last_value_);
    store(columns + 8, std::int64_t{0});  // No values are logged ahead.
    columns[16] = is_called_ ? 1 : 0;

    const SequenceLog record{*sequence_.locator, tuple_};
    const PageId id{record.locator, Fork::main, BlockNumber{0}};
    if (sequence_.row.persistence == Persistence::unlogged) {
        PageBuffer buffer;
        record.fill(buffer.page());
        transaction_.staging().fork(id.locator, id.fork).write(id.block, buffer.bytes);
        return;
    }
    PageEditor& pages = transaction_.pages();
    record.fill(pages.page(id));
    const PageEditor::Change change{.page = id, .is_initialised = true};
    pages.log({.rmgr = RmgrId::sequence,
               .info = SequenceLog::opcode,
               .xid = transaction_.xid(),
               .main_data = record.encode()},
              {&change, 1});
}

SequenceCounter& SequenceCounters::of(Oid sequence) {
    if (const auto known = counters_.find(sequence); known != counters_.end()) {
        return known->second;
    }
    if (rules_.empty()) {
        catalog_.scan(database_, "pg_sequence", [&](const RowValues& row) {
            rules_[row.get<Oid>("seqrelid")] = {
                row.get<std::int64_t>("seqincrement"), row.get<std::int64_t>("seqmin"),
                row.get<std::int64_t>("seqmax"), row.get_bool("seqcycle")};
        });
    }
    const Relation* relation = catalog_.find(database_, sequence);
    if (relation == nullptr || !relation->locator || !rules_.contains(sequence) ||
        relation->row.persistence == Persistence::temporary) {
        throw Error("relation {} is not a sequence",
                    relation != nullptr ? sequence_name(*relation) : fmt::format("{}", sequence));
    }
    return counters_.try_emplace(sequence, transaction_, *relation, rules_.at(sequence))
        .first->second;
}

void SequenceCounters::save() {
    for (auto& [oid, counter] : counters_) {
        counter.save();
    }
}

}  // namespace walkit
