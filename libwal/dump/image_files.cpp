#include "libwal/dump/image_files.h"

#include "heapfile/base/error.h"
#include "heapfile/io/files.h"
#include "heapfile/io/private_files.h"
#include "libwal/rmgr/registry.h"

namespace walkit {
namespace {

class ImageFiles final : public DumpReport {
public:
    ImageFiles(FileSystem& fs, std::string directory, const Log& log)
        : fs_(&fs), directory_(std::move(directory)), log_(&log) {}

    bool consume(const RecordRun& run) override {
        for (const Record* record : run.selected) {
            for (const BlockRef& ref : record->blocks) {
                if (ref.has_image()) {
                    save(*record, ref);
                }
            }
        }
        return true;
    }

private:
    void save(const Record& record, const BlockRef& ref) {
        alignas(8) std::array<Byte, page_size> page{};
        try {
            restore_image(ref, Page(page.data()));
        } catch (Error& error) {
            error.add_context(record_label(record));
            throw;
        }
        const TimelineId timeline =
            log_->segment_id(log_->format().segment_of(record.lsn)).timeline;
        const std::string name =
            fmt::format("{:08X}-{:08X}-{:08X}.{}.{}.{}.{}_{}", raw(timeline), raw(record.lsn) >> 32,
                        raw(record.lsn) & UINT32_MAX, ref.locator.tablespace, ref.locator.database,
                        ref.locator.relation, ref.block, fork_name(ref.fork));
        create_private_file(*fs_, join_path(directory_, name))->write(0, page);
    }

    FileSystem* fs_;
    std::string directory_;
    const Log* log_;
};

}  // namespace

std::unique_ptr<DumpReport> make_image_files(FileSystem& fs, const std::string& directory,
                                             const Log& log) {
    if (!fs.list(directory).empty()) {
        throw Error("directory \"{}\" exists but is not empty", directory);
    }
    make_private_directory(fs, directory);
    return std::make_unique<ImageFiles>(fs, directory, log);
}

}  // namespace walkit
