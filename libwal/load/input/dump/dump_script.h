// pg_dump's plain format: SQL with the rows after each COPY.
#pragma once

#include "libwal/load/input/dump/dump_bytes.h"
#include "libwal/load/input/dump/pg_dump.h"

namespace walkit {

std::unique_ptr<PgDump> open_dump_script(const std::string& path, DumpBytes bytes,
                                         const TextEncoding& encoding);

}  // namespace walkit
