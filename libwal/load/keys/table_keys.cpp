#include "libwal/load/keys/table_keys.h"

#include <algorithm>

#include "libwal/load/interruption.h"

namespace walkit {
namespace {

/// The bytes are the loader's own, so nothing is checked. `tuple` starts at infomask2.
void cut_encoded_row(const Byte* tuple, std::span<const Attribute> attributes,
                     std::span<AttributeValue> values) {
    constexpr std::size_t skipped = tuple_field::infomask2;
    const bool has_nulls =
        (load<std::uint16_t>(tuple + tuple_field::infomask - skipped) & infomask::has_nulls) != 0;
    const Byte* const bitmap = tuple + tuple_header_size - skipped;
    const Byte* const data = tuple + tuple[tuple_field::header_length - skipped] - skipped;
    std::size_t at = 0;
    for (std::size_t column = 0; column < values.size(); ++column) {
        AttributeValue& value = values[column];
        value.is_null = has_nulls && (bitmap[column / 8] >> column % 8 & 1) == 0;
        value.form = VarlenaForm::plain;
        if (value.is_null) {
            continue;
        }
        const TypeLayout layout = attributes[column].layout;
        std::size_t size = layout.width;
        if (size != 0) {
            at = align_up(at, layout.alignment);
        } else if (data[at] % 2 == 1 && data[at] != 1) {
            size = (data[at++] >> 1) - 1;
        } else {
            at = data[at] == 0 ? align_up(at, layout.alignment) : at;
            const Varlena stored = read_varlena({data + at, page_size});
            value.form = stored.form;
            size = stored.payload.size();
            at += stored.size - size;
        }
        value.payload = {data + at, size};
        at += size;
    }
}

void extend_runs(std::vector<RowOrigins::Run>& runs, Oid table, ItemPointer address,
                 RowOrigin origin) {
    if (!runs.empty() && runs.back().block == address.block &&
        runs.back().first.line + runs.back().count == origin.line) {
        ++runs.back().count;
    } else {
        runs.push_back({origin, table, address.block, address.offset, 1});
    }
}

}  // namespace

TableKeys::TableKeys(const DataDirectory& directory, const TargetTable& table, KeyStores& stores)
    : table_(table), stores_(stores) {
    for (const TargetIndex& index : table.indexes) {
        builds_.push_back(std::make_unique<IndexBuild>(directory, table.locator, *index.definition,
                                                       index.key, stores.sorts));
        has_unique_index_ = has_unique_index_ || index.definition->is_unique;
        most_expressions_ = std::max(most_expressions_, index.expressions.size());
    }
    for (const TargetForeignKey& key : table.foreign_keys) {
        KeyUse& use = uses_.emplace_back(KeyUse{&stores.foreign_keys.at(key.origin), {}, true});
        for (const TargetForeignKey::Part& part : key.parts) {
            use.columns.push_back(part.column);
        }
    }
    // Referenced columns have a unique index, so they are among the keys.
    for (auto& [origin, check] : stores.foreign_keys) {
        if (std::vector<std::size_t> columns = check.referenced_columns_in(*table.relation);
            !columns.empty()) {
            uses_.push_back({&check, std::move(columns), false});
        }
    }
    for (std::size_t column = 0; column < table.columns.size(); ++column) {
        const auto is_used = [&](const KeyUse& use) {
            return std::ranges::count(use.columns, column) != 0;
        };
        if (table.columns[column].is_key || std::ranges::any_of(uses_, is_used)) {
            columns_to_cut_ = column + 1;
        }
    }
}

inline void TableKeys::collect_row(ItemPointer address, RowOrigin origin,
                                   KeyScratch& scratch) const {
    scratch.evaluation.forget_results();
    for (std::size_t index = 0; index < builds_.size(); ++index) {
        const TargetIndex& target = table_.indexes[index];
        try {
            if (target.predicate && !target.predicate->test(scratch.evaluation).value_or(false)) {
                continue;
            }
            std::size_t place = table_.columns.size();
            for (const Expression& expression : target.expressions) {
                const Datum value = expression.evaluate(scratch.evaluation);
                if (value) {
                    expression.type->check_width(*value);
                }
                scratch.row[place++] = {value.value_or(Bytes()), !value};
            }
            builds_[index]->add(scratch.entries[index], scratch.row, address);
        } catch (DataError& error) {
            error.add_context(fmt::format("index \"{}\"", target.key.index_name));
            throw;
        }
    }
    for (std::size_t index = 0; index < uses_.size(); ++index) {
        const KeyUse& use = uses_[index];
        use.check->append_key(scratch.row, use.columns, use.is_referencing, origin,
                              scratch.evaluation, scratch.keys[index]);
    }
    if (has_unique_index_) {
        extend_runs(scratch.runs, table_.relation->row.oid, address, origin);
    }
}

void TableKeys::collect(const EncodedRows& rows, const PagePlan& plan, RowOrigin start,
                        KeyScratch& scratch) {
    scratch.row.resize(table_.columns.size() + most_expressions_);
    scratch.evaluation.row = scratch.row;
    scratch.entries.resize(std::max(scratch.entries.size(), builds_.size()));
    scratch.keys.resize(std::max(scratch.keys.size(), uses_.size()));
    scratch.runs.clear();

    ItemPointer address = plan.next_address;
    auto page_start = plan.page_starts.begin();
    auto moved = rows.moved_keys.begin();
    const std::span<const RowBlock::Row> all = rows.heap.rows();
    for (std::size_t index = 0; index < all.size(); ++index, ++address.offset) {
        if (page_start != plan.page_starts.end() && *page_start == index) {
            address = {address.block + 1, 1};
            ++page_start;
        }
        cut_encoded_row(rows.heap.logged_tuple(all[index]).data(), table_.attributes,
                        std::span(scratch.row).first(columns_to_cut_));
        for (; moved != rows.moved_keys.end() && moved->row == index; ++moved) {
            scratch.row[moved->column] = {moved->payload, false, moved->form};
        }
        const RowOrigin origin{start.input, start.line + rows.lines[index]};
        try {
            collect_row(address, origin, scratch);
        } catch (DataError& error) {
            error.add_context(stores_.origins.describe(origin));
            throw;
        }
    }

    for (std::size_t index = 0; index < builds_.size(); ++index) {
        builds_[index]->submit(scratch.entries[index]);
    }
    for (std::size_t index = 0; index < uses_.size(); ++index) {
        if (uses_[index].is_referencing) {
            uses_[index].check->add_referencing(scratch.keys[index]);
        } else {
            uses_[index].check->add_referenced(scratch.keys[index]);
        }
        scratch.keys[index].clear();
    }
    if (has_unique_index_) {
        stores_.origins.add(scratch.runs);
    }
}

void TableKeys::throw_duplicate(const DuplicateKey& duplicate) const {
    const auto describe = [&](ItemPointer row) {
        const std::optional<RowOrigin> origin = stores_.origins.find(table_.relation->row.oid, row);
        return origin ? stores_.origins.describe(*origin)
                      : fmt::format("the row ({},{}) that {} has already", row.block, row.offset,
                                    table_.name);
    };
    throw DataError("{}: {}; it is also in {}", describe(duplicate.second), duplicate.what(),
                    describe(duplicate.first));
}

void TableKeys::build_indexes(LoadTransaction& transaction, double table_rows, WorkerPool& pool,
                              LoadSummary& summary) {
    const bool is_logged = transaction.rules_for(table_.is_unlogged).logging != RowLogging::none;
    for (std::unique_ptr<IndexBuild>& build : builds_) {
        stop_if_interrupted();
        const IndexDefinition& definition = build->definition();
        try {
            const BuiltIndex built =
                build->finish(transaction.replace_file(*definition.relation),
                              is_logged ? &transaction.log() : nullptr, transaction.xid(), pool);
            transaction.set_counts(
                *definition.relation,
                {built.pages, std::min(static_cast<double>(built.entries), table_rows)});
            ++summary.indexes;
            summary.index_pages += built.pages;
        } catch (const DuplicateKey& duplicate) {
            throw_duplicate(duplicate);
        }
        build.reset();
    }
}

}  // namespace walkit
