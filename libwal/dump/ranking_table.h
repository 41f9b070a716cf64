// The largest of any number of rows, in bounded memory, and their table.
#pragma once

#include "libwal/dump/ranking.h"

namespace walkit {

class RankingTable {
public:
    struct Row {
        Volume volume;
        std::string label;
        /// Writes the JSON fields that say what the row is about.
        std::function<void(JsonWriter&)> write_key;
    };

    RankingTable(std::string_view title, const RankingOptions& options)
        : title_(title), options_(options) {}

    /// Calls `make` only if a row of this size can be among the largest.
    template <class MakeRow>
    void add(const Volume& volume, MakeRow make) {
        total_ += volume;
        if (volume.bytes > smallest_kept_) {
            keep(make());
        } else {
            others_ += volume;
        }
    }
    /// For the records that belong to no row.
    void add_unowned(std::string_view label, const Volume& volume);

    void write(const Output& output);

private:
    void keep(Row row);
    void trim();
    void write_text(TextBuffer& out) const;

    std::string_view title_;
    RankingOptions options_;
    std::vector<Row> rows_;
    std::uint64_t smallest_kept_ = 0;
    Volume others_;
    Volume total_;
};

}  // namespace walkit
