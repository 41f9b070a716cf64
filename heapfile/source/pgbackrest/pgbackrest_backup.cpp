#include "heapfile/source/pgbackrest/pgbackrest_backup.h"

#include <algorithm>
#include <mutex>

#include "heapfile/io/bucket/bucket_file_system.h"
#include "heapfile/io/cipher.h"
#include "heapfile/io/decompress.h"
#include "heapfile/io/files.h"
#include "heapfile/io/streams.h"
#include "heapfile/source/checked_stream.h"
#include "heapfile/source/pgbackrest/pgbackrest_blocks.h"

namespace walkit {
namespace {

constexpr std::uint64_t block_increment_unit = 8192;
constexpr std::uint64_t usual_block_checksum_size = 6;
constexpr std::size_t max_block_map_size = 64 << 20;
/// From this size on, a file gets a thread that decodes it while another checks and writes.
constexpr std::uint64_t worth_reading_ahead = 8 << 20;

struct RepositoryCompression {
    std::string_view name;
    Codec codec;
    /// Inside block increments, and in the bundles of a backup that has them.
    Codec bare_codec;
};

constexpr std::array<RepositoryCompression, 5> repository_compressions{{
    {"none", Codec::none, Codec::none},
    {"gz", Codec::gzip, Codec::zlib},
    {"bz2", Codec::bzip2, Codec::bzip2},
    {"lz4", Codec::lz4, Codec::lz4},
    {"zst", Codec::zstd, Codec::zstd},
}};

RepositoryCompression find_repository_compression(std::string_view name) {
    const auto found =
        std::ranges::find(repository_compressions, name, &RepositoryCompression::name);
    if (found == repository_compressions.end()) {
        throw DataError("the compression \"{}\" is not known", name);
    }
    return *found;
}

struct RepositoryFile {
    std::string name;   ///< As the manifest has it.
    std::string label;  ///< Of the backup that stores it.
    RecordedFile recorded;
    std::uint64_t stored_size = 0;
    std::uint64_t bundle = 0;
    std::uint64_t bundle_offset = 0;
    std::uint64_t block_size = 0;
    std::uint64_t block_checksum_size = 0;
    std::uint64_t map_size = 0;  ///< 0 unless it is stored in blocks.
};

/// From "pg_data/base/1" or "pg_tblspc/16384".
std::string data_path_of(std::string_view name) {
    std::string path = confined_path(name);
    if (is_within(path, "pg_data")) {
        return path.erase(0, std::string_view("pg_data/").size());
    }
    if (!is_within(path, "pg_tblspc")) {
        throw DataError("the name \"{}\" is of neither the data directory nor a tablespace", name);
    }
    return path;
}

class PgBackRestBackup final : public Backup {
public:
    PgBackRestBackup(FileSystem& fs, std::string stanza, std::string label,
                     const PgBackRestInfo& manifest)
        : fs_(&fs),
          stanza_(std::move(stanza)),
          label_(std::move(label)),
          passphrase_(manifest.inner_passphrase()) {
        manifest.for_each_value(std::bind_front(&PgBackRestBackup::take_line, this));
    }

    bool is_sequential() const override { return false; }
    std::vector<TablespaceLocation> tablespaces() const override { return tablespaces_; }

    BackupTree tree() const override {
        BackupTree all;
        for (const std::string& folder : folders_) {
            add_to_tree(all, folder, {.is_folder = true});
        }
        for (const auto& [path, file] : files_) {
            const bool is_plain = compression_.codec == Codec::none && !passphrase_ &&
                                  file.map_size == 0 && file.recorded.size != 0;
            add_to_tree(all, path,
                        {.size = file.recorded.size,
                         .has_checksum = true,
                         .in_place = is_plain ? std::optional(piece_of(file)) : std::nullopt});
        }
        return all;
    }

    void extract(const BackupPaths* only, BackupSink& sink, std::size_t jobs) const override {
        std::vector<const Files::value_type*> chosen;
        std::vector<StoredPiece> pieces;
        const auto choose = [&](const Files::value_type& file) {
            if (file.second.recorded.size != 0) {
                chosen.push_back(&file);
                list_bundles_of(file.second);
                pieces.push_back(piece_of(file.second));
            } else if (sink.create(file.first, 0)) {  // A bundled backup does not store it.
                sink.count(0, true);
            }
        };
        if (only == nullptr) {
            for (const std::string& folder : folders_) {
                sink.add_folder(folder);
            }
            std::ranges::for_each(files_, choose);
        } else {
            for (const std::string& path : *only) {
                if (const auto found = files_.find(path); found != files_.end()) {
                    choose(*found);
                }
            }
        }
        for_each_piece(*fs_, pieces, jobs, [&](std::size_t index, const PieceOpener& open) {
            copy_file(chosen[index]->first, chosen[index]->second, open, sink, jobs);
        });
    }

private:
    using Files = std::map<std::string, RepositoryFile, std::less<>>;

    void take_line(std::string_view section, std::string_view key, const rapidjson::Value& value) {
        if (section == "target:file") {
            add_file(key, value);
        } else if (section == "target:path") {
            if (std::string path = data_path_of(key); !path.empty()) {
                folders_.push_back(std::move(path));
            }
        } else if (section == "backup:target") {
            // Other links come out as the files and folders that they led to.
            if (const auto id = optional_text_field(value, "tablespace-id")) {
                const std::optional<Oid> tablespace = parse_oid_name(*id);
                if (!tablespace) {
                    throw DataError("\"{}\" is not the number of a tablespace", *id);
                }
                tablespaces_.push_back({*tablespace, std::string(text_field(value, "path"))});
            }
        } else if (section == "backup" || section == "backup:option") {
            take_setting(key, value);
        }
    }

    void take_setting(std::string_view key, const rapidjson::Value& value) {
        if (key == "backup-label" && json_text(&value, key) != label_) {
            throw DataError("it is the manifest of another backup, {}", json_text(&value, key));
        }
        if (key == "backup-bundle-raw") {
            has_bare_bundles_ = value.IsTrue();
        } else if (key == "backup-reference") {
            for (std::string_view rest = json_text(&value, key); !rest.empty();) {
                const std::string_view label = rest.substr(0, rest.find(','));
                references_.push_back(pgbackrest_folder_name(label));
                rest.remove_prefix(std::min(rest.size(), label.size() + 1));
            }
        } else if (key == "option-compress") {
            // Older releases knew only gzip. In newer ones the next line names the kind.
            compression_ = find_repository_compression(value.IsTrue() ? "gz" : "none");
        } else if (key == "option-compress-type") {
            compression_ = find_repository_compression(json_text(&value, key));
        }
    }

    void add_file(std::string_view name, const rapidjson::Value& facts) {
        const auto number = [&](const char* key, std::uint64_t usual) {
            return limited_size(optional_number_field(facts, key).value_or(usual));
        };
        const std::uint64_t size = limited_size(number_field(facts, "size"));
        const RecordedFile recorded{
            size, size == 0 ? "" : std::string(text_field(facts, "checksum")), DigestKind::sha1};
        RepositoryFile file{.name = confined_path(name),
                            .label = pgbackrest_folder_name(
                                optional_text_field(facts, "reference").value_or(label_)),
                            .recorded = recorded,
                            .stored_size = number("repo-size", size),
                            .bundle = number("bni", 0),
                            .bundle_offset = number("bno", 0),
                            .block_size = number("bi", 0) * block_increment_unit,
                            .block_checksum_size = number("bic", usual_block_checksum_size),
                            .map_size = number("bim", 0)};
        const std::string path = data_path_of(name);
        if (file.map_size > file.stored_size || path.empty() ||
            (size != 0 && file.recorded.checksum.empty()) ||
            !files_.emplace(path, std::move(file)).second) {
            throw DataError("the entry of \"{}\" is not valid, or is not its first", name);
        }
    }

    std::string stored_path(const RepositoryFile& file, const std::string& label,
                            std::uint64_t bundle) const {
        const std::string folder = join_path(stanza_, label);
        if (bundle != 0) {
            return fmt::format("{}/bundle/{}", folder, bundle);
        }
        if (file.map_size == 0 && compression_.codec == Codec::none) {
            return join_path(folder, file.name);
        }
        return fmt::format("{}/{}.{}", folder, file.name,
                           file.map_size != 0 ? "pgbi" : compression_.name);
    }

    /// To open an object that no listing has shown costs a request, which fetches its start.
    void list_bundles_of(const RepositoryFile& file) const {
        const std::lock_guard lock(mutex_);
        if (file.bundle != 0 && is_bucket_path(stanza_) && listed_.insert(file.label).second) {
            fs_->list(parent_path(stored_path(file, file.label, file.bundle)));
        }
    }

    /// Of a file in blocks, the map.
    StoredPiece piece_of(const RepositoryFile& file) const {
        std::string path = stored_path(file, file.label, file.bundle);
        if (file.map_size != 0) {
            return {std::move(path), file.bundle_offset + file.stored_size - file.map_size,
                    file.map_size};
        }
        return {std::move(path), file.bundle_offset, file.stored_size, file.bundle == 0};
    }

    std::unique_ptr<InputStream> decrypted(std::unique_ptr<InputStream> input, bool is_bare) const {
        if (!passphrase_) {
            return input;
        }
        return open_decrypted(std::move(input), *passphrase_,
                              is_bare ? CipherHeader::bare_salt : CipherHeader::salted);
    }

    std::unique_ptr<InputStream> decoded(std::unique_ptr<InputStream> input, bool is_bare) const {
        return open_decompressed(decrypted(std::move(input), is_bare),
                                 is_bare ? compression_.bare_codec : compression_.codec);
    }

    std::unique_ptr<InputStream> assembled(const RepositoryFile& file,
                                           std::unique_ptr<InputStream> stored_map) const {
        const std::string path = stored_map->path();
        BlockIncrementMap map;
        try {
            map = BlockIncrementMap::parse(
                as_bytes(read_to_end(*decrypted(std::move(stored_map), true), max_block_map_size)),
                file.block_size, file.block_checksum_size);
        } catch (DataError& error) {
            error.add_context(fmt::format("its block map in \"{}\" is damaged", path));
            throw;
        }
        const auto open = [this, &file](const SuperBlock& block) {
            if (block.backup >= references_.size()) {
                throw DataError("its block map names a backup that the manifest does not");
            }
            return open_stored_file(*fs_,
                                    stored_path(file, references_[block.backup], block.bundle));
        };
        const auto decode = [this](std::unique_ptr<InputStream> input) {
            return decoded(std::move(input), true);
        };
        return open_block_increments(std::move(map), {open, decode}, path);
    }

    void copy_file(const std::string& path, const RepositoryFile& file, const PieceOpener& open,
                   BackupSink& sink, std::size_t jobs) const {
        const FileWriter write = sink.create(path, file.recorded.size);
        if (!write) {
            return;
        }
        try {
            std::unique_ptr<InputStream> input =
                file.map_size != 0 ? assembled(file, open())
                                   : decoded(open(), file.bundle != 0 && has_bare_bundles_);
            if (jobs > 1 && file.recorded.size >= worth_reading_ahead) {
                input = stream_ahead(std::move(input));
            }
            CheckedStream(*input, input->path(), file.recorded).copy_to(write);
            sink.count(file.recorded.size, true);
        } catch (DataError& error) {
            error.add_context(fmt::format("{} of backup {}", path, label_));
            sink.damaged(path, error);
        }
    }

    FileSystem* fs_;
    std::string stanza_;
    std::string label_;
    std::optional<std::string> passphrase_;
    RepositoryCompression compression_ = repository_compressions[0];
    bool has_bare_bundles_ = false;
    std::vector<std::string> references_;
    std::vector<TablespaceLocation> tablespaces_;
    std::vector<std::string> folders_;
    Files files_;
    mutable std::mutex mutex_;
    mutable std::set<std::string> listed_;
};

}  // namespace

std::string pgbackrest_folder_name(std::string_view name) {
    if (name.empty() || name.find('/') != std::string_view::npos || confined_path(name) != name) {
        throw DataError("\"{}\" cannot be the name of a folder", name);
    }
    return std::string(name);
}

std::unique_ptr<Backup> open_pgbackrest_backup(FileSystem& fs, const std::string& stanza,
                                               const std::string& label,
                                               const PgBackRestInfo& manifest) {
    return std::make_unique<PgBackRestBackup>(fs, stanza, label, manifest);
}

}  // namespace walkit
