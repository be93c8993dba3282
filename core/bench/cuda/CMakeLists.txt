# The device benchmark is a program of its own, so that nothing else needs the CUDA Toolkit.
find_package(CUDAToolkit QUIET)
if(NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET CUDA::cublas)
    if(PITWALL_REQUIRE_CUDA)
        message(FATAL_ERROR "nvcc and cuBLAS were not found")
    endif()
    message(STATUS "nvcc and cuBLAS were not found, so the device benchmark is not built")
    return()
endif()

# Only the kernels go through nvcc. The rest is plain C++, which the linters can read and the tests can run.
add_custom_command(OUTPUT kernels.o
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++17 -O3 -arch=all-major -I${PROJECT_SOURCE_DIR}
        -Xcompiler=-fPIE,-Wall,-Wextra,-Wconversion $<$<BOOL:${PITWALL_WERROR}>:-Werror=all-warnings>
        -c ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu -o kernels.o
    DEPENDS kernels.cu kernels.h patterns.h
    COMMAND_EXPAND_LISTS)

add_library(pitwall_cuda_host OBJECT gpu.cpp main.cpp product_tests.cpp reporter.cpp transfer_tests.cpp)
target_link_libraries(pitwall_cuda_host PUBLIC pitwall_options Threads::Threads)
target_include_directories(pitwall_cuda_host SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})

add_executable(pitwall-cuda-bench ${CMAKE_CURRENT_BINARY_DIR}/kernels.o)
target_link_libraries(pitwall-cuda-bench PRIVATE pitwall_cuda_host CUDA::cublas CUDA::cudart_static)
set_target_properties(pitwall-cuda-bench PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
