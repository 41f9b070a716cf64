// inet, cidr, macaddr and macaddr8.
#include <arpa/inet.h>

#include <algorithm>

#include "heapfile/types/routines/support.h"

namespace walkit {
namespace {

constexpr Byte stored_ipv4 = 2;
constexpr Byte stored_ipv6 = 3;

struct StoredAddress {
    Byte family;
    Byte bits;
    Bytes bytes;

    StoredAddress(const Type& type, Bytes payload) {
        Cursor in(payload);
        family = in.read<Byte>();
        bits = in.read<Byte>();
        bytes = in.read_bytes(family == stored_ipv4 ? 4 : 16);
        in.expect_end();
        require_sound((family == stored_ipv4 || family == stored_ipv6) && bits <= 8 * bytes.size(),
                      type, "its family or its mask is impossible");
    }

    /// With all but the first `kept` bits cleared.
    std::array<Byte, 16> network(std::size_t kept) const {
        std::array<Byte, 16> masked{};
        copy_bytes(masked.data(), bytes.first(kept / 8));
        if (kept % 8 != 0) {
            masked[kept / 8] = static_cast<Byte>(bytes[kept / 8] & 0xFF00 >> kept % 8);
        }
        return masked;
    }
};

template <bool IsNetwork>
void output_address(const Type& type, Bytes payload, TextBuffer& out) {
    const StoredAddress address(type, payload);
    const Bytes bytes = address.bytes;
    if (address.family == stored_ipv4) {
        out.put(bytes[0], '.', bytes[1], '.', bytes[2], '.', bytes[3]);
    } else {
        std::array<char, INET6_ADDRSTRLEN> text{};
        inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
        out.put(std::string_view(text.data()));
    }
    if (IsNetwork || address.bits != 8 * bytes.size()) {
        out.put('/', address.bits);
    }
}

template <bool IsNetwork>
Bytes input_address(const Type& type, std::string_view text, std::int32_t /*modifier*/,
                    const InputRules& /*rules*/, ByteVector& buffer) {
    ValueScanner in(text, "not an address such as 192.168.0.0/24 or 2001:db8::1");
    std::string address(in.take_until("/"));
    const bool is_ipv6 = address.find(':') != std::string::npos;
    const std::size_t size = is_ipv6 ? 16 : 4;
    std::size_t bits = 8 * size;
    if (in.take('/')) {
        in.require(in.peek() != '0' || in.rest().size() == 1);
        bits = in.take_number<std::size_t>();
        in.require(in.at_end() && bits <= 8 * size);
        // Bytes that the mask does not touch may be left out: 10.1/16.
        for (std::size_t given = std::count(address.begin(), address.end(), '.') + 1;
             !is_ipv6 && given < size && bits <= 8 * given; ++given) {
            address += ".0";
        }
    }
    buffer.assign(2 + size, 0);
    buffer[0] = is_ipv6 ? stored_ipv6 : stored_ipv4;
    buffer[1] = static_cast<Byte>(bits);
    in.require(inet_pton(is_ipv6 ? AF_INET6 : AF_INET, address.c_str(), &buffer[2]) == 1);
    if (const StoredAddress stored(type, buffer);
        IsNetwork && stored.network(bits) != stored.network(8 * size)) {
        throw DataError("it has bits set to the right of its mask");
    }
    return buffer;
}

int compare_addresses(const Type& type, Bytes left, Bytes right, const TextOrder* /*collation*/) {
    const StoredAddress first(type, left);
    const StoredAddress second(type, right);
    if (first.family != second.family) {
        return three_way(first.family, second.family);
    }
    const std::size_t common = std::min(first.bits, second.bits);
    const int order = compare_memory(first.network(common), second.network(common));
    // Then by the mask's length and the whole address, which is how they are stored.
    return order != 0 ? order : compare_memory(left, right);
}

void output_macaddr(const Type& /*type*/, Bytes payload, TextBuffer& out) {
    for (std::size_t at = 0; at < payload.size(); ++at) {
        out.put(at > 0 ? ":" : "", LowerHex{payload[at], 2});
    }
}

Bytes input_macaddr(const Type& type, std::string_view text, std::int32_t /*modifier*/,
                    const InputRules& /*rules*/, ByteVector& buffer) {
    ValueScanner in(trim(text), "not a MAC address such as 08:00:2b:01:02:03");
    buffer.clear();
    char separator = 0;
    unsigned gaps = 0;  // A bit for each number of bytes after which one stands.
    while (!in.at_end()) {
        if (!buffer.empty() && digit_value(in.peek()) >= 16) {
            in.require(separator == 0 || separator == in.peek());
            separator = in.next();
            gaps |= 1U << buffer.size();
        }
        in.require(buffer.size() < type.layout.width);
        buffer.push_back(in.take_hex_byte());
    }
    const bool is_usual = separator == ':' || separator == '-';
    if (type.layout.width == 6) {
        in.require(gaps == 0 || (is_usual && (gaps == 0b111110 || gaps == 0b1000)) ||
                   (gaps == 0b10100 && (separator == '.' || separator == '-')));
    } else {
        in.require(gaps == 0 || is_usual || separator == '.');
        if (buffer.size() == 6) {
            buffer.insert(buffer.begin() + 3, {0xFF, 0xFE});
        }
    }
    in.require(buffer.size() == type.layout.width);
    return buffer;
}

}  // namespace

const TypeRoutines inet_routines{output_address<false>, input_address<false>, compare_addresses,
                                 hash_payload};
const TypeRoutines cidr_routines{output_address<true>, input_address<true>, compare_addresses,
                                 hash_payload};
const TypeRoutines macaddr_routines{output_macaddr, input_macaddr, compare_payloads, hash_payload};

}  // namespace walkit
