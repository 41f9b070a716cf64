// Compares two clusters, two folders of relations, or two files.
#pragma once

#include "heapfile/base/worker_pool.h"
#include "heapfile/inspect/mask.h"
#include "heapfile/inspect/report.h"
#include "heapfile/inspect/stored_relations.h"

namespace walkit {

using PageFilter = std::function<bool(const PageId&)>;

/// Against a whole cluster, a folder is compared only in the relations that it holds. Two sides
/// with one relation each are compared whatever its file numbers, so as to see across a rewrite.
/// A side that has a cluster is read through that one's file system.
FindingReport compare_relations(FileSystem& fs, const StoredRelations& a, const StoredRelations& b,
                                MaskProfile profile, const ReportOptions& options, WorkerPool& pool,
                                PageFilter takes_page = {});

}  // namespace walkit
