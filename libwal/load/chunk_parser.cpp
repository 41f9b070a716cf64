#include "libwal/load/chunk_parser.h"

#include <algorithm>

#include "heapfile/base/error.h"

namespace walkit {

ChunkParser::ChunkParser(const TargetTable& table, const InputLayout& layout,
                         const CopyFormat& format, const InputRules& rules, bool frozen)
    : format_(format),
      rules_(rules),
      field_count_(layout.columns.size()),
      encoder_(table, layout.columns, rules, frozen) {}

ParseOutcome ChunkParser::parse(std::size_t byte_limit, EncodedRows& out) {
    out.clear();
    ParseOutcome outcome;
    const bool knows_end_marker = !format_.csv || rules_.version < PgVersion::v18;
    std::uint64_t line = 0;
    try {
        while (!splitter_.at_end() && out.heap.byte_size() + out.toast.byte_size() < byte_limit) {
            line = splitter_.lines_passed();
            // With one column, a blank line is a row. With more, it can be nothing but blank.
            if (splitter_.at_blank_line() && (field_count_ > 1 || outcome.met_end_marker))
                [[unlikely]] {
                splitter_.skip_line();
                continue;
            }
            if (splitter_.at_end_marker() && knows_end_marker) [[unlikely]] {
                outcome.met_end_marker = true;
                splitter_.skip_line();
                continue;
            }
            if (outcome.met_end_marker) [[unlikely]] {
                throw DataError("{}", row_after_end_marker);
            }
            if (!outcome.first_row_line) {
                outcome.first_row_line = line;
            }
            const std::span<const Field> fields = splitter_.next_row();
            if (fields.size() != field_count_) [[unlikely]] {
                throw DataError("{}", explain_field_count(fields, field_count_, format_));
            }
            outcome.empty_rows += splitter_.row_size() < field_count_ ? 1 : 0;
            encoder_.encode(fields, splitter_.row_size(), out);
        }
    } catch (const DataError& error) {
        outcome.bad_row = {line, error.what()};
    }
    return outcome;
}

}  // namespace walkit
