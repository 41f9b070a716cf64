#include <algorithm>

#include "heapfile/io/bucket/s3_replies.h"
#include "heapfile/io/files.h"
#include "heapfile/io/streams.h"
#include "heapfile/source/backup_chain.h"
#include "heapfile/source/backup_lists.h"
#include "heapfile/source/backup_view.h"
#include "heapfile/source/incremental_file.h"
#include "heapfile/source/pgbackrest/pgbackrest_backup.h"
#include "heapfile/source/pgbackrest/pgbackrest_blocks.h"
#include "tests/fuzz/targets.h"

namespace walkit {
namespace {

void require_confined(std::string_view path) {
    const std::string closed = fmt::format("/{}/", path);
    require(closed.find("/../") == std::string::npos && closed.find("//") == std::string::npos,
            "no name leads outside");
}

/// Opens a few files through a cache that holds next to nothing.
void read_through_view(MemoryFileSystem& fs, const Backup& backup) {
    const std::unique_ptr<FileSystem> view =
        view_backup(fs, backup, "/view", 1, {2 << 20, 1 << 16});
    std::vector<std::string> folders{"/view"};
    for (std::size_t opened = 0; !folders.empty() && opened < 8;) {
        const std::string folder = std::move(folders.back());
        folders.pop_back();
        for (const DirectoryEntry& entry : view->list(folder)) {
            const std::string path = join_path(folder, entry.name);
            require_confined(std::string_view(path).substr(1));
            if (entry.kind == FileKind::directory) {
                folders.push_back(path);
            } else if (++opened <= 8) {
                attempt([&] { read_file(*view, path, 1 << 20); });
            }
        }
    }
}

void fuzz_manifest(Bytes bytes) {
    std::string text = fmt::format("{}\n", as_text(bytes));
    text += fmt::format("\"Manifest-Checksum\": \"{}\"}}\n",
                        Digest(DigestKind::sha256).add(as_bytes(text)).finish_hex());
    for (const auto& file : BackupManifest::parse(text, "manifest").files) {
        require_confined(file.first);
    }
}

void fuzz_incremental_file(Bytes bytes) {
    MemoryFileSystem fs;
    fs.put("/new/base/5/INCREMENTAL.16384", bytes);
    fs.put("/middle/base/5/INCREMENTAL.16384", bytes);
    fs.put("/old/base/5/16384", ByteVector(3 << 13, 7));
    const std::array<BaseBackupPlace, 3> places{{{"/new"}, {"/middle"}, {"/old"}}};
    const std::unique_ptr<Backup> chain = open_backup_chain(fs, places);
    read_file(*view_backup(fs, *chain, "/view", 1, {2 << 20, 1 << 20}), "/view/base/5/16384",
              1 << 20);
}

void fuzz_backup_tar(Bytes bytes) {
    MemoryFileSystem fs;
    fs.put("/backup/base.tar", bytes);
    const BaseBackupPlace place{"/backup"};
    read_through_view(fs, *open_backup_chain(fs, {&place, 1}));
}

/// The lines have no checksum, so the one that they need is worked out here.
std::string as_pgbackrest_file(Bytes bytes) {
    std::string text = "[backrest]\nbackrest-format=5\n";
    std::string summed = R"({"backrest":{"backrest-format":5)";
    std::string_view separator = ",";
    for (std::string_view rest = as_text(bytes); !rest.empty();) {
        const std::string_view line = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(std::min(rest.size(), line.size() + 1));
        text.append(line).append("\n");
        if (line.starts_with('[') && line.ends_with(']')) {
            summed += fmt::format("}},\"{}\":{{", line.substr(1, line.size() - 2));
            separator = "";
        } else if (const std::size_t sign = line.find('='); sign != std::string_view::npos) {
            summed +=
                fmt::format("{}\"{}\":{}", separator, line.substr(0, sign), line.substr(sign + 1));
            separator = ",";
        }
    }
    return text + fmt::format("[backrest]\nbackrest-checksum=\"{}\"\n",
                              Digest(DigestKind::sha1).add(as_bytes(summed + "}}")).finish_hex());
}

void fuzz_pgbackrest_manifest(Bytes bytes) {
    MemoryFileSystem fs;
    fs.put("/stanza/F/bundle/1", bytes);
    read_through_view(
        fs, *open_pgbackrest_backup(fs, "/stanza", "F", {as_pgbackrest_file(bytes), "manifest"}));
}

void fuzz_pgbackrest_stanza(Bytes bytes) {
    MemoryFileSystem fs;
    fs.put("/repo/backup/main/backup.info", as_bytes(as_pgbackrest_file(bytes)));
    fs.put("/repo/backup/main/F/backup.manifest", {});
    for (const BackupInfo& backup : list_pgbackrest_stanza(fs, "/repo/backup/main")) {
        require_confined(std::string_view(backup.path).substr(1));
    }
}

void fuzz_barman_server(Bytes bytes) {
    MemoryFileSystem fs;
    fs.put("/server/base/1/backup.info", bytes);
    fs.put("/server/base/1/data/backup_label", bytes);
    list_barman_server(fs, "/server");
}

void fuzz_s3_reply(Bytes bytes) {
    const S3Refusal refusal = parse_refusal(as_text(bytes));
    require(refusal.code.size() + refusal.message.size() <= 600, "a refusal is quoted briefly");
    const std::optional<ListingPage> page = parse_listing(as_text(bytes), "wal/");
    if (!page && refusal.code.empty()) {
        throw DataError("it is neither a listing nor a refusal");
    }
}

void fuzz_block_map(Bytes bytes) {
    MemoryFileSystem fs;
    fs.put("/blocks", ByteVector(1 << 12, 7));
    const SuperBlockAccess access{
        [&](const SuperBlock& /*block*/) { return open_stored_file(fs, "/blocks"); },
        [](std::unique_ptr<InputStream> stored) { return stored; }};
    read_to_end(*open_block_increments(BlockIncrementMap::parse(bytes, 8, 1), access, "file"),
                1 << 20);
}

void fuzz_backup_facts(Bytes bytes) {
    attempt([&] { parse_barman_tablespaces(as_text(bytes)); });
    IncrementalLabel::parse(as_text(bytes));
}

}  // namespace

void fuzz_backup(Cursor in) {
    // Kept inputs name a reader by its place here.
    static constexpr std::array readers{
        fuzz_manifest,  fuzz_incremental_file, fuzz_backup_tar,        fuzz_pgbackrest_manifest,
        fuzz_block_map, fuzz_backup_facts,     fuzz_pgbackrest_stanza, fuzz_barman_server,
        fuzz_s3_reply};
    const auto reader = readers.at(in.read<Byte>() % readers.size());
    reader(in.read_rest());
}

}  // namespace walkit
