// The order of text under a collation, from the library that the server uses for it.
#pragma once

#include <functional>

#include "heapfile/base/error.h"
#include "heapfile/types/text_encoding.h"
#include "heapfile/types/type.h"

namespace walkit {

/// The message is a clause that says why this machine cannot order text as the server does.
class UnusableCollation : public Error {
public:
    using Error::Error;
};

enum class CollationProvider : char { builtin = 'b', libc = 'c', icu = 'i' };

struct CollationLocale {
    CollationProvider provider = CollationProvider::libc;
    std::string collate = "C";
    std::string ctype = "C";  ///< For libc.
    TextEncoding encoding = utf8_encoding;
};

using CharacterTest = std::function<bool(char32_t)>;

/// Any thread may use it.
class Collation : public TextOrder {
public:
    /// Throws UnusableCollation if this machine lacks the locale.
    static std::unique_ptr<Collation> open(const CollationLocale& locale);

    /// Whether text is ordered as memcmp orders it.
    virtual bool is_bytewise() const = 0;
    /// The library's, as pg_collation_actual_version gives it. Empty if the order never changes.
    virtual std::string version() const = 0;
    /// What [[:name:]] matches in a regular expression. Throws UnusableCollation if that is not
    /// known. The test borrows the collation.
    virtual CharacterTest character_class(std::string_view name) const = 0;
};

}  // namespace walkit
