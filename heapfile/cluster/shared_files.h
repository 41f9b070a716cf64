// Copies of a cluster that still share files with the original, so that writing one changes both.
#pragma once

#include "heapfile/cluster/backup_label.h"
#include "heapfile/cluster/data_directory.h"

namespace walkit {

/// Throws if the directory was copied by hard links, as `cp -l` and `rsync --link-dest` do.
void require_no_hard_linked_copy(FileSystem& fs, const std::string& root);

/// Throws if a symbolic link among the files that replay writes leads out of the directory, to a
/// place that -T does not allow. The links that PostgreSQL itself makes are not its concern.
/// `unlinked` are a backup's tablespaces, which pg_tblspc does not list yet.
void require_no_stray_link(const DataDirectory& directory,
                           std::span<const TablespaceLocation> unlinked = {});

}  // namespace walkit
