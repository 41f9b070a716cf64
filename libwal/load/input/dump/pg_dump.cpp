#include "libwal/load/input/dump/pg_dump.h"

#include "heapfile/base/error.h"
#include "heapfile/io/files.h"
#include "libwal/load/input/dump/dump_archive.h"
#include "libwal/load/input/dump/dump_form.h"
#include "libwal/load/input/dump/dump_script.h"

namespace walkit {

std::unique_ptr<PgDump> open_pg_dump(FileSystem& fs, const std::string& path,
                                     const TextEncoding& encoding) {
    const std::optional<FileStatus> status =
        path == "-" ? FileStatus{FileKind::other} : fs.status(path, Links::follow);
    if (!status) {
        throw Error(R"(the dump "{}" does not exist)", path);
    }
    const bool is_directory = status->kind == FileKind::directory;
    const std::string file = is_directory ? join_path(path, "toc.dat") : path;
    if (is_directory && !fs.exists(file)) {
        throw Error(R"("{}" has no toc.dat, so it is not a whole dump of pg_dump's)", path);
    }
    DumpBytes bytes(open_input(fs, file, utf8_encoding, utf8_encoding));
    const std::optional<DumpForm> form = find_dump_form(bytes.peek(64));
    if (form == DumpForm::tar) {
        if (status->kind != FileKind::regular) {
            throw Error("a dump in the tar format cannot be read from a pipe; name its file");
        }
        return open_tar_dump(fs, path, encoding);
    }
    if (form == DumpForm::cluster_script) {
        throw Error(R"("{}" is from pg_dumpall; dump each database with pg_dump)", path);
    }
    if (form == DumpForm::archive || is_directory) {
        return open_dump_archive(fs, path, std::move(bytes), encoding);
    }
    return open_dump_script(path, std::move(bytes), encoding);
}

}  // namespace walkit
