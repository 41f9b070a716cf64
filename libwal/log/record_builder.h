// Encodes records, with all of their CRC that does not depend on their place in the log. Each
// thread may fill a batch of its own.
#pragma once

#include <optional>
#include <vector>

#include "heapfile/page/page.h"
#include "libwal/log/format.h"

namespace walkit {

struct NewBlock {
    std::uint8_t id = 0;
    PageId page;
    bool will_init = false;
    /// The block's data is `data` followed by `data_tail`. The server leaves it out beside an
    /// image unless logical decoding needs it; here that is the caller's choice.
    Bytes data;
    Bytes data_tail;
    std::optional<PageView> image;
    /// Leave the bytes between pd_lower and pd_upper out of the image. Not for map pages.
    bool omit_hole = true;
};

struct NewRecord {
    RmgrId rmgr{};
    std::uint8_t info = 0;
    Xid xid{};
    std::span<const NewBlock> blocks;  ///< In rising order of id.
    Bytes main_data;
    std::uint16_t origin = 0;
};

/// Records that will lie one after another in the log.
class NewBatch {
public:
    explicit NewBatch(PgVersion version) : version_(version) {}

    /// Copies the record in and returns its index. Throws Error if the format cannot hold it.
    std::size_t add(const NewRecord& record);
    /// Keeps the memory.
    void clear();

    bool empty() const { return records_.empty(); }
    std::size_t size() const { return records_.size(); }
    std::size_t byte_size() const { return used_; }
    std::uint32_t total_length(std::size_t index) const { return records_[index].length; }

    /// Known once the batch is placed. The end is the LSN for the pages that the record changed.
    Lsn lsn(std::size_t index) const { return records_[index].lsn; }
    Lsn end_lsn(std::size_t index) const { return records_[index].end_lsn; }

private:
    friend class LogWriter;

    struct Entry {
        std::size_t offset;
        std::uint32_t length;
        Lsn lsn;
        Lsn end_lsn;
    };

    PgVersion version_;
    /// Each record is padded to 8 bytes. Until it is placed, its CRC covers only its body.
    ByteVector bytes_;
    std::size_t used_ = 0;
    std::vector<Entry> records_;
    /// The end of the record before the first.
    Lsn placed_at_{};
};

/// Where a record of that length ends if it follows one that ends at `previous_end`.
Lsn record_end(const LogFormat& format, Lsn previous_end, std::size_t total_length);

}  // namespace walkit
