#include "libwal/rows/undo/row_sets.h"

#include <algorithm>
#include <unordered_set>

#include "libwal/rows/row_text.h"

namespace walkit {
namespace {

/// Fewer rows go through a temporary table, which costs little and gives the clearer error.
constexpr std::size_t fewest_direct_rows = 1000;

class RowSorter {
public:
    RowSorter(std::span<const ForeignKeyRule> foreign_keys, OnConflict on_conflict, bool is_newest,
              ChangeReader& reader, const UndoFailureSink& fail)
        : foreign_keys_(foreign_keys),
          on_conflict_(on_conflict),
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
            if (kind.action == UndoAction::restore && group.rows.size() >= fewest_direct_rows) {
                try_to_make_direct(set);
            }
            for (const NetRow* row : group.rows) {
                attempt(*row, [&] {
                    if (set.direct) {
                        write_direct_line(*row, set, *set.direct);
                    } else {
                        write_line(*row, set);
                    }
                });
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
        if (row.is_moving) {
            throw DataError("{}", half_move_refusal);
        }
        const RowState& present = row.after.now != nullptr ? row.after : row.before;
        const UndoTable& table = *present.now;
        RowSetKind kind{
            row.after.now == nullptr ? UndoAction::restore : UndoAction::remove,
            match_of(row, table), &table, row.before.now != nullptr ? row.before.now : &table,
            std::min(present.version->table->columns.size(), table.table->columns.size())};
        kind.is_rewritten = kind.action == UndoAction::restore &&
                            kind.known_columns < table.table->columns.size() &&
                            table.table->relation->locator != row.file;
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
        if (action == UndoAction::restore) {
            add_later_columns(set);
        }
    }

    /// A column that was added since gets what ADD COLUMN gave the other rows, which need not be
    /// its default any more. The default is left to do only where a rewrite or an update filled it.
    static void add_later_columns(RowSet& set) {
        const std::span<const ColumnRow> columns = set.kind.table->table->columns;
        for (std::size_t place = set.kind.known_columns; place < columns.size(); ++place) {
            const ColumnRow& column = columns[place];
            if (!column.is_dropped && column.generated == 0 &&
                (column.has_missing_value || (!set.kind.is_rewritten && !column.not_null))) {
                set.old_columns.push_back(place);
            }
        }
    }

    void try_to_make_direct(RowSet& set) {
        const UndoTable& table = *set.kind.table;
        std::vector<std::size_t> columns = set.old_columns;
        std::erase_if(columns, [&](std::size_t column) {
            return table.table->columns[column].generated != 0;
        });
        if (on_conflict_ != OnConflict::fail || set.kind.match != RowMatch::key ||
            !table.deferrable_keys.empty() || columns.empty()) {
            return;
        }
        set.direct.emplace(DirectRows{std::move(columns), Spool(reader_.space())});
        std::set<std::size_t> referencing;
        for (const ForeignKeyRule& rule : foreign_keys_) {
            const std::vector<std::size_t> key = columns_on_side(table, rule.child);
            referencing.insert(key.begin(), key.end());
        }
        std::erase_if(set.old_columns,
                      [&](std::size_t column) { return !referencing.contains(column); });
        staged_lines_.clear();
    }

    void put_text(std::optional<std::string_view> text, DeclaredType declared) {
        if (text && declared.type->oid == type_oid::bpchar && declared.modifier >= 0) {
            // The server pads it again, and sooner than it reads the blanks.
            text = text->substr(0, text->find_last_not_of(' ') + 1);
        }
        if (text) {
            put_copy_text(*text, line_);
        } else {
            line_.put("\\N");
        }
        line_.put('\t');
    }

    /// By the type as it is now, whose labels and names the server knows.
    void put_value(RowImage& image, const RowState& state, std::size_t column) {
        const Table& now = *state.now->table;
        const DeclaredType declared = now.types[column];
        if (column < state.version->table->columns.size()) {
            require_same_type(state, column);
            put_text(image.text(column, declared.type), declared);
        } else if (const std::optional<ByteVector>& added = now.cutter.missing_value(column)) {
            put_text(value_as_text(declared.type, *added, scratch_), declared);
        } else {
            put_text(std::nullopt, declared);
        }
    }

    /// It lasts until the next line is made.
    std::string_view line_of_deleted_row(const NetRow& row, std::span<const std::size_t> columns) {
        line_.clear();
        for (const std::size_t column : columns) {
            put_value(before_, row.before, column);
        }
        line_.truncate(line_.size() - 1);
        line_.put('\n');
        return line_.view();
    }

    void write_direct_line(const NetRow& row, RowSet& set, DirectRows& direct) {
        if (!set.old_columns.empty()) {
            // Many rows reference few, and a value that is staged twice does no harm.
            constexpr std::size_t most_remembered = 1 << 14;
            if (staged_lines_.size() == most_remembered) {
                staged_lines_.clear();
            }
            const std::string_view line = line_of_deleted_row(row, set.old_columns);
            if (staged_lines_.emplace(line).second) {
                set.lines.append(as_bytes(line));
            }
        }
        const std::string_view line = line_of_deleted_row(row, direct.columns);
        widen_key_range(*set.kind.table, direct);
        direct.lines.append(as_bytes(line));
        ++set.count;
    }

    void widen_key_range(const UndoTable& table, DirectRows& direct) {
        const Type& type = table.table->types[table.key.front()].type->base();
        if (type.order == TypeOrder::other || type.order == TypeOrder::text) {
            return;
        }
        const Bytes key = before_.payload(table.key.front()).value_or(Bytes());
        if (!direct.key_range) {
            direct.key_range.emplace().fill(ByteVector(key.begin(), key.end()));
        }
        auto& [least, greatest] = *direct.key_range;
        if (type.compare(key, greatest) > 0) {
            greatest.assign(key.begin(), key.end());
        } else if (type.compare(key, least) < 0) {
            least.assign(key.begin(), key.end());
        }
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
    OnConflict on_conflict_;
    bool is_newest_;
    ChangeReader& reader_;
    const UndoFailureSink& fail_;
    RowImage before_;
    RowImage after_;
    std::map<RowSetKind, Group> groups_;
    std::vector<std::size_t> changed_;
    std::unordered_set<std::string> staged_lines_;
    TextBuffer line_;
    TextBuffer scratch_;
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
                                   std::span<const ForeignKeyRule> foreign_keys,
                                   OnConflict on_conflict, bool is_newest, ChangeReader& reader,
                                   const UndoFailureSink& fail) {
    return RowSorter(foreign_keys, on_conflict, is_newest, reader, fail).run(rows);
}

}  // namespace walkit
