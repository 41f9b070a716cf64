#include "heapfile/source/incremental_file.h"

#include <algorithm>

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"
#include "heapfile/cluster/data_directory.h"
#include "heapfile/page/page.h"

namespace walkit {
namespace {

constexpr std::uint32_t incremental_magic = 0xD3AE1F0D;
constexpr std::string_view incremental_prefix = "INCREMENTAL.";

}  // namespace

IncrementalHeader IncrementalHeader::read(InputStream& input, std::uint64_t file_size) {
    const auto damage = [&](std::string_view cause) {
        return DataError("the incremental file \"{}\" is damaged: {}", input.path(), cause);
    };
    std::array<Byte, 12> fixed{};
    if (input.fill(fixed) != fixed.size() || load<std::uint32_t>(&fixed[0]) != incremental_magic) {
        throw damage("it does not begin as one");
    }
    const auto count = load<std::uint32_t>(&fixed[4]);
    IncrementalHeader header{load<std::uint32_t>(&fixed[8])};
    if (std::max(count, header.inherited_blocks) > blocks_per_segment) {
        throw damage("it counts more blocks than a file can have");
    }
    const std::size_t header_size =
        count == 0 ? fixed.size() : align_up(fixed.size() + count * sizeof count, page_size);
    ByteVector numbers(header_size - fixed.size());
    if (file_size != header_size + std::uint64_t{count} * page_size ||
        input.fill(numbers) != numbers.size()) {
        throw damage(fmt::format("its size does not fit its {} blocks", count));
    }
    header.blocks.reserve(count);
    for (const std::uint32_t block : Cursor(numbers).read_array<std::uint32_t>(count)) {
        if (block >= blocks_per_segment) {
            throw damage(fmt::format("no file has a block {}", block));
        }
        header.blocks.push_back(block);
    }
    return header;
}

std::uint32_t IncrementalHeader::block_count() const {
    return std::max(inherited_blocks, blocks.empty() ? 0 : std::ranges::max(blocks) + 1);
}

std::string incremental_path(std::string_view path) {
    return std::string(path).insert(path.rfind('/') + 1, incremental_prefix);
}

std::string combined_path(std::string_view path) {
    const std::size_t name = path.rfind('/') + 1;
    const bool is_incremental =
        name != 0 && path.substr(name).starts_with(incremental_prefix) &&
        parse_relation_file_name(path.substr(name + incremental_prefix.size()));
    return std::string(path).erase(name, is_incremental ? incremental_prefix.size() : 0);
}

IncrementalLabel IncrementalLabel::parse(std::string_view label) {
    constexpr std::string_view lsn_key = "INCREMENTAL FROM LSN: ";
    constexpr std::string_view timeline_key = "INCREMENTAL FROM TLI: ";
    IncrementalLabel parsed;
    bool says_incremental = false;
    while (!label.empty()) {
        const std::string_view line = label.substr(0, std::min(label.find('\n'), label.size()) + 1);
        label.remove_prefix(line.size());
        if (line.starts_with(lsn_key)) {
            parsed.parent_start = parse_lsn(trim(line.substr(lsn_key.size()))).value_or(Lsn{});
        } else if (line.starts_with(timeline_key)) {
            const std::optional<Oid> number =
                parse_oid_name(trim(line.substr(timeline_key.size())));
            parsed.parent_timeline = TimelineId{raw(number.value_or(Oid{}))};
        } else {
            parsed.text += line;
            continue;
        }
        says_incremental = true;
    }
    if (says_incremental &&
        (parsed.parent_start == Lsn::invalid || parsed.parent_timeline == TimelineId::invalid)) {
        throw DataError("its \"INCREMENTAL FROM\" lines do not give an LSN and a timeline");
    }
    return parsed;
}

}  // namespace walkit
