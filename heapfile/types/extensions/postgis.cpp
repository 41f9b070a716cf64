// PostGIS's geometry and geography, as hexadecimal extended WKB. That and the stored form both list
// a collection before its members, so one pass prints any depth.
#include <algorithm>
#include <cfloat>
#include <cmath>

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
constexpr std::uint32_t multipoint = 4;
constexpr std::uint32_t multiline = 5;
constexpr std::uint32_t collection = 7;
constexpr std::uint32_t arc = 8;
constexpr std::uint32_t surface = 13;
constexpr std::uint32_t triangle = 14;
constexpr std::uint32_t last = 15;
}  // namespace stored_shape

namespace wkb_flag {
constexpr std::uint32_t has_z = 0x80000000;
constexpr std::uint32_t has_m = 0x40000000;
constexpr std::uint32_t has_srid = 0x20000000;
}  // namespace wkb_flag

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
        const std::uint32_t wkb_flags =
            (has_z ? wkb_flag::has_z : 0) | (has_m ? wkb_flag::has_m : 0);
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
            (srid != 0 ? wkb_flag::has_srid : 0));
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

/// Reads the shapes whose bounding box takes no geometry to find: those of straight lines.
class WkbReader {
public:
    WkbReader(Bytes wkb, ByteVector& out) : in_(wkb), out_(out) {}

    void read(bool is_geography, std::int32_t modifier) {
        using namespace stored_shape;
        const auto word = cursor_at(Cursor(in_).read_rest(), 1).read<std::uint32_t>();
        const bool has_z = (word & wkb_flag::has_z) != 0;
        const bool has_m = (word & wkb_flag::has_m) != 0;
        axis_flags_ = word & (wkb_flag::has_z | wkb_flag::has_m);
        dimensions_ = 2 + (has_z ? 1 : 0) + (has_m ? 1 : 0);
        out_.assign(4, 0);
        const std::uint32_t shape = read_shape(0);
        in_.expect_end();

        const auto members = load<std::uint32_t>(&out_[8]);
        const bool is_small =
            shape == point || (shape == multipoint && members == 1) ||
            (vertices_ <= 2 && (shape == line || (shape == multiline && members == 1)));
        if (is_geography && (shape != point || srid_ != 4326 || !lies_on_earth())) {
            throw DataError("of geography, walkit reads only points on the earth with SRID 4326");
        }
        const auto wanted = static_cast<std::uint32_t>(modifier);
        const std::uint32_t wanted_shape = wanted >> 2 & 0x3F;
        srid_ = srid_ == 0 && modifier >= 0 ? wanted >> 8 : srid_;
        if (modifier >= 0 && ((wanted >> 8 != 0 && wanted >> 8 != srid_) ||
                              (wanted_shape != 0 && wanted_shape != shape) ||
                              ((wanted & 2) != 0) != has_z || ((wanted & 1) != 0) != has_m)) {
            throw DataError("its shape, its dimensions or its SRID are not the column's");
        }
        const bool has_box = !is_small && vertices_ > 0;
        out_[0] = static_cast<Byte>(srid_ >> 16);
        out_[1] = static_cast<Byte>(srid_ >> 8);
        out_[2] = static_cast<Byte>(srid_);
        out_[3] = static_cast<Byte>(
            geometry_flag::second_format | (has_z ? geometry_flag::has_z : 0) |
            (has_m ? geometry_flag::has_m : 0) | (has_box ? geometry_flag::has_box : 0) |
            (is_geography ? geometry_flag::geodetic : 0));
        const Bytes box = bytes_of(box_).first(has_box ? dimensions_ * sizeof(Extent) : 0);
        out_.insert(out_.begin() + 4, box.begin(), box.end());
    }

private:
    /// In floats, rounded outwards.
    struct Extent {
        float least = FLT_MAX;
        float most = -FLT_MAX;
    };

    static void require(bool holds) {
        if (!holds) {
            throw DataError(
                "walkit reads points, lines, polygons and their collections, with finite "
                "coordinates, as PostGIS prints them");
        }
    }

    bool lies_on_earth() const {
        return box_[0].least >= -180 && box_[0].most <= 180 && box_[1].least >= -90 &&
               box_[1].most <= 90;
    }

    void copy_points(std::size_t count, bool widens_box) {
        const Bytes points = in_.read_bytes(count * dimensions_ * sizeof(double));
        std::size_t axis = 0;
        for (const double coordinate : PackedArray<double>(points)) {
            require(std::abs(coordinate) < FLT_MAX);
            const auto near = static_cast<float>(coordinate);
            Extent& extent = box_[axis++ % dimensions_];
            if (widens_box) {
                extent.least = std::min(near > coordinate ? std::nextafter(near, -FLT_MAX) : near,
                                        extent.least);
                extent.most =
                    std::max(near < coordinate ? std::nextafter(near, FLT_MAX) : near, extent.most);
            }
        }
        append(out_, points);
        vertices_ += count;
    }

    void copy_rings(std::uint32_t count) {
        require(count <= in_.remaining());
        const std::size_t sizes_at = out_.size();
        out_.resize(sizes_at + max_align(4 * std::size_t{count}));
        for (std::size_t ring = 0; ring < count; ++ring) {
            const auto size = in_.read<std::uint32_t>();
            require(size > 0);
            store(&out_[sizes_at + 4 * ring], size);
            copy_points(size, ring == 0);
        }
    }

    std::uint32_t read_shape(int depth) {
        using namespace stored_shape;
        constexpr int deepest = 200;  // PostGIS itself reads no deeper.
        if (depth > deepest) {
            throw DataError("its collections are nested more than {} deep", deepest);
        }
        require(in_.read<Byte>() == 1);
        std::uint32_t shape = in_.read<std::uint32_t>() ^ axis_flags_;
        if (depth == 0 && (shape & wkb_flag::has_srid) != 0) {
            shape ^= wkb_flag::has_srid;
            srid_ = in_.read<std::uint32_t>();
        }
        require(shape >= point && shape <= collection && srid_ <= 999'999);
        const bool is_empty_point = shape == point &&
                                    std::isnan(in_.peek<std::array<double, 2>>()[0]) &&
                                    std::isnan(in_.peek<std::array<double, 2>>()[1]);
        const std::uint32_t count = shape != point   ? in_.read<std::uint32_t>()
                                    : is_empty_point ? 0
                                                     : 1;
        append_value(out_, std::array{shape, count});
        if (is_empty_point) {
            in_.skip(dimensions_ * sizeof(double));
        } else if (shape == point || shape == line) {
            copy_points(count, true);
        } else if (shape == polygon) {
            copy_rings(count);
        } else {
            for (std::uint32_t member = 0; member < count; ++member) {
                require(read_shape(depth + 1) == shape - (multipoint - point) ||
                        shape == collection);
            }
        }
        return shape;
    }

    Cursor in_;
    ByteVector& out_;
    std::uint32_t axis_flags_ = 0;
    std::uint32_t srid_ = 0;
    std::size_t dimensions_ = 2;
    std::size_t vertices_ = 0;
    std::array<Extent, 4> box_;
};

template <bool IsGeography>
Bytes input_postgis(const Type& /*type*/, std::string_view text, std::int32_t modifier,
                    const InputRules& /*rules*/, ByteVector& buffer) {
    ValueScanner in(text, "not hexadecimal extended WKB, as PostGIS prints it");
    ByteVector wkb(text.size() / 2);
    for (Byte& byte : wkb) {
        byte = in.take_hex_byte();
    }
    in.require(in.at_end());
    WkbReader(wkb, buffer).read(IsGeography, modifier);
    return buffer;
}

}  // namespace

const TypeRoutines geometry_routines{output_postgis, input_postgis<false>};
const TypeRoutines geography_routines{output_postgis, input_postgis<true>};

}  // namespace walkit
