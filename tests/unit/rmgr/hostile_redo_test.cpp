// Real records and the pages they meet, with random damage to either. Decoding and redo may
// refuse them, but must stay inside their bytes, which here end at memory that cannot be touched.
#include <sys/mman.h>

#include <map>
#include <random>

#include "libwal/archive/archive.h"
#include "libwal/log/scan.h"
#include "libwal/redo/gate.h"
#include "libwal/rmgr/registry.h"
#include "tests/unit/catch.h"

namespace walkit {
namespace {

class FencedMemory {
public:
    explicit FencedMemory(std::size_t size)
        : size_(size),
          start_(static_cast<Byte*>(
              mmap(nullptr, size + 2 * fence, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
        REQUIRE(mprotect(start_ + fence, size, PROT_READ | PROT_WRITE) == 0);
    }
    FencedMemory(const FencedMemory&) = delete;
    FencedMemory& operator=(const FencedMemory&) = delete;
    ~FencedMemory() { munmap(start_, size_ + 2 * fence); }

    /// A copy that ends where the memory does.
    MutableBytes hold(Bytes content) const {
        Byte* const at = start_ + fence + size_ - content.size();
        copy_bytes(at, content);
        return {at, content.size()};
    }

private:
    // Wider than any 16-bit offset reaches.
    static constexpr std::size_t fence = 1 << 20;
    std::size_t size_;
    Byte* start_;
};

class Saboteur {
public:
    std::size_t refused = 0;
    std::size_t accepted = 0;

    void attack(const PageEffect& effect, PageView original) {
        Record record = *effect.record;
        std::vector<BlockRef> refs(record.blocks.begin(), record.blocks.end());
        BlockRef& ref = refs[effect.ref - record.blocks.data()];
        const Page page(page_memory_.hold(original.bytes()).data());
        const std::size_t victim = below(6);
        record.blocks = refs;
        record.main_data = copy_of(main_memory_, record.main_data, victim < 2);
        ref.data = copy_of(block_memory_, ref.data, victim == 2);
        if (victim > 2) {
            damage_page(page);
        }

        const RecordType& type = *RecordTypeIndex::of(record.version).find(record);
        survive([&] {
            TextBuffer text;
            type.describe(record, text);
            JsonWriter json(text);
            json.begin_object();
            type.write_fields(record, json);
        });
        survive([&] {
            Plan plan;
            type.plan(record, plan);
            for (const PageEffect& planned : plan.lane(0)) {
                if (planned.ref == &ref && page_of(planned) == page_of(effect)) {
                    free_space_to_note(planned, pass_gate(planned, page, true), page);
                }
            }
        });
    }

private:
    std::size_t below(std::size_t limit) { return random_() % limit; }

    template <class Work>
    void survive(Work work) {
        try {
            work();
            ++accepted;
        } catch (const DataError&) {
            ++refused;
        }
    }

    void damage(MutableBytes bytes) {
        for (std::size_t left = 1 + below(3); left > 0 && !bytes.empty(); --left) {
            Byte& byte = bytes[below(bytes.size())];
            const std::array<std::size_t, 5> choices{0, 0xFF, byte + 1U, byte ^ (1U << below(8)),
                                                     below(256)};
            byte = static_cast<Byte>(choices[below(choices.size())]);
        }
    }

    Bytes copy_of(const FencedMemory& memory, Bytes content, bool damaged) {
        if (damaged && below(5) == 0) {
            return memory.hold(content.first(below(content.size() + 1)));
        }
        const MutableBytes copy = memory.hold(content);
        if (damaged) {
            // Counts and offsets come first.
            damage(below(2) == 0 ? copy : copy.first(std::min<std::size_t>(copy.size(), 24)));
        }
        return copy;
    }

    void damage_page(Page page) {
        const std::size_t lower = std::min(page.lower(), page_size);
        const std::size_t upper = std::min(page.upper(), page_size);
        const std::array parts{page.slice(page_field::flags, 8), page.slice(0, lower),
                               page.slice(upper, page_size - upper),
                               page.slice(page_size - 16, 16)};
        const MutableBytes part = parts[below(parts.size())];
        for (std::size_t left = 1 + below(part.size() / 16 + 1); left > 0; --left) {
            damage(part);
        }
    }

    std::mt19937_64 random_{20240607};  // NOLINT(cert-msc32-c,cert-msc51-cpp): runs must repeat.
    FencedMemory page_memory_{page_size};
    FencedMemory main_memory_{1 << 20};
    FencedMemory block_memory_{1 << 16};
};

TEST_CASE("Damaged records and pages are refused or replayed, never overrun") {
    const std::string fixture = GENERATE("fixtures/13.23.tar.zst", "fixtures/18.6.tar.zst");
    CAPTURE(fixture);
    const auto fs = local_file_system();
    const auto source = open_archive(*fs, fixture, 1);
    const Log log(*source, TimelineHistory(TimelineId::first));
    // The fixture holds two versions of the first segment: the base has one too.
    const Lsn start = log.format().segment_start(log.present_segments().at(1));
    WorkerPool pool(1);

    Saboteur saboteur;
    std::map<PageId, PageBuffer> pages;
    std::map<PageRedo, std::size_t> uses;
    Plan plan;
    for_each_record(log, {start}, pool, [&](const Record& record) {
        plan.clear();
        RecordTypeIndex::of(record.version).find(record)->plan(record, plan);
        for (const PageEffect& effect : plan.lane(0)) {
            const Page page = pages[page_of(effect)].page();
            // Rare changes get as many attacks in all as common ones.
            for (std::size_t left = 1000 / ++uses[effect.redo]; left > 0; --left) {
                saboteur.attack(effect, page);
            }
            pass_gate(effect, page, true);
        }
        return true;
    });

    CHECK(uses.size() > 50);
    CHECK(saboteur.refused > 10000);
    CHECK(saboteur.accepted > 10000);
}

}  // namespace
}  // namespace walkit
