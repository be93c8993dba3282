#include "core/bench/cuda/device_tests.h"
#include "core/bench/cuda/gpu.h"

#include <cublas_v2.h>

#include <algorithm>
#include <array>
#include <fmt/format.h>
#include <stdexcept>

namespace pitwall::cuda {
namespace {

// Matrices of 8192 × 8192 floats.
constexpr std::size_t matrixBytes = std::size_t{256} << 20;
constexpr std::size_t entriesChecked = 1024;
constexpr std::size_t mostBurnInSamples = 120;

struct Precision {
    const char* name;
    Element element;
    cudaDataType type;
    cublasComputeType_t compute;
    /// The first major compute capability that has it.
    int since;
};

// The last that a card has is its fastest.
constexpr std::array precisions{Precision{"fp32", Element::Float, CUDA_R_32F, CUBLAS_COMPUTE_32F, 0},
                                Precision{"tf32", Element::Float, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32, 8},
                                Precision{"fp16", Element::Half, CUDA_R_16F, CUBLAS_COMPUTE_32F, 6},
                                Precision{"bf16", Element::Bfloat, CUDA_R_16BF, CUBLAS_COMPUTE_32F, 8}};

void checkBlas(cublasStatus_t status, const char* action) {
    if (status != CUBLAS_STATUS_SUCCESS)
        throw std::runtime_error(fmt::format("cuBLAS could not {}: {}.", action, cublasGetStatusString(status)));
}

std::vector<Precision> precisionsOf(int device) {
    int major = 0;
    check(cudaSetDevice(device), "open the device");
    check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device), "read the compute capability");
    std::vector<Precision> supported;
    std::ranges::copy_if(precisions, std::back_inserter(supported),
                         [&](const Precision& precision) { return major >= precision.since; });
    return supported;
}

/// One product of random matrices, to be worked out again and again.
class Multiplier {
public:
    Multiplier(int device, const Precision& precision) : m_device(device), m_precision(precision) {
        cublasHandle_t handle = nullptr;
        checkBlas(cublasCreate(&handle), "start");
        m_blas.reset(handle);
        // Sums stay in FP32, as the check's tolerance assumes.
        checkBlas(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION), "set its mode");
        launchMatrixFill(m_a.get(), precision.element, m_size * m_size, 1);
        launchMatrixFill(m_b.get(), precision.element, m_size * m_size, 2);
        multiply();
        m_firstChecksum = totalOf([this](Total* total) { addChecksum(total); });
    }

    double teraflops() const { return 2 * std::pow(static_cast<double>(m_size), 3) / 1e12; }

    void multiply() const {
        const float one = 1;
        const float zero = 0;
        const int size = static_cast<int>(m_size);
        const cudaDataType type = m_precision.type;
        checkBlas(cublasGemmEx(m_blas.get(), CUBLAS_OP_T, CUBLAS_OP_N, size, size, size, &one, m_a.get(), type, size,
                               m_b.get(), type, size, &zero, m_c.get(), type, size, m_precision.compute,
                               CUBLAS_GEMM_DEFAULT),
                  "multiply");
    }

    void addChecksum(Total* total) const {
        launchChecksum(m_c.get(), m_size * m_size * (m_precision.element == Element::Float ? 4 : 2), total);
    }

    /// cuBLAS gives the same bits each time on one card. `sum` is that of the checksums of `products` results.
    bool verify(Total sum, Total products, const Reporter& reporter) const {
        const Product product{m_a.get(), m_b.get(), m_c.get(), static_cast<int>(m_size), m_precision.element};
        const Total wrong = totalOf([&](Total* total) { launchProductCheck(product, entriesChecked, total); });
        const bool repeats = sum == m_firstChecksum * products;
        if (wrong > 0)
            reporter.corruption(std::to_string(m_device),
                                fmt::format("{} of {} sampled entries of a product in {} were wrong", wrong,
                                            entriesChecked, m_precision.name));
        else if (!repeats)
            reporter.corruption(std::to_string(m_device),
                                fmt::format("the same product in {} came out differently", m_precision.name));
        return wrong == 0 && repeats;
    }

private:
    int m_device;
    Precision m_precision;
    std::size_t m_size = std::bit_floor(static_cast<std::size_t>(std::sqrt(bufferSize(matrixBytes) / sizeof(float))));
    Buffer m_a = deviceBuffer(m_size * m_size * sizeof(float));
    Buffer m_b = deviceBuffer(m_size * m_size * sizeof(float));
    Buffer m_c = deviceBuffer(m_size * m_size * sizeof(float));
    std::unique_ptr<cublasContext, cublasStatus_t (*)(cublasHandle_t)> m_blas{nullptr, cublasDestroy};
    Total m_firstChecksum = 0;
};

} // namespace

bool testProducts(int device, const Reporter& reporter) {
    for (const Precision& precision : precisionsOf(device)) {
        const Multiplier multiplier(device, precision);
        const auto rates = sampleRate(multiplier.teraflops(), 3, [&] { multiplier.multiply(); });
        if (!multiplier.verify(totalOf([&](Total* total) { multiplier.addChecksum(total); }), 1, reporter))
            return false;
        reporter.samples(std::to_string(device), precision.name, rates);
    }
    return true;
}

bool burnIn(int device, double seconds, const Reporter& reporter) {
    const Multiplier multiplier(device, precisionsOf(device).back());
    const double once = secondsOnDevice([&] { multiplier.multiply(); });
    const double sampleSeconds = std::max(std::min(seconds, 1.0), seconds / mostBurnInSamples);
    const auto products = static_cast<Total>(std::ceil(sampleSeconds / once));

    std::vector<double> rates;
    for (double spent = 0; spent < seconds;) {
        double taken = 0;
        // Every result is summed on the device, so the card never waits for the host.
        const Total sum = totalOf([&](Total* total) {
            taken = secondsOnDevice([&] {
                for (Total product = 0; product < products; ++product) {
                    multiplier.multiply();
                    multiplier.addChecksum(total);
                }
            });
        });
        if (!multiplier.verify(sum, products, reporter))
            return false;
        rates.push_back(multiplier.teraflops() * static_cast<double>(products) / taken);
        spent += taken;
    }
    reporter.samples(std::to_string(device), "burn_in", rates);
    return true;
}

} // namespace pitwall::cuda
