#include "libwal/load/encode/row_maker.h"

#include <algorithm>

namespace walkit {

RowRecipe::RowRecipe(const Destination& target, std::span<const std::size_t> fields,
                     const InputRules& input_rules, bool freeze)
    : destination(target), field_columns(fields), rules(input_rules), frozen(freeze) {
    target.require_complete(fields);
    std::vector<std::size_t> counted;
    for (std::size_t index = 0; index < target.table.columns.size(); ++index) {
        const TargetColumn& column = target.table.columns[index];
        if (column.guard && !column.is_generated) {
            guarded.push_back(index);
        }
        if (!column.may_be_left_out() || std::ranges::count(fields, index) != 0) {
            continue;
        }
        defaulted.push_back(index);
        const Expression& value = *column.computed;
        if (!value.sequences.empty()) {
            counted.push_back(index);
            sequences.insert(sequences.end(), value.sequences.begin(), value.sequences.end());
            needs_order = needs_order || !value.is_serial || !is_integer_type(*value.type) ||
                          target.is_read(index);
        }
    }
    if (!needs_order) {
        late = std::move(counted);
        std::erase_if(defaulted,
                      [&](std::size_t index) { return std::ranges::count(late, index) != 0; });
    }
}

RowMaker::RowMaker(const RowRecipe& recipe)
    : recipe_(recipe),
      table_(recipe.destination.table),
      buffers_(recipe.field_columns.size()),
      values_(table_.columns.size()) {
    evaluation_.next_value = recipe.next_value;
    if (recipe.destination.levels.empty() && recipe.defaulted.empty() && recipe.late.empty() &&
        recipe.guarded.empty() && table_.checks.empty() &&
        std::ranges::none_of(table_.columns, &TargetColumn::is_generated)) {
        narrow_encoder_.emplace(table_, recipe.field_columns, recipe.rules,
                                recipe.frozen && recipe.destination.leaves[0].may_freeze);
        notes_lines_ = table_.has_keys();
    }
}

void RowMaker::read_fields(std::span<const Field> fields) {
    for (std::size_t index = 0; index < fields.size(); ++index) {
        const std::size_t place = recipe_.field_columns[index];
        const TargetColumn& column = table_.columns[place];
        if (is_null(fields[index])) {
            values_[place] = {};
            continue;
        }
        try {
            values_[place] = {column.declared.type->input(fields[index], column.declared.modifier,
                                                          recipe_.rules, buffers_[index]),
                              false};
        } catch (const DataError& error) {
            throw DataError("column \"{}\" ({}), value {}: {}", column.name,
                            to_string(column.declared), quote_value(fields[index]), error.what());
        }
    }
}

void RowMaker::compute(const TargetColumn& column, AttributeValue& value) {
    try {
        const Datum result = column.computed->evaluate(evaluation_);
        if (result) {
            column.declared.type->check_width(*result);
        }
        value = {result.value_or(Bytes()), !result};
    } catch (const DataError& error) {
        throw DataError("column \"{}\" cannot be computed: {}", column.name, error.what());
    }
}

void RowMaker::guard(const TargetColumn& column, const AttributeValue& value) {
    try {
        column.guard(evaluation_.plain(value), evaluation_);
    } catch (const DataError& error) {
        const Type& type = *column.declared.type;
        TextBuffer text;
        if (!value.is_null && type.can(TypeOperation::output)) {
            type.output(value.payload, text);
        }
        throw DataError("column \"{}\"{}: {}", column.name,
                        text.view().empty() ? "" : ", value " + quote_value(text.view()),
                        error.what());
    }
}

void RowMaker::complete_in_leaf(const TargetTable& leaf, std::span<AttributeValue> values) {
    for (std::size_t index = 0; index < values.size(); ++index) {
        const TargetColumn& column = leaf.columns[index];
        if (column.is_generated) [[unlikely]] {
            values[index] = {};
            evaluation_.row = values;
            if (column.computed) {
                compute(column, values[index]);
            }
            if (column.guard) {
                guard(column, values[index]);
            }
        }
        if (values[index].is_null && column.not_null) [[unlikely]] {
            throw DataError("column \"{}\" is NOT NULL, but has no value", column.name);
        }
    }
    evaluation_.row = values;
    for (const TableCheck& check : leaf.checks) {
        bool holds = false;
        try {
            holds = check.condition.test(evaluation_).value_or(true);
        } catch (const DataError& error) {
            throw DataError("the CHECK constraint \"{}\" fails: {}", check.name, error.what());
        }
        if (!holds) {
            throw DataError("the row violates the CHECK constraint \"{}\" of {}", check.name,
                            leaf.name);
        }
    }
}

void RowMaker::add_any(std::span<const Field> fields, std::size_t input_size, std::uint32_t line,
                       RowBatch& out) {
    static constexpr std::array<Byte, 8> placeholder{};
    const Destination& destination = recipe_.destination;
    evaluation_.forget_results();
    read_fields(fields);
    for (const std::size_t column : recipe_.defaulted) {
        compute(table_.columns[column], values_[column]);
    }
    for (const std::size_t column : recipe_.late) {
        values_[column] = {Bytes(placeholder).first(table_.attributes[column].layout.width), false};
    }
    for (const std::size_t column : recipe_.guarded) {
        guard(table_.columns[column], values_[column]);
    }

    last_leaf_ =
        destination.levels.empty() ? 0 : destination.route(values_, rearranged_, evaluation_);
    const Destination::Leaf& leaf = destination.leaves[last_leaf_];
    std::span<AttributeValue> values = values_;
    if (!leaf.sources.empty()) {
        rearranged_.clear();
        for (const std::size_t source : leaf.sources) {
            rearranged_.push_back(source == Destination::no_column ? AttributeValue{}
                                                                   : values_[source]);
        }
        values = rearranged_;
    }
    complete_in_leaf(*leaf.table, values);

    EncodedRows& rows = out.rows_of(last_leaf_);
    const std::size_t size_before = rows.heap.byte_size();
    encoder_.encode(*leaf.table, values, recipe_.frozen && leaf.may_freeze, input_size, rows);
    out.byte_size += rows.heap.byte_size() - size_before;
    if (leaf.table->has_keys()) {
        rows.lines.push_back(line);
    }
    for (const std::size_t column : recipe_.late) {
        const std::size_t own =
            leaf.sources.empty() ? column
                                 : std::ranges::find(leaf.sources, column) - leaf.sources.begin();
        const std::size_t offset = encoder_.end_of(own) - table_.attributes[column].layout.width;
        out.late_values.push_back({&rows.heap, static_cast<std::uint32_t>(offset), line, column});
    }
}

void RowMaker::take_toast_row(RowBatch& out) {
    EncodedRows& rows = out.rows_of(last_leaf_);
    const std::size_t size_before = rows.toast.byte_size();
    encoder_.take_toast_row(rows);
    out.byte_size += rows.toast.byte_size() - size_before;
}

}  // namespace walkit
