#include "libwal/dump/ranking_table.h"

#include <algorithm>

namespace walkit {
namespace {

constexpr std::size_t bar_width = 20;

std::string bar(std::uint64_t bytes, std::uint64_t largest) {
    constexpr std::array<std::string_view, 8> eighths{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    const auto length = static_cast<std::size_t>(percentage(bytes, largest) * bar_width * 8 / 100);
    std::string text;
    for (std::size_t cell = 0; cell < length / 8; ++cell) {
        text += "█";
    }
    return text.append(eighths[length % 8]);
}

}  // namespace

void RankingTable::add_unowned(std::string_view label, const Volume& volume) {
    add(volume, [&] {
        return Row{volume, std::string(label), [](JsonWriter& json) { json.field("row", "none"); }};
    });
}

void RankingTable::keep(Row row) {
    rows_.push_back(std::move(row));
    if (rows_.size() / 2 > options_.top) {
        trim();
    }
}

void RankingTable::trim() {
    std::stable_sort(rows_.begin(), rows_.end(), [](const Row& left, const Row& right) {
        return left.volume.bytes > right.volume.bytes;
    });
    for (; rows_.size() > options_.top; rows_.pop_back()) {
        others_ += rows_.back().volume;
        smallest_kept_ = rows_.back().volume.bytes;
    }
}

void RankingTable::write(const Output& output) {
    trim();
    if (others_.bytes > 0) {
        rows_.push_back(
            {others_, "(others)", [](JsonWriter& json) { json.field("row", "others"); }});
    }
    TextBuffer out;
    if (options_.form == OutputForm::json) {
        JsonWriter json(out);
        for (const Row& row : rows_) {
            json.begin_object();
            row.write_key(json);
            write_volume(row.volume, json);
            json.end_object();
        }
    } else {
        write_text(out);
    }
    output(out.view());
}

void RankingTable::write_text(TextBuffer& out) const {
    std::size_t width = title_.size();
    std::uint64_t largest = 0;
    for (const Row& row : rows_) {
        width = std::max(width, row.label.size());
        largest = std::max(largest, row.volume.bytes);
    }
    const auto write_figures = [&](std::string_view label, const Volume& volume) {
        out.format("{:<{}} {:>12} {:>15} {:>10} {:>6.1f}% {:>6.1f}%", label, width, volume.records,
                   volume.bytes, format_size(volume.bytes), percentage(volume.bytes, total_.bytes),
                   percentage(volume.image_bytes, volume.bytes));
    };
    width = std::max(width, std::string_view("Total").size());
    out.format("{:<{}} {:>12} {:>15} {:>10} {:>7} {:>7}\n", title_, width, "Records", "Bytes",
               "Size", "Share", "Images");
    for (const Row& row : rows_) {
        write_figures(row.label, row.volume);
        if (options_.draws_bars) {
            out.put(' ', bar(row.volume.bytes, largest));
        }
        out.put('\n');
    }
    write_figures("Total", total_);
    out.put('\n');
}

}  // namespace walkit
