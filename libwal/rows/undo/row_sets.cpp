#include "libwal/rows/undo/row_sets.h"

#include <algorithm>

#include "libwal/rows/row_text.h"

namespace walkit {
namespace {

class RowSorter {
public:
    RowSorter(std::span<const ForeignKeyRule> foreign_keys, bool is_newest, ChangeReader& reader,
              const UndoFailureSink& fail)
        : foreign_keys_(foreign_keys),
          is_newest_(is_newest),
          reader_(reader),
          fail_(fail),
          before_(reader),
          after_(reader) {}

    std::vector<RowSet> run(const std::deque<NetRow>& rows) {
        for (const NetRow& row : rows) {
            attempt(row, [&] { classify(row); });
        }
        std::vector<RowSet> sets;
        for (const auto& [kind, group] : groups_) {
            RowSet& set = sets.emplace_back(RowSet{.kind = kind, .lines = Spool(reader_.space())});
            choose_columns(set, group);
            for (const NetRow* row : group.rows) {
                attempt(*row, [&] { write_line(*row, set); });
            }
            if (set.count == 0) {
                sets.pop_back();
            }
        }
        return sets;
    }

private:
    struct Group {
        std::vector<const NetRow*> rows;
        std::map<std::size_t, std::size_t> changes;  ///< In how many rows each column changed.
    };

    template <class Work>
    void attempt(const NetRow& row, Work work) {
        if (row.before.now == nullptr && row.after.now == nullptr) {
            return;
        }
        try {
            if (row.before.now != nullptr) {
                before_.load(*row.before.version, row.before.tuple);
            }
            if (row.after.now != nullptr) {
                after_.load(*row.after.version, row.after.tuple);
            }
            work();
        } catch (const DataError& error) {
            fail_((row.after.now != nullptr ? row.after : row.before).version->name, error.what());
        }
    }

    /// The place in the old row of a column of the table that has the row now.
    static std::size_t old_place(const NetRow& row, std::size_t column) {
        if (row.after.now == nullptr || row.before.now == row.after.now) {
            return column;
        }
        const std::optional<std::size_t> place =
            row.before.now->table->find_column(row.after.now->table->columns[column].name);
        if (!place || *place >= row.before.version->table->columns.size()) {
            throw DataError("its partitions' columns have changed since");
        }
        return *place;
    }

    /// A type can change without a rewrite only where the stored values stay as they are.
    static void require_same_type(const RowState& state, std::size_t column) {
        const Table& then = *state.version->table;
        const Table& now = *state.now->table;
        if (then.columns[column].type != now.columns[column].type &&
            then.relation->locator != now.relation->locator) {
            throw DataError("column {} has another type now",
                            quote_identifier(now.columns[column].name));
        }
    }

    RowMatch match_of(const NetRow& row, const UndoTable& table) const {
        if (!usable_key(table, row.after.now != nullptr ? after_ : before_).empty()) {
            return RowMatch::key;
        }
        const bool is_untouched = is_newest_ && row.after.now != nullptr &&
                                  table.table->relation->locator == row.file &&
                                  !reader_.capture().may_be_overwritten(row.file, row.writer);
        return is_untouched ? RowMatch::content_and_writer : RowMatch::content;
    }

    void classify(const NetRow& row) {
        const RowState& present = row.after.now != nullptr ? row.after : row.before;
        const UndoTable& table = *present.now;
        RowSetKind kind{
            row.after.now == nullptr ? UndoAction::restore : UndoAction::remove,
            match_of(row, table), &table, row.before.now != nullptr ? row.before.now : &table,
            std::min(present.version->table->columns.size(), table.table->columns.size())};
        changed_.clear();
        if (row.before.now != nullptr && row.after.now != nullptr) {
            bool needs_rebuild = kind.match != RowMatch::key || kind.target != kind.table;
            for (std::size_t column = 0; column < kind.known_columns; ++column) {
                if (holds_values(table.table->columns[column]) &&
                    !after_.has_same_value(column, before_, old_place(row, column))) {
                    needs_rebuild = needs_rebuild || table.guarded.contains(column);
                    if (table.table->columns[column].generated == 0) {
                        changed_.push_back(column);
                    }
                }
            }
            if (changed_.empty() && kind.target == kind.table) {
                return;
            }
            kind.action = needs_rebuild ? UndoAction::rebuild : UndoAction::update;
        }
        Group& group = groups_[kind];
        group.rows.push_back(&row);
        for (const std::size_t column : changed_) {
            ++group.changes[column];
        }
    }

    void choose_columns(RowSet& set, const Group& group) const {
        const UndoTable& table = *set.kind.table;
        const UndoAction action = set.kind.action;
        std::set<std::size_t> old_columns;
        for (const auto& [column, count] : group.changes) {
            set.changed[column] = count == group.rows.size();
            old_columns.insert(column);
        }
        // A foreign key is checked with all its columns, if any of them changes.
        for (const ForeignKeyRule& rule : foreign_keys_) {
            for (const ForeignKeyRule::Side* side : {&rule.child, &rule.parent}) {
                const std::vector<std::size_t> columns = columns_on_side(table, *side);
                if (std::ranges::any_of(columns, [&](std::size_t column) {
                        return set.changed.contains(column);
                    })) {
                    old_columns.insert(columns.begin(), columns.end());
                }
            }
        }
        for (std::size_t column = 0; column < set.kind.known_columns; ++column) {
            if (!holds_values(table.table->columns[column])) {
                continue;
            }
            if (action == UndoAction::restore || old_columns.contains(column)) {
                set.old_columns.push_back(column);
            }
            const bool finds_row =
                set.kind.match != RowMatch::key || std::ranges::count(table.key, column) > 0;
            if (action != UndoAction::restore &&
                (action == UndoAction::remove || finds_row || old_columns.contains(column))) {
                set.new_columns.push_back(column);
            }
        }
    }

    /// By the type as it is now, whose labels and names the server knows.
    void put_value(RowImage& image, const RowState& state, std::size_t column) {
        require_same_type(state, column);
        if (const std::optional<std::string_view> text =
                image.text(column, state.now->table->types[column].type)) {
            put_copy_text(*text, line_);
        } else {
            line_.put("\\N");
        }
        line_.put('\t');
    }

    /// A large value that this row's update left alone is not needed, and may not be known.
    bool is_left_out(const NetRow& row, const RowSet& set, std::size_t column) {
        return set.kind.match == RowMatch::key && set.changed.contains(column) &&
               after_.stored(column).form == VarlenaForm::external &&
               std::ranges::count(set.kind.table->key, column) == 0 &&
               after_.has_same_value(column, before_, old_place(row, column));
    }

    void write_line(const NetRow& row, RowSet& set) {
        line_.clear();
        for (const std::size_t column : set.old_columns) {
            if (is_left_out(row, set, column)) {
                line_.put("\\N\t");
            } else {
                put_value(before_, row.before, old_place(row, column));
            }
        }
        for (const std::size_t column : set.new_columns) {
            if (is_left_out(row, set, column)) {
                line_.put("\\N\t");
            } else {
                put_value(after_, row.after, column);
            }
        }
        if (set.kind.match == RowMatch::key) {
            line_.truncate(line_.size() - 1);
        } else {
            line_.put(row.writer);
        }
        line_.put('\n');
        set.lines.append(as_bytes(line_.view()));
        set.first_writer = set.count++ == 0 || precedes(row.writer, set.first_writer)
                               ? row.writer
                               : set.first_writer;
    }

    std::span<const ForeignKeyRule> foreign_keys_;
    bool is_newest_;
    ChangeReader& reader_;
    const UndoFailureSink& fail_;
    RowImage before_;
    RowImage after_;
    std::map<RowSetKind, Group> groups_;
    std::vector<std::size_t> changed_;
    TextBuffer line_;
};

}  // namespace

std::vector<std::size_t> columns_on_side(const UndoTable& table, const ForeignKeyRule::Side& side) {
    std::vector<std::size_t> columns;
    if (std::ranges::count(table.lineage, side.table->relation->row.oid) > 0) {
        columns.reserve(side.columns.size());
        for (const std::size_t column : side.columns) {
            columns.push_back(table.table->require_column(side.table->columns[column].name));
        }
    }
    return columns;
}

std::vector<RowSet> sort_into_sets(const std::deque<NetRow>& rows,
                                   std::span<const ForeignKeyRule> foreign_keys, bool is_newest,
                                   ChangeReader& reader, const UndoFailureSink& fail) {
    return RowSorter(foreign_keys, is_newest, reader, fail).run(rows);
}

}  // namespace walkit
