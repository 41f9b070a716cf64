#include "libwal/load/keys/row_origins.h"

namespace walkit {

std::uint64_t RowOrigins::add_input(std::string name) {
    inputs_.push_back(std::move(name));
    return inputs_.size() - 1;
}

void RowOrigins::add(std::span<const Run> runs) {
    runs_.add({reinterpret_cast<const Byte*>(runs.data()), runs.size_bytes()});
}

std::optional<RowOrigin> RowOrigins::find(Oid table, ItemPointer row) const {
    std::optional<RowOrigin> found;
    runs_.for_each([&](Bytes piece) {
        for (std::size_t at = 0; at < piece.size(); at += sizeof(Run)) {
            const auto run = load<Run>(&piece[at]);
            if (run.table == table && run.block == row.block && row.offset >= run.offset &&
                row.offset - run.offset < run.count) {
                found = {run.first.input, run.first.line + (row.offset - run.offset)};
            }
        }
    });
    return found;
}

std::string RowOrigins::describe(RowOrigin origin) const {
    return fmt::format("{}, line {}", inputs_[origin.input], origin.line);
}

}  // namespace walkit
