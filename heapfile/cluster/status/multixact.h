// pg_multixact: the groups of transactions that hold one row's locks together.
#pragma once

#include "heapfile/cluster/data_directory.h"
#include "heapfile/cluster/status/slru.h"

namespace walkit {

enum class MemberLock : std::uint32_t {
    for_key_share,
    for_share,
    for_no_key_update,
    for_update,
    no_key_update,
    update,
};

/// Laid out as in WAL.
struct MultiXactMember {
    Xid xid;
    MemberLock lock;

    /// Whether it updated or deleted the row, rather than only locking it.
    bool changed_row() const { return lock > MemberLock::for_update; }
};

/// The id that is handed out after this one.
constexpr MultiXactId successor(MultiXactId multi) {
    return raw(multi) == UINT32_MAX ? MultiXactId::first : MultiXactId{raw(multi) + 1};
}

class MultiXactLog {
public:
    static constexpr std::uint32_t offsets_per_page = page_size / sizeof(std::uint32_t);
    /// Far more than the backends and prepared transactions that a server can have.
    static constexpr std::uint32_t most_members = 1 << 20;

    explicit MultiXactLog(const DataDirectory& directory);

    static SlruPage page_of(MultiXactId multi) { return raw(multi) / offsets_per_page; }
    static SlruPage page_of_member(std::uint32_t offset);

    /// Where its members start; 0 if the files do not say.
    std::uint32_t offset_of(MultiXactId multi);
    /// Empty if the files do not have it. Throws DataError if what they have is impossible.
    std::vector<MultiXactMember> members(MultiXactId multi);

    void set_offset(MultiXactId multi, std::uint32_t offset);
    void set_members(std::uint32_t offset, PackedArray<MultiXactMember> members);
    /// Removes the files that only multixacts before `oldest` need. Their members lay from
    /// `first_offset` up to `oldest_offset`.
    void truncate(MultiXactId oldest, std::uint32_t first_offset, std::uint32_t oldest_offset);
    /// Clears the rest of the pages that the next multixact will go on.
    void clear_from(MultiXactId next, std::uint32_t next_offset);
    /// Whether creating a multixact also stores where the one after it will start.
    bool stores_next_offset() const { return version_ >= PgVersion::v14; }

    Slru& offset_pages() { return offsets_; }
    Slru& member_pages() { return members_; }

private:
    PgVersion version_;
    MultiXactId checkpoint_next_;
    std::uint32_t checkpoint_next_offset_;
    Slru offsets_;
    Slru members_;
};

}  // namespace walkit
