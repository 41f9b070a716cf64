// Walks the tuples of a catalog's file, whose pages may be damaged.
#pragma once

#include <functional>

#include "heapfile/base/error.h"
#include "heapfile/cluster/data_directory.h"
#include "heapfile/heap/tuple.h"

namespace walkit {

using TupleVisitor = std::function<void(TupleView, ItemPointer)>;

/// Visits every tuple, dead or alive. A DataError, the visitor's too, gets the item's number.
void visit_tuples(PageView page, BlockNumber block, const TupleVisitor& visit);

/// The same for a whole main fork. A DataError, which then names file and block, goes to
/// `on_damage`, and unless that throws, the walk goes on with the next page. A missing file is
/// damage too, at BlockNumber::invalid.
void visit_tuples(const DataDirectory& directory, const Locator& locator, const TupleVisitor& visit,
                  const std::function<void(BlockNumber, const DataError&)>& on_damage);

}  // namespace walkit
