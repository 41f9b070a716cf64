// The cluster that rows are read from, at the target. For salvage it makes do with what there is.
#pragma once

#include "heapfile/catalog/relation_search.h"
#include "libwal/recovery/cluster_as_of.h"
#include "libwal/rows/export/export_request.h"
#include "libwal/rows/shortfalls.h"

namespace walkit {

class RowSource {
public:
    RowSource(FileSystem& fs, const RecoveryOptions& options, const ExportRequest& request,
              bool tracks_lengths, Shortfalls& shortfalls);

    /// As ClusterAsOf::settle. For a table that does not exist, the error says what became of it.
    template <class Survey>
    auto settle(Survey survey) {
        try {
            return cluster_->settle(survey);
        } catch (const NoSuchRelation& error) {
            throw explained(error);
        } catch (const Error& error) {
            if (!gives_up_wal(error)) {
                throw;
            }
        }
        return survey(directory());
    }

    const DataDirectory& directory() const {
        return has_wal_ ? cluster_->directory() : cluster_->stored();
    }
    ClusterAsOf& cluster() { return *cluster_; }
    /// Nothing if the WAL could not be replayed.
    std::optional<Reach> reach() const;
    std::uint32_t block_count(const Locator& locator);

private:
    Error explained(const NoSuchRelation& error);
    bool gives_up_wal(const Error& error);

    const ExportRequest* request_;
    bool has_target_;
    Shortfalls* shortfalls_;
    std::optional<Overlay> patched_;
    std::optional<ClusterAsOf> cluster_;
    bool has_wal_ = true;
};

}  // namespace walkit
