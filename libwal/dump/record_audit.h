// What would stop a replay in records whose CRC is right.
#pragma once

#include "libwal/dump/report.h"
#include "libwal/log/log.h"
#include "libwal/redo/rehearsal.h"

namespace walkit {

struct RecordFlaw {
    enum class Kind : std::uint8_t { malformed, wrong_timeline, minimal_level };

    Kind kind;
    Lsn record;
    std::string cause;
};

/// Each thread needs its own.
class RecordAudit {
public:
    /// Starts afresh. Records of extensions are passed over.
    void examine(std::span<const Record> records, const Log& log);
    std::span<const RecordFlaw> flaws() const { return flaws_; }

private:
    void examine_landmark(const Record& record, const Log& log);

    Rehearsal rehearsal_;
    std::vector<RecordFlaw> flaws_;
};

}  // namespace walkit
