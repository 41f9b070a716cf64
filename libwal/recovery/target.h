// Where replay is to stop, with the meanings of the server's recovery_target settings.
#pragma once

#include "libwal/log/record.h"

namespace walkit {

struct RecoveryTarget {
    /// `consistency` is the server's "immediate". No record shows it: find_route works it out.
    enum class Kind : std::uint8_t { end_of_wal, lsn, time, xid, name, consistency };
    enum class Verdict : std::uint8_t { go_on, stop_before, stop_after };

    Kind kind = Kind::end_of_wal;
    bool inclusive = true;  ///< A restore point is always included.
    Lsn lsn{};
    Timestamp time{};
    Xid xid{};
    std::string name;

    Verdict judge(const Record& record) const;
    /// "before transaction 741": also the reason that a history file gets.
    std::string describe() const;
};

struct TimelineChoice {
    enum class Kind : std::uint8_t { latest, current, numbered };

    Kind kind = Kind::latest;
    TimelineId number{};
};

}  // namespace walkit
