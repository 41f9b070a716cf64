// Checks what a server needs besides the files of its relations.
#pragma once

#include "heapfile/check/relation_scan.h"

namespace walkit {

/// A subject that is no relation, with one finding.
Subject damaged_part(const std::string& path, Problem problem, std::string detail);

/// Tablespaces whose directory lacks this release's folder.
std::vector<Subject> find_empty_tablespaces(const DataDirectory& cluster);

/// Version files, folders without which a server does not start, and prepared transactions.
std::vector<Subject> check_small_files(const CheckSetting& setting,
                                       std::span<const DatabaseRow* const> databases);

/// One subject for each file of pg_xact or pg_multixact that is missing, short or `remade`, or that
/// pages contradict. What a single page contradicts becomes a finding of that page.
std::vector<Subject> judge_status_files(
    const CheckSetting& setting, std::span<CheckedRelation> relations,
    std::span<const LostStatus> remade,
    const std::function<std::string(const CheckedRelation&)>& name_of);

}  // namespace walkit
