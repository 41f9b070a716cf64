#include "heapfile/inspect/shown_row.h"

#include <algorithm>

namespace walkit {
namespace {

std::string shortened_value(std::string text) {
    std::size_t end = 200;
    if (text.size() <= end) {
        return text;
    }
    while (end > 0 && (static_cast<Byte>(text[end]) & 0xC0) == 0x80) {
        --end;
    }
    return text.substr(0, end) + "...";
}

}  // namespace

std::optional<ShownRow> show_row(const PageFields& page, OffsetNumber item,
                                 std::span<const std::string> wanted) {
    if (item == 0 || item > page.item_count()) {
        return std::nullopt;
    }
    std::vector<PageField> fields;
    page.describe(item, fields);
    std::erase_if(fields, [](const PageField& field) { return !field.is_column(); });
    ShownRow row;
    const auto add = [&](const PageField& field) {
        row.values.push_back(
            {std::string(field.name), field.format == Format::null
                                          ? std::nullopt
                                          : std::optional(shortened_value(page.text(field)))});
    };
    for (const std::string& name : wanted) {
        if (const auto found = std::ranges::find(fields, name, &PageField::name);
            found != fields.end()) {
            add(*found);
        }
    }
    // The fields stand in step with the columns.
    for (std::size_t index = 0; wanted.empty() && index < fields.size(); ++index) {
        const ColumnRow& column = page.context().columns[index];
        if (!column.is_dropped && column.generated != 'v') {
            add(fields[index]);
        }
    }
    return row.values.empty() ? std::nullopt : std::optional(std::move(row));
}

}  // namespace walkit
