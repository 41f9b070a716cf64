// libwal: read, write and replay PostgreSQL's write-ahead log with no server. See libwal(3).
#pragma once

#include <wal/check.h>
#include <wal/load.h>
#include <wal/reader.h>
#include <wal/replay.h>
#include <wal/rows.h>
#include <wal/source.h>
#include <wal/types.h>
#include <wal/writer.h>
