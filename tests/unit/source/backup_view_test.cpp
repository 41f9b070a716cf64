#include "heapfile/source/backup_view.h"

#include "heapfile/io/files.h"
#include "tests/unit/catch.h"

namespace walkit {
namespace {

constexpr std::size_t table_file_size = 9 << 20;

/// Six tables, each filled with its number, that can only be read in passes.
class PassCountingBackup final : public Backup {
public:
    bool is_sequential() const override { return true; }
    BackupTree tree() const override { return {}; }
    std::vector<TablespaceLocation> tablespaces() const override { return {}; }

    void extract(const BackupPaths* only, BackupSink& sink, std::size_t /*jobs*/) const override {
        ++passes;
        for (Byte number = 1; number <= 6; ++number) {
            const std::string path = fmt::format("base/5/2000{}", number);
            if (only != nullptr && !only->contains(path)) {
                continue;
            }
            if (const FileWriter write = sink.create(path, table_file_size)) {
                // The first bytes are left unwritten, as in an incremental backup.
                write(100, ByteVector(table_file_size - 100, number));
            }
        }
    }

    mutable int passes = 0;
};

void read_every_table(FileSystem& view) {
    for (Byte number = 1; number <= 6; ++number) {
        const ByteVector content =
            read_file(view, fmt::format("/view/base/5/2000{}", number), table_file_size);
        REQUIRE(all_zero(Bytes(content).first(100)));
        REQUIRE(as_text(Bytes(content).subspan(100)) ==
                std::string(table_file_size - 100, static_cast<char>(number)));
    }
}

TEST_CASE("Tables that do not fit a backup's cache cost a pass for each cacheful") {
    const std::unique_ptr<FileSystem> fs = local_file_system();
    const PassCountingBackup backup;
    const auto view = view_backup(*fs, backup, "/view", 1, {4 << 20, 2 * table_file_size});
    REQUIRE(view->list("/view/base/5").size() == 6);
    view->will_open(std::vector<std::string>{"/view/base"});
    read_every_table(*view);
    CHECK(backup.passes == 1 + 3);
    CHECK(read_file(*view, "/view/base/5/20001", table_file_size).back() == 1);
    CHECK(backup.passes == 1 + 3 + 1);
}

TEST_CASE("A reader that gives no hints does not cost a pass for each table") {
    const std::unique_ptr<FileSystem> fs = local_file_system();
    const PassCountingBackup backup;
    read_every_table(*view_backup(*fs, backup, "/view", 1, {4 << 20, 6 * table_file_size}));
    CHECK(backup.passes == 1 + 3);
}

}  // namespace
}  // namespace walkit
