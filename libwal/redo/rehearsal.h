// Does all of a record's redo that needs no page from the disk, to find the records that would stop
// a replay. What is left is whether a record suits the page that it edits.
#pragma once

#include "libwal/redo/planned_batch.h"

namespace walkit {

/// For one thread.
class Rehearsal {
public:
    /// Throws what replay would, naming the record.
    void rehearse(const Record& record);

private:
    void read_edit(const RecordType& type, const PageEffect& effect);

    Plan plan_;
    PageBuffer page_;
    TextBuffer fields_;
};

}  // namespace walkit
