// A small real CUDA job. It loads the driver's library at run time and carries its kernel as PTX, so building it
// needs no CUDA toolkit. It says which card it sees, takes 1 GiB, and keeps the card busy until it is killed.

#include <fmt/ranges.h>

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <string>

namespace {

// Counts up to `steps`, storing each number, so that it takes a while.
constexpr const char* kernelSource = R"ptx(
.version 6.0
.target sm_50
.address_size 64
.visible .entry count(.param .u64 out, .param .u32 steps) {
    .reg .pred %more;
    .reg .u32 %n, %limit;
    .reg .u64 %address;
    ld.param.u64 %address, [out];
    ld.param.u32 %limit, [steps];
    cvta.to.global.u64 %address, %address;
    mov.u32 %n, 0;
again:
    add.u32 %n, %n, 1;
    st.volatile.global.u32 [%address], %n;
    setp.lt.u32 %more, %n, %limit;
    @%more bra again;
    ret;
}
)ptx";

[[noreturn]] void fail(const std::string& what) {
    fmt::print("failed: {}\n", what);
    std::exit(1);
}

template <class... Arguments>
void cuda(const char* name, Arguments... arguments) {
    static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    auto* function = reinterpret_cast<int (*)(Arguments...)>(library ? dlsym(library, name) : nullptr);
    if (!function)
        fail(fmt::format("libcuda.so.1 or its {} is missing", name));
    if (const int code = function(arguments...); code != 0)
        fail(fmt::format("{} gave CUDA error {}", name, code));
}

} // namespace

int main() {
    int count = 0;
    int device = 0;
    std::array<unsigned char, 16> uuid{};
    cuda("cuInit", 0U);
    cuda("cuDeviceGetCount", &count);
    cuda("cuDeviceGet", &device, 0);
    cuda("cuDeviceGetUuid_v2", uuid.data(), device);

    void* context = nullptr;
    void* module = nullptr;
    void* kernel = nullptr;
    unsigned long long memory = 0;
    cuda("cuDevicePrimaryCtxRetain", &context, device);
    cuda("cuCtxSetCurrent", context);
    cuda("cuMemAlloc_v2", &memory, std::size_t{1} << 30);
    cuda("cuModuleLoadData", &module, kernelSource);
    cuda("cuModuleGetFunction", &kernel, module, "count");

    unsigned steps = 200'000;
    std::array<void*, 2> arguments{&memory, &steps};
    for (bool first = true;; first = false) {
        unsigned counted = 0;
        cuda("cuLaunchKernel", kernel, 1U, 1U, 1U, 1U, 1U, 1U, 0U, static_cast<void*>(nullptr), arguments.data(),
             static_cast<void**>(nullptr));
        cuda("cuMemcpyDtoH_v2", &counted, memory, sizeof counted);
        if (counted != steps)
            fail(fmt::format("the kernel counted to {}, not {}", counted, steps));
        if (first) {
            fmt::print("working on {} of {}\n", fmt::format("{:02x}", fmt::join(uuid, "")), count);
            (void)std::fflush(stdout);
        }
    }
}
