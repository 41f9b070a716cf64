#include "heapfile/cluster/status/multixact.h"

#include <algorithm>

#include "heapfile/base/error.h"

namespace walkit {
namespace {

// Members are stored in groups: four lock bytes, then four xids.
constexpr std::uint32_t group_members = 4;
constexpr std::size_t group_size = group_members * (1 + sizeof(Xid));
constexpr std::uint32_t members_per_page = page_size / group_size * group_members;

struct MemberPlace {
    SlruPage page;
    std::size_t lock_at;
    std::size_t xid_at;
};

MemberPlace place_of_member(std::uint32_t offset) {
    const std::size_t group = offset % members_per_page / group_members * group_size;
    const std::size_t index = offset % group_members;
    return {offset / members_per_page, group + index, group + group_members + index * sizeof(Xid)};
}

std::size_t place_of_offset(MultiXactId multi) {
    return raw(multi) % MultiXactLog::offsets_per_page * sizeof(std::uint32_t);
}

}  // namespace

MultiXactLog::MultiXactLog(const DataDirectory& directory)
    : version_(directory.version()),
      checkpoint_next_(std::max(directory.control().checkpoint.next_multi, MultiXactId::first)),
      checkpoint_next_offset_(directory.control().checkpoint.next_multi_offset),
      offsets_(directory.fs(), directory.path("pg_multixact/offsets")),
      members_(directory.fs(), directory.path("pg_multixact/members")) {}

SlruPage MultiXactLog::page_of_member(std::uint32_t offset) {
    return place_of_member(offset).page;
}

std::uint32_t MultiXactLog::offset_of(MultiXactId multi) {
    return load<std::uint32_t>(&offsets_.read(page_of(multi))[place_of_offset(multi)]);
}

std::vector<MultiXactMember> MultiXactLog::members(MultiXactId multi) {
    const std::uint32_t start = offset_of(multi);
    if (start == 0) {
        return {};
    }
    // Older minor releases store where a multixact ends only when the next is made. Until then
    // the checkpoint knows, or else the members end where the zeros begin.
    std::uint32_t end = offset_of(successor(multi));
    const bool end_is_known = end != 0 || successor(multi) == checkpoint_next_;
    if (end == 0) {
        end = end_is_known ? checkpoint_next_offset_ : start + most_members;
    }
    if (end - start > most_members) {
        throw DataError("pg_multixact gives multixact {} an impossible {} members", multi,
                        end - start);
    }
    std::vector<MultiXactMember> found;
    for (std::uint32_t offset = start; offset != end; ++offset) {
        const MemberPlace place = place_of_member(offset);
        const Bytes page = members_.read(place.page);
        const auto xid = load<Xid>(&page[place.xid_at]);
        if (xid != Xid::invalid) {
            found.push_back({xid, MemberLock{page[place.lock_at]}});
        } else if (!end_is_known) {
            break;
        }
    }
    return found;
}

void MultiXactLog::set_offset(MultiXactId multi, std::uint32_t offset) {
    store(&offsets_.modify(page_of(multi))[place_of_offset(multi)], offset);
}

void MultiXactLog::set_members(std::uint32_t offset, PackedArray<MultiXactMember> members) {
    for (const MultiXactMember member : members) {
        const MemberPlace place = place_of_member(offset++);
        const MutableBytes page = members_.modify(place.page);
        page[place.lock_at] = static_cast<Byte>(member.lock);
        store(&page[place.xid_at], member.xid);
    }
}

void MultiXactLog::truncate(MultiXactId oldest, std::uint32_t first_offset,
                            std::uint32_t oldest_offset) {
    const auto file_of = [](std::uint32_t offset) {
        return place_of_member(offset).page / Slru::pages_per_file;
    };
    const std::int64_t file_count = file_of(UINT32_MAX) + 1;
    for (std::int64_t file = file_of(first_offset); file != file_of(oldest_offset);
         file = (file + 1) % file_count) {
        members_.remove_file(file);
    }
    // The page of `oldest` itself may not exist yet, so the one before it is kept.
    const MultiXactId before{oldest == MultiXactId::first ? UINT32_MAX : raw(oldest) - 1};
    offsets_.remove_before(page_of(before), offsets_per_page);
}

void MultiXactLog::clear_from(MultiXactId next, std::uint32_t next_offset) {
    if (const std::size_t at = place_of_offset(next); at != 0) {
        std::ranges::fill(offsets_.modify(page_of(next)).subspan(at), Byte{0});
    } else if (stores_next_offset()) {
        offsets_.zero(page_of(next));
    }
    if (stores_next_offset()) {
        set_offset(next, next_offset);
    }
    // The first group of a page is left alone, as the server leaves it.
    if (const MemberPlace place = place_of_member(next_offset); place.lock_at >= group_size) {
        std::ranges::fill(members_.modify(place.page).subspan(place.xid_at), Byte{0});
    }
}

}  // namespace walkit
