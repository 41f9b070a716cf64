// pg_xact: two bits for each transaction, saying how it ended.
#pragma once

#include "heapfile/cluster/data_directory.h"
#include "heapfile/cluster/status/slru.h"

namespace walkit {

/// A transaction that a crash cut off stays in_progress for ever.
enum class TransactionStatus : std::uint8_t { in_progress, committed, aborted, sub_committed };

class TransactionLog {
public:
    static constexpr std::uint32_t xids_per_page = page_size * 4;

    explicit TransactionLog(const DataDirectory& directory)
        : pages_(directory.fs(), directory.path("pg_xact")) {}

    static SlruPage page_of(Xid xid) { return raw(xid) / xids_per_page; }
    /// Whether handing out this xid is what creates its page, with a ZEROPAGE record.
    static bool opens_page(Xid xid) {
        return raw(xid) % xids_per_page == 0 || xid == Xid::first_normal;
    }

    /// The bootstrap and frozen xids count as committed, and the invalid one as aborted.
    TransactionStatus status(Xid xid) {
        if (!is_normal(xid)) {
            return xid == Xid::invalid ? TransactionStatus::aborted : TransactionStatus::committed;
        }
        return status_on(pages_.read(page_of(xid)), xid);
    }
    /// `page` is the one that holds this normal xid.
    static TransactionStatus status_on(Bytes page, Xid xid) {
        return static_cast<TransactionStatus>(page[byte_of(xid)] >> shift_of(xid) & 3);
    }
    void set_status(Xid xid, TransactionStatus status) {
        Byte& bits = pages_.modify(page_of(xid))[byte_of(xid)];
        bits = static_cast<Byte>((bits & ~(3 << shift_of(xid))) | raw(status) << shift_of(xid));
    }

    /// Clears the rest of the page from `next_xid` on, before those xids are handed out anew.
    void clear_from(Xid next_xid);

    /// For zero, remove_before and flush.
    Slru& pages() { return pages_; }

private:
    static std::size_t byte_of(Xid xid) { return raw(xid) % xids_per_page / 4; }
    static std::uint32_t shift_of(Xid xid) { return raw(xid) % 4 * 2; }

    Slru pages_;
};

/// The xid that is handed out after this one: the special ones are skipped at each wraparound.
constexpr FullXid successor(FullXid xid) {
    const FullXid next{raw(xid) + 1};
    return is_normal(xid_of(next)) ? next : full_xid(epoch_of(next), Xid::first_normal);
}

}  // namespace walkit
