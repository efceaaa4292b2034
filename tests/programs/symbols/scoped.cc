// Allocates 1001 bytes through a standard container, from an inlined method without linkage.
#include <vector>

namespace store
{
namespace
{
struct Page {
    std::vector<char> bytes;
    __attribute__((always_inline)) void fill(unsigned size)
    {
        bytes.resize(size);
    }
};
} // namespace

void *volatile kept;

template <typename Size> __attribute__((noinline)) void load(Size size)
{
    Page page;
    page.fill(size);
    kept = page.bytes.data();
}
} // namespace store

int main()
{
    store::load(1001U);
}
