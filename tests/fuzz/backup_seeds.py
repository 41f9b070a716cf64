"""The first inputs of the target for backups, by the reader's place in fuzz_backup.cpp."""

import gzip
import io
import struct
import tarfile
from collections.abc import Iterator

PAGE = 8192
MANIFEST = """{ "PostgreSQL-Backup-Manifest-Version": 2, "System-Identifier": 7,
"Files": [{ "Path": "base/5/1", "Size": 8192, "Checksum-Algorithm": "CRC32C", "Checksum": "00ff" },
{ "Encoded-Path": "2e2fe9", "Size": 0, "Checksum-Algorithm": "SHA224", "Checksum": "00" }],
"WAL-Ranges": [{ "Timeline": 1, "Start-LSN": "0/28", "End-LSN": "0/158" }],"""
PGBACKREST = """[backup]
backup-bundle-raw=true
backup-reference="F,G"
[backup:option]
option-compress-type="{compression}"
[backup:target]
pg_tblspc/7={{"path":"/far","tablespace-id":"7","type":"link"}}
[target:file]
pg_data/a={{"bni":1,"bno":3,"checksum":"00","size":9}}
pg_data/b={{"bi":1,"bim":9,"bni":1,"checksum":"00","repo-size":30,"size":9}}
pg_tblspc/7/c={{"reference":"G","size":0}}
[target:path]
pg_data/d={{}}
"""
BLOCK_MAPS = [
    # One super block of one block.
    [0, 1, 8 << 3 | 1, 0],
    # The first and last of three blocks from one backup, and the middle one from another.
    [0, 0, 0xC7, 1, 6, 0, 0, 1 << 3 | 4, 24, 0xF9, 1, 0, 7, 1, 1, 0]]
FACTS = ["[('far', 16384, '/srv/it\\'s'), (\"b\", 7, '')]",
         "LABEL: x\nINCREMENTAL FROM LSN: 0/2000028\nINCREMENTAL FROM TLI: 1\n"]
STANZA = """[backup:current]
F={"backup-archive-start":"000000010000000000000002","backup-lsn-start":"0/2000028",\
"backup-lsn-stop":"0/2000100","backup-timestamp-start":1709294400,\
"backup-timestamp-stop":1709294409,"backup-type":"full","db-id":1}
F_I={"backup-prior":"F","backup-timestamp-start":1,"backup-timestamp-stop":2,\
"backup-type":"incr","db-id":1}
[cipher]
cipher-pass="inner"
[db:history]
1={"db-system-id":7,"db-version":"18"}
"""
# It also serves as the backup's label.
BARMAN = """START WAL LOCATION: 0/2000028 (file 000000010000000000000002)
CHECKPOINT LOCATION: 0/2000060
BACKUP METHOD: streamed
BACKUP FROM: primary
START TIMELINE: 1
begin_time=2024-03-01 12:00:00.5+01:00
end_time=2024-03-01 12:00:09+01:00
end_xlog=0/2000100
encryption=None
status=DONE
systemid=7
tablespaces=[('far', 16384, '/srv/far')]
"""
S3_REPLIES = ["""<?xml version="1.0" encoding="UTF-8"?>
<ListBucketResult xmlns="urn:s3"><Prefix>wal/</Prefix><IsTruncated>true</IsTruncated>
<NextContinuationToken>1u/e=</NextContinuationToken><Contents><Key>wal/a&amp;b</Key>
<ETag>&#34;9a&#34;</ETag><Size>16777216</Size></Contents>
<CommonPrefixes><Prefix>wal/sub/</Prefix></CommonPrefixes></ListBucketResult>""",
              "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>",
              "<Error><Code>NoSuchKey</Code><Message><![CDATA[It is gone.]]></Message></Error>"]


def incremental_file(inherited: int, blocks: list[int]) -> bytes:
    header = struct.pack(f"<III{len(blocks)}I", 0xD3AE1F0D, len(blocks), inherited, *blocks)
    return header.ljust(PAGE * bool(blocks), b"\0") + b"\1" * PAGE * len(blocks)


def tar_file() -> bytes:
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for name in ("backup_label", "./base/5/16384", "base/5/1259", "pg_wal/x"):
            member = tarfile.TarInfo(name)
            member.size = 3
            tar.addfile(member, io.BytesIO(b"abc"))
    return content.getvalue()[:5120]


def backup_seeds() -> Iterator[bytes]:
    seeds = [
        [MANIFEST.encode()],
        [incremental_file(2, []), incremental_file(4, [0, 1, 6])],
        [tar_file(), gzip.compress(tar_file(), mtime=0)],
        [PGBACKREST.format(compression=name).encode() for name in ("none", "gz")],
        [bytes(numbers) for numbers in BLOCK_MAPS],
        [text.encode() for text in FACTS],
        [STANZA.encode()],
        [BARMAN.encode()],
        [text.encode() for text in S3_REPLIES]]
    return (bytes([reader]) + seed for reader, group in enumerate(seeds) for seed in group)
