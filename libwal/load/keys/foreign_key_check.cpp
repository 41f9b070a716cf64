#include "libwal/load/keys/foreign_key_check.h"

#include <algorithm>

#include "heapfile/base/cursor.h"
#include "heapfile/catalog/catalog_file.h"
#include "heapfile/catalog/expression/routines.h"
#include "heapfile/catalog/toast_reader.h"
#include "heapfile/cluster/status/outcomes.h"
#include "heapfile/page/checksum.h"
#include "libwal/load/interruption.h"
#include "libwal/load/target/partition_scheme.h"

namespace walkit {
namespace {

using KeyForm = TargetForeignKey::Form;

/// It is followed by the parts of the key, each with a length of four bytes.
struct KeyHeader {
    std::uint64_t hash;
    std::uint64_t size;
    RowOrigin origin;
};

Bytes comparable_value(const TargetForeignKey::Part& part, Bytes payload, Evaluation& evaluation) {
    switch (part.form) {
        case KeyForm::integer:
            return evaluation.keep(integer_value(payload));
        case KeyForm::trimmed:
            return routine::without_trailing_blanks(payload);
        case KeyForm::lowered:
            return evaluation.keep_copy(as_bytes(part.collation->lower(as_text(payload))));
        case KeyForm::bytes:
        case KeyForm::by_type:
            break;
    }
    return payload;
}

Bytes take_key_part(Cursor& in) {
    return in.read_bytes(in.read<std::uint32_t>());
}

/// Calls `visit` with each key, header included.
template <class Visit>
void for_each_key(Bytes keys, Visit visit) {
    while (!keys.empty()) {
        const auto header = load<KeyHeader>(keys.data());
        visit(header, keys.first(sizeof header + header.size));
        keys = keys.subspan(sizeof header + header.size);
    }
}

}  // namespace

/// For the keys whose hashes, shifted right by 32, are `share` modulo `shares`.
class ForeignKeyCheck::Search {
public:
    Search(const ForeignKeyCheck& check, std::uint64_t share, std::uint64_t shares)
        : check_(check), share_(share), shares_(shares), slots_(1024) {}

    /// False if the keys do not fit.
    bool gather(std::size_t memory) {
        bool fits = true;
        check_.referencing_.for_each([&](Bytes keys) {
            for_each_key(keys, [&](const KeyHeader& header, Bytes key) {
                if (fits && is_mine(header)) {
                    insert(header, key);
                    // Growing a vector takes its size twice more for a moment.
                    fits = 3 * (keys_.size() + slots_.size() * sizeof(Slot)) < memory ||
                           unmatched_ < 1000;
                }
            });
        });
        return fits;
    }

    void strike_off(Bytes keys) {
        for_each_key(keys, [&](const KeyHeader& header, Bytes key) {
            if (is_mine(header)) {
                Slot& slot = find(header, key);
                unmatched_ -= std::exchange(slot.is_unmatched, false) ? 1 : 0;
            }
        });
    }

    void strike_off_rows_of(const Table& table, const DataDirectory& directory, WorkerPool& pool) {
        const std::vector<std::size_t> columns = check_.referenced_columns_in(*table.relation);
        std::vector<AttributeValue> row(table.cutter.column_count());
        RowJudge judge(directory);
        std::optional<ToastDirectory> toast;
        Evaluation evaluation;
        ByteVector key;
        const auto visit = [&](TupleView tuple, ItemPointer /*place*/) {
            const RowFate fate = judge.fate_of(tuple);
            if (fate.is_unknown()) {
                throw DataError("{}", to_string(judge.why_unknown(tuple)));
            }
            if (!fate.is_live()) {
                return;
            }
            evaluation.forget_results();
            table.cutter.cut(tuple, row);
            for (const std::size_t column : columns) {
                if (!row[column].is_null && row[column].form == VarlenaForm::external) {
                    ToastReader reader(toast_of(table, directory, pool, toast));
                    row[column] = {evaluation.keep_copy(reader.payload_of(row[column])), false};
                }
            }
            key.clear();
            check_.append_key(row, columns, false, {}, evaluation, key);
            strike_off(key);
        };
        scan(ForkFile(directory, *table.relation->locator, Fork::main, Access::read_only),
             directory.control().has_checksums, visit);
    }

    /// Of the keys that are left, that of the earliest row; empty if none is.
    ByteVector first_unmatched() const {
        Bytes first;
        for (const Slot& slot : slots_) {
            if (slot.is_unmatched &&
                (first.empty() || origin_of(key_in(slot)) < origin_of(first))) {
                first = key_in(slot);
            }
        }
        return {first.begin(), first.end()};
    }

    static RowOrigin origin_of(Bytes key) { return load<KeyHeader>(key.data()).origin; }

private:
    struct Slot {
        std::uint64_t position = 0;
        std::uint32_t hash = 0;
        bool is_used = false;
        bool is_unmatched = false;
    };

    bool is_mine(const KeyHeader& header) const {
        return (header.hash >> 32 & (shares_ - 1)) == share_;
    }

    Bytes key_in(const Slot& slot) const {
        const Bytes rest = Bytes(keys_).subspan(slot.position);
        return rest.first(sizeof(KeyHeader) + load<KeyHeader>(rest.data()).size);
    }

    bool are_equal(Bytes left, Bytes right) const {
        Cursor one(left.subspan(sizeof(KeyHeader)));
        Cursor other(right.subspan(sizeof(KeyHeader)));
        return std::ranges::all_of(check_.key_.parts, [&](const TargetForeignKey::Part& part) {
            const Bytes first = take_key_part(one);
            const Bytes second = take_key_part(other);
            return part.form == KeyForm::by_type ? part.type->compare(first, second) == 0
                                                 : as_text(first) == as_text(second);
        });
    }

    /// The key's slot, or the free one that it would take.
    Slot& find(const KeyHeader& header, Bytes key) {
        const auto hash = static_cast<std::uint32_t>(header.hash);
        for (std::size_t at = hash;; ++at) {
            Slot& slot = slots_[at & (slots_.size() - 1)];
            if (!slot.is_used || (slot.hash == hash && are_equal(key_in(slot), key))) {
                return slot;
            }
        }
    }

    void insert(const KeyHeader& header, Bytes key) {
        Slot& slot = find(header, key);
        if (slot.is_used) {
            store(&keys_[slot.position + offsetof(KeyHeader, origin)],
                  std::min(header.origin, origin_of(key_in(slot))));
            return;
        }
        slot = {keys_.size(), static_cast<std::uint32_t>(header.hash), true, true};
        append(keys_, key);
        if (++unmatched_ * 2 > slots_.size()) {
            for (const Slot& old : std::exchange(slots_, std::vector<Slot>(slots_.size() * 2))) {
                if (old.is_used) {
                    find(load<KeyHeader>(&keys_[old.position]), key_in(old)) = old;
                }
            }
        }
    }

    const ToastDirectory* toast_of(const Table& table, const DataDirectory& directory,
                                   WorkerPool& pool, std::optional<ToastDirectory>& toast) const {
        if (!toast && table.toast) {
            toast.emplace(directory.fs(), directory.relation_path(*table.toast),
                          directory.control().has_checksums, check_.space_, pool);
        }
        return toast ? &*toast : nullptr;
    }

    void scan(ForkFile&& file, bool has_checksums, const TupleVisitor& visit) const {
        if (!file.exists()) {
            throw DataError(R"(the file "{}" is missing)", file.path());
        }
        ByteVector pages(32 * page_size);
        const std::uint32_t count = file.block_count();
        for (BlockNumber block{0}; raw(block) < count && unmatched_ > 0; block = block + 1) {
            const std::size_t at = raw(block) * page_size % pages.size();
            if (at == 0) {
                stop_if_interrupted();
                file.read_pages(block, pages);
            }
            try {
                if (const auto fault =
                        find_page_fault(PageView(&pages[at]), block, has_checksums)) {
                    throw DataError("{}", *fault);
                }
                visit_tuples(PageView(&pages[at]), block, visit);
            } catch (DataError& error) {
                error.add_context(fmt::format(R"("{}", block {})", file.path(), block));
                throw;
            }
        }
    }

    const ForeignKeyCheck& check_;
    std::uint64_t share_;
    std::uint64_t shares_;  ///< A power of two, as is the number of slots.
    std::vector<Slot> slots_;
    ByteVector keys_;
    std::size_t unmatched_ = 0;
};

std::vector<std::size_t> ForeignKeyCheck::referenced_columns_in(const Relation& table) const {
    const auto holder = std::ranges::find(key_.holders, &table, &Table::relation);
    if (holder == key_.holders.end()) {
        return {};
    }
    std::vector<std::size_t> columns;
    for (const TargetForeignKey::Part& part : key_.parts) {
        const std::optional<std::size_t> column = (*holder)->find_column(part.referenced_name);
        if (!column) {
            throw DataError("{} lacks the column \"{}\"", table.row.name, part.referenced_name);
        }
        columns.push_back(*column);
    }
    return columns;
}

void ForeignKeyCheck::append_key(std::span<const AttributeValue> row,
                                 std::span<const std::size_t> columns, bool is_referencing,
                                 RowOrigin origin, Evaluation& evaluation, ByteVector& keys) const {
    if (const auto nulls =
            std::ranges::count_if(columns, [&](std::size_t column) { return row[column].is_null; });
        nulls > 0) {
        if (is_referencing && key_.is_match_full && nulls < std::ssize(columns)) {
            throw DataError("the foreign key \"{}\" is MATCH FULL, and a part of its key is NULL",
                            key_.name);
        }
        return;
    }
    const std::size_t start = keys.size();
    KeyHeader header{0, 0, origin};
    append_value(keys, header);
    for (std::size_t index = 0; index < columns.size(); ++index) {
        const TargetForeignKey::Part& part = key_.parts[index];
        const Bytes value =
            comparable_value(part, *evaluation.plain(row[columns[index]]), evaluation);
        header.hash =
            header.hash * 0x9E3779B97F4A7C15 +
            (part.form == KeyForm::by_type ? part.type->hash(value, 1)
                                           : std::hash<std::string_view>()(as_text(value)));
        append_value(keys, static_cast<std::uint32_t>(value.size()));
        append(keys, value);
    }
    header.size = keys.size() - start - sizeof header;
    store(&keys[start], header);
}

void ForeignKeyCheck::verify(const DataDirectory& directory, const RowOrigins& origins,
                             std::size_t memory, WorkerPool& pool) const {
    ByteVector culprit;
    std::vector<std::pair<std::uint64_t, std::uint64_t>> pending{{0, 1}};
    while (!pending.empty()) {
        const auto [share, shares] = pending.back();
        pending.pop_back();
        Search search(*this, share, shares);
        if (!search.gather(shares < (1U << 16) ? memory : SIZE_MAX)) {
            pending.insert(pending.end(), {{share, 2 * shares}, {share + shares, 2 * shares}});
            continue;
        }
        referenced_.for_each([&](Bytes keys) { search.strike_off(keys); });
        for (const Table* holder : key_.holders) {
            search.strike_off_rows_of(*holder, directory, pool);
        }
        if (ByteVector key = search.first_unmatched();
            !key.empty() &&
            (culprit.empty() || Search::origin_of(key) < Search::origin_of(culprit))) {
            culprit = std::move(key);
        }
    }
    if (culprit.empty()) {
        return;
    }
    Cursor in(Bytes(culprit).subspan(sizeof(KeyHeader)));
    std::vector<const Type*> types;
    std::vector<Datum> values;
    for (const TargetForeignKey::Part& part : key_.parts) {
        const Bytes value = take_key_part(in);
        types.push_back(part.type);
        values.emplace_back(part.form == KeyForm::integer ? value.first(part.type->layout.width)
                                                          : value);
    }
    throw DataError(
        "{}: the row violates the foreign key \"{}\": {} has no row with the key {}; load that "
        "table first, or use --skip-foreign-keys",
        origins.describe(Search::origin_of(culprit)), key_.name,
        to_string(QualifiedName{"", key_.referenced->name.schema, key_.referenced->name.relation}),
        key_values_text(types, values));
}

}  // namespace walkit
