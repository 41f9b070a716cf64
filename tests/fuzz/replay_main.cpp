// Runs the fuzz targets without libFuzzer, in any build:
//   fuzz_replay TARGET FOLDER VARIANTS   each input there, then so many random variants of it
//   fuzz_replay seeds DATADIR WAL FOLDER
// Before each run it writes the input to the file that WALKIT_FUZZ_LAST names, if that is set.
#include <cstdlib>
#include <random>

#include "heapfile/io/console.h"
#include "heapfile/io/files.h"
#include "tests/fuzz/record_seeds.h"
#include "tests/fuzz/targets.h"

namespace walkit {
namespace {

/// Most structure lies at the front of an input, or at either end of a page.
ByteVector random_variant(ByteVector input, std::mt19937_64& random) {
    static constexpr std::array<Byte, 8> edges{0, 1, 2, 0x1F, 0x20, 0x7F, 0x80, 0xFF};
    for (auto changes = 1 + random() % 4; changes > 0 && !input.empty(); --changes) {
        const std::size_t reach =
            std::min<std::size_t>(input.size(), std::size_t{16} << random() % 14);
        const std::size_t step = random() % reach;
        const std::size_t at = random() % 3 == 0 ? input.size() - 1 - step : step;
        switch (random() % 8) {
            case 0:
                input.erase(input.begin() + static_cast<std::ptrdiff_t>(at));
                break;
            case 1:
                input.insert(input.begin() + static_cast<std::ptrdiff_t>(at), Byte{input[step]});
                break;
            case 2:
            case 3:
                input[at] = edges.at(random() % edges.size());
                break;
            default:
                input[at] ^= static_cast<Byte>(1U << random() % 8);
        }
    }
    return input;
}

void replay_folder(FileSystem& fs, FuzzTarget target, const std::string& folder, int variants) {
    const char* last_path = std::getenv("WALKIT_FUZZ_LAST");
    const std::unique_ptr<File> last =
        last_path != nullptr ? fs.open(last_path, OpenMode::overwrite) : nullptr;
    std::size_t accepted = 0;
    std::size_t refused = 0;
    const auto run = [&](const ByteVector& input) {
        if (last) {
            last->write(0, input);
            last->resize(input.size());
        }
        try {
            target(Cursor(input));
            ++accepted;
        } catch (const Error&) {
            ++refused;
        }
    };
    for (const DirectoryEntry& entry : fs.list(folder)) {
        const ByteVector input = read_file(fs, join_path(folder, entry.name), 1 << 24);
        std::seed_seq seed(entry.name.begin(), entry.name.end());
        std::mt19937_64 random(seed);
        run(input);
        for (int variant = 0; variant < variants; ++variant) {
            run(random_variant(input, random));
        }
    }
    write_stdout(fmt::format("{} accepted, {} refused\n", accepted, refused));
}

}  // namespace
}  // namespace walkit

int main(int argc, char** argv) try {
    using namespace walkit;
    const std::vector<std::string> words(argv + 1, argv + argc);
    const std::unique_ptr<FileSystem> fs = local_file_system();
    fs->disable_sync();
    if (words.at(0) == "seeds") {
        write_record_seeds(*fs, words.at(1), words.at(2), words.at(3));
    } else {
        replay_folder(*fs, find_fuzz_target(words[0]), words.at(1), std::stoi(words.at(2)));
    }
    return 0;
} catch (const std::exception& error) {
    walkit::write_stderr(fmt::format("fuzz_replay: {}\n", error.what()));
    return 2;
}
