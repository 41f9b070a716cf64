// PostGIS's geometry and geography, printed as hexadecimal extended WKB. Both forms list a
// collection before its members, so one pass converts any depth.
#include "heapfile/types/routines/support.h"

namespace walkit {
namespace {

namespace geometry_flag {
constexpr Byte has_z = 0x01;
constexpr Byte has_m = 0x02;
constexpr Byte has_box = 0x04;
constexpr Byte geodetic = 0x08;
constexpr Byte has_more_flags = 0x10;  // Only in the second format.
constexpr Byte second_format = 0x40;
constexpr Byte later_format = 0x80;
}  // namespace geometry_flag

namespace stored_shape {
constexpr std::uint32_t point = 1;
constexpr std::uint32_t line = 2;
constexpr std::uint32_t polygon = 3;
constexpr std::uint32_t arc = 8;
constexpr std::uint32_t surface = 13;
constexpr std::uint32_t triangle = 14;
constexpr std::uint32_t last = 15;
}  // namespace stored_shape

class WkbPrinter {
public:
    WkbPrinter(const Type& type, Bytes payload, TextBuffer& out)
        : type_(type), in_(payload), out_(out) {}

    void print() {
        const auto [high, middle, low, flags] = in_.read<std::array<Byte, 4>>();
        const std::int32_t srid = ((high & 0x0F) - (high & 0x10)) * 65536 + (middle << 8 | low);
        const bool has_z = (flags & geometry_flag::has_z) != 0;
        const bool has_m = (flags & geometry_flag::has_m) != 0;
        require_sound((flags & geometry_flag::later_format) == 0, type_,
                      "its format has an unknown version");
        dimensions_ = 2 + (has_z ? 1 : 0) + (has_m ? 1 : 0);
        if ((flags & geometry_flag::second_format) != 0 &&
            (flags & geometry_flag::has_more_flags) != 0) {
            in_.skip(8);
        }
        if ((flags & geometry_flag::has_box) != 0) {
            in_.skip(2 * sizeof(float) *
                     ((flags & geometry_flag::geodetic) != 0 ? 3 : dimensions_));
        }
        const std::uint32_t wkb_flags = (has_z ? 0x80000000 : 0) | (has_m ? 0x40000000 : 0);
        for (std::uint64_t due = put_shape(wkb_flags, srid); due > 0; --due) {
            due += put_shape(wkb_flags, 0);
        }
        in_.expect_end();
    }

private:
    void put(Bytes bytes) { put_hex(out_, bytes, "0123456789ABCDEF"); }
    void put(std::uint32_t word) { put(bytes_of(word)); }
    Bytes read_points(std::size_t count) { return in_.read_bytes(count * dimensions_ * 8); }

    void put_counted_points(std::uint32_t count) {
        put(count);
        put(read_points(count));
    }

    void put_rings(std::uint32_t count) {
        const auto sizes = in_.read_array<std::uint32_t>(count);
        in_.skip(count % 2 * 4);
        const bool is_empty = sizes.empty() || sizes[0] == 0;
        put(is_empty ? 0 : count);
        for (const std::uint32_t size : sizes) {
            if (is_empty) {
                read_points(size);
            } else {
                put_counted_points(size);
            }
        }
    }

    /// Returns how many members follow.
    std::uint32_t put_shape(std::uint32_t wkb_flags, std::int32_t srid) {
        using namespace stored_shape;
        const auto [shape, count] = in_.read<std::array<std::uint32_t, 2>>();
        require_sound(shape >= point && shape <= last && (shape != point || count <= 1), type_,
                      "a shape is of no known kind");
        constexpr std::array<std::uint32_t, 3> renumbered{15, 17, 16};
        out_.put("01");  // Little-endian.
        put((shape < surface ? shape : renumbered[shape - surface]) | wkb_flags |
            (srid != 0 ? 0x20000000 : 0));
        if (srid != 0) {
            put(bytes_of(srid));
        }
        if (shape == point) {
            for (std::size_t axis = 0; count == 0 && axis < dimensions_; ++axis) {
                out_.put("000000000000F87F");  // An empty point has NaN for coordinates.
            }
            put(read_points(count));
        } else if (shape == polygon) {
            put_rings(count);
        } else if (shape == line || shape == arc || shape == triangle) {
            if (shape == triangle && count > 0) {
                put(1);
            }
            put_counted_points(count);
        } else {
            put(count);
            return count;
        }
        return 0;
    }

    const Type& type_;
    Cursor in_;
    TextBuffer& out_;
    std::size_t dimensions_ = 2;
};

void output_postgis(const Type& type, Bytes payload, TextBuffer& out) {
    WkbPrinter(type, payload, out).print();
}

}  // namespace

const TypeRoutines postgis_routines{output_postgis};

}  // namespace walkit
