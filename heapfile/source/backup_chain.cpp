#include "heapfile/source/backup_chain.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "heapfile/page/page.h"
#include "heapfile/source/incremental_file.h"

namespace walkit {
namespace {

/// For each block of a file, whether it is still to come from an older backup.
using AwaitedBlocks = std::vector<bool>;

/// Copies the awaited ones of the next `count` blocks, whose numbers `number_of` gives.
template <class NumberOf>
void copy_awaited_blocks(InputStream& input, std::uint64_t count, NumberOf number_of,
                         AwaitedBlocks& awaited, const FileWriter& write) {
    constexpr std::uint64_t step = 32;
    const auto take = [&](std::uint64_t block) {
        if (block >= awaited.size() || !awaited[block]) {
            return false;
        }
        awaited[block] = false;
        return true;
    };
    ByteVector buffer(std::min(count, step) * page_size);
    for (std::uint64_t done = 0; done < count; done += step) {
        const std::uint64_t size = std::min(step, count - done);
        if (input.fill(MutableBytes(buffer).first(size * page_size)) != size * page_size) {
            throw DataError("\"{}\" is cut short", input.path());
        }
        for (std::uint64_t first = 0, end = 1; first < size; first = end++) {
            const std::uint64_t block = number_of(done + first);
            if (!take(block)) {
                continue;
            }
            while (end < size && number_of(done + end) == block + (end - first) &&
                   take(block + (end - first))) {
                ++end;
            }
            write(block * page_size,
                  Bytes(buffer).subspan(first * page_size, (end - first) * page_size));
        }
    }
}

void copy_incremental_blocks(InputStream& input, const IncrementalHeader& header,
                             AwaitedBlocks& awaited, const FileWriter& write) {
    copy_awaited_blocks(
        input, header.blocks.size(), [&](std::uint64_t index) { return header.blocks[index]; },
        awaited, write);
}

/// One call of `extract`. It stands between the backups and the sink, to see which files fail.
class ChainReading final : public BackupSink {
public:
    ChainReading(BackupSink& sink, std::size_t jobs) : sink_(sink), jobs_(jobs) {}

    void read_newest(const BaseBackup& backup, const BackupPaths* only, bool has_parent) {
        backup.read(only, *this, jobs_, [&](const std::string& name, CheckedStream& content) {
            const std::string path = combined_path(name);
            if (path != name) {
                return begin_incremental(path, content);
            }
            if (has_parent && path == "backup_label") {
                return copy_label(path, content);
            }
            const FileWriter write = sink_.create(path, content.size());
            if (write) {
                content.copy_to(write);
            }
            return write != nullptr;
        });
    }

    void read_older(const BaseBackup& backup) {
        asked_ = std::exchange(awaited_, {});
        BackupPaths paths;
        for (const auto& file : asked_) {
            paths.insert(paths.end(), file.first);
        }
        backup.read(&paths, *this, jobs_, [&](const std::string& name, CheckedStream& content) {
            const std::string path = combined_path(name);
            AwaitedBlocks awaited = take_asked(path);
            const FileWriter write = sink_.reopen(path);
            if (path == name) {
                // Blocks past its end are zeros: the server had extended the file and no more.
                copy_awaited_blocks(content, content.size() / page_size, std::identity{}, awaited,
                                    write);
            } else {
                copy_incremental_blocks(content, IncrementalHeader::read(content, content.size()),
                                        awaited, write);
                await(path, std::move(awaited));
            }
            return true;
        });
        report_unfinished(std::exchange(asked_, {}), backup);
    }

    void finish(const BaseBackup& oldest) {
        report_unfinished(std::exchange(awaited_, {}), oldest);
    }

    void add_folder(const std::string& path) override { sink_.add_folder(path); }
    FileWriter create(const std::string& path, std::uint64_t size) override {
        return sink_.create(path, size);
    }
    FileWriter reopen(const std::string& path) override { return sink_.reopen(path); }
    void count(std::uint64_t size, bool had_checksum) override { sink_.count(size, had_checksum); }
    void damaged(const std::string& path, const DataError& error) override {
        {
            const std::lock_guard lock(mutex_);
            asked_.erase(path);
            awaited_.erase(path);
        }
        sink_.damaged(path, error);
    }

private:
    using AwaitedFiles = std::map<std::string, AwaitedBlocks>;

    bool copy_label(const std::string& path, CheckedStream& content) {
        std::string stored;
        content.copy_to([&](std::uint64_t /*offset*/, Bytes bytes) { stored += as_text(bytes); });
        const std::string text = IncrementalLabel::parse(stored).text;
        if (const FileWriter write = sink_.create(path, text.size())) {
            write(0, as_bytes(text));
        }
        return true;
    }

    bool begin_incremental(const std::string& path, CheckedStream& content) {
        const IncrementalHeader header = IncrementalHeader::read(content, content.size());
        const FileWriter write =
            sink_.create(path, std::uint64_t{header.block_count()} * page_size);
        if (!write) {
            return false;
        }
        AwaitedBlocks awaited(header.block_count(), true);
        copy_incremental_blocks(content, header, awaited, write);
        awaited.resize(header.inherited_blocks);
        await(path, std::move(awaited));
        return true;
    }

    void await(const std::string& path, AwaitedBlocks awaited) {
        if (std::find(awaited.begin(), awaited.end(), true) != awaited.end()) {
            const std::lock_guard lock(mutex_);
            awaited_[path] = std::move(awaited);
        }
    }

    AwaitedBlocks take_asked(const std::string& path) {
        const std::lock_guard lock(mutex_);
        auto node = asked_.extract(path);
        return node ? std::move(node.mapped()) : AwaitedBlocks{};
    }

    void report_unfinished(const AwaitedFiles& files, const BaseBackup& backup) {
        for (const auto& file : files) {
            sink_.damaged(file.first,
                          DataError(R"("{}" is missing from the backup "{}", and an incremental )"
                                    "backup has only some of its blocks",
                                    file.first, backup.path()));
        }
    }

    BackupSink& sink_;
    std::size_t jobs_;
    std::mutex mutex_;
    AwaitedFiles asked_;    ///< Of the backup that is being read.
    AwaitedFiles awaited_;  ///< Of the one before it.
};

class BackupChain final : public Backup {
public:
    BackupChain(FileSystem& fs, std::span<const BaseBackupPlace> places) {
        backups_.reserve(places.size());
        for (const BaseBackupPlace& place : places) {
            backups_.emplace_back(fs, place);
        }
    }

    bool is_sequential() const override {
        return std::ranges::any_of(backups_, &BaseBackup::is_sequential);
    }

    BackupTree tree() const override {
        BackupTree combined;
        for (const auto& [name, entry] : backups_.front().tree()) {
            const std::string path = combined_path(name);
            const bool is_rewritten =
                path != name || (backups_.size() > 1 && path == "backup_label");
            combined[path] = is_rewritten
                                 ? BackupEntry{.size = std::max(entry.size, older_size(path)),
                                               .size_is_estimate = true}
                                 : entry;
        }
        return combined;
    }

    std::vector<TablespaceLocation> tablespaces() const override {
        return backups_.front().tablespaces();
    }

    void extract(const BackupPaths* only, BackupSink& sink, std::size_t jobs) const override {
        ChainReading reading(sink, jobs);
        reading.read_newest(backups_.front(), only, backups_.size() > 1);
        for (const BaseBackup& older : std::span(backups_).subspan(1)) {
            reading.read_older(older);
        }
        reading.finish(backups_.back());
    }

private:
    std::uint64_t older_size(const std::string& path) const {
        for (const BaseBackup& backup : backups_) {
            if (const auto found = backup.tree().find(path); found != backup.tree().end()) {
                return found->second.size;
            }
        }
        return 0;
    }

    std::vector<BaseBackup> backups_;
};

}  // namespace

std::unique_ptr<Backup> open_backup_chain(FileSystem& fs, std::span<const BaseBackupPlace> places) {
    return std::make_unique<BackupChain>(fs, places);
}

}  // namespace walkit
