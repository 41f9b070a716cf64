// Where the library's own types and errors become the public ones.
#pragma once

#include <wal/types.h>

#include <chrono>

#include "heapfile/base/error.h"
#include "libwal/log/format.h"

namespace wal {

/// Throws the public error of the same kind.
[[noreturn]] void throw_published(const walkit::Error& error);

/// Runs `work`. Only the public errors may leave the library: callers cannot name the others.
template <class Work>
decltype(auto) guarded(const Work& work) {
    try {
        return work();
    } catch (const walkit::Error& error) {
        throw_published(error);
    }
}

/// Lets the library's own code at the hidden bodies of the classes that name it as a friend.
struct Bodies {
    template <class Public>
    struct Named {
        using Body = typename Public::Body;
    };

    template <class Public>
    static auto& of(Public& object) {
        return *object.body_;
    }
    template <class Public, class Content>
    static Public make(Content&& content) {
        return Public(std::forward<Content>(content));
    }
};

template <class Public>
using BodyOf = typename Bodies::Named<Public>::Body;

walkit::Timestamp internal(std::chrono::system_clock::time_point time);
std::chrono::sys_time<std::chrono::microseconds> published(walkit::Timestamp time);

inline Lsn published(walkit::Lsn lsn) {
    return static_cast<Lsn>(lsn);
}
inline walkit::Lsn internal(Lsn lsn) {
    return static_cast<walkit::Lsn>(lsn);
}

inline Xid published(walkit::Xid xid) {
    return static_cast<Xid>(xid);
}
inline walkit::Xid internal(Xid xid) {
    return static_cast<walkit::Xid>(xid);
}

inline Relation published(const walkit::Locator& locator) {
    return {raw(locator.tablespace), raw(locator.database), raw(locator.relation)};
}
inline walkit::Locator internal(const Relation& relation) {
    return {walkit::Oid{relation.tablespace}, walkit::Oid{relation.database},
            walkit::Oid{relation.filenode}};
}

inline LogFormat published(const walkit::LogFormat& format) {
    return {format_as(format.version), format.system_id, format.segment_size};
}
/// Throws UsageError for a major release that walkit does not know.
walkit::PgVersion known_version(int pg_version);

}  // namespace wal
