#include "libwal/recovery/image_check.h"

#include <algorithm>

#include "libwal/rmgr/registry.h"

namespace walkit {
namespace {

// The image was taken before the page got its LSN and checksum, and it leaves out the hole.
bool equal_where_logged(const BlockRef& ref, PageView built, PageView logged) {
    const auto equal = [&](std::size_t from, std::size_t to) {
        return from >= to ||
               as_text(built.slice(from, to - from)) == as_text(logged.slice(from, to - from));
    };
    const std::size_t hole_end = ref.hole_offset + ref.hole_length;
    return equal(page_field::flags, ref.hole_offset) &&
           equal(std::max(page_field::flags, hole_end), page_size);
}

}  // namespace

void ImageChecker::check(const Record& record, const BlockRef& ref, PageView built,
                         PageView logged) {
    ++checked_;
    if (equal_where_logged(ref, built, logged)) {
        return;
    }
    std::vector<PageDifference> differences =
        compare_pages(built, logged, MaskProfile::page_image, {ref.fork, ref.block});
    if (differences.empty()) {
        return;
    }
    differences.resize(std::min(differences.size(), max_differences));
    // A record that has no type is refused before it reaches a page.
    const RecordType& type = *RecordTypeIndex::of(record.version).find(record);
    keep({record.lsn, fmt::format("{}/{}", rmgr_name(record.rmgr), type.name), ref.page_id(),
          std::move(differences)});
}

void ImageChecker::keep(ImageFinding finding) {
    const std::scoped_lock lock(mutex_);
    ++differing_;
    // Each page's records arrive in log order, so an earlier finding for it is already here.
    if (std::ranges::find(findings_, finding.page, &ImageFinding::page) != findings_.end()) {
        return;
    }
    const auto place = std::ranges::find_if(findings_, [&](const ImageFinding& other) {
        return std::tie(finding.lsn, finding.page) < std::tie(other.lsn, other.page);
    });
    findings_.insert(place, std::move(finding));
    findings_.resize(std::min(findings_.size(), max_findings));
}

void ImageChecker::describe(TextBuffer& out) const {
    for (const ImageFinding& finding : findings_) {
        out.put(finding.record_type, " record at ", finding.lsn, ", ", to_string(finding.page),
                " (redo / image):\n");
        for (const PageDifference& difference : finding.differences) {
            out.put("  ", printable(to_string(difference)), '\n');
        }
    }
    out.put("page images: ", checked(), " checked, ", differing_, " different\n");
}

void ImageChecker::write_fields(JsonWriter& json) const {
    json.field("images_checked", checked());
    json.field("images_different", differing_);
    json.begin_array("image_findings");
    for (const ImageFinding& finding : findings_) {
        json.begin_object();
        json.field("lsn", finding.lsn);
        json.field("record", finding.record_type);
        json.field("relation", finding.page.locator);
        json.field("fork", finding.page.fork);
        json.field("block", finding.page.block);
        json.begin_array("differences");
        for (const PageDifference& difference : finding.differences) {
            json.begin_object();
            json.field("item",
                       difference.item == 0 ? std::nullopt : std::optional(difference.item));
            json.field("field", difference.field);
            json.field("redo", difference.a);
            json.field("image", difference.b);
            json.end_object();
        }
        json.end_array();
        json.end_object();
    }
    json.end_array();
}

}  // namespace walkit
