# The toolchain file for the compiler and libraries that packaging/setup.sh puts into build/conda.

cmake_path(SET PITWALL_CONDA NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../build/conda)
file(GLOB CMAKE_CXX_COMPILER ${PITWALL_CONDA}/bin/*-conda-linux-gnu-g++)
set(CMAKE_MAKE_PROGRAM ${PITWALL_CONDA}/bin/ninja CACHE FILEPATH "")
set(CMAKE_PREFIX_PATH ${PITWALL_CONDA})
# A toolkit on this machine is made for this machine's compiler.
set(CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit ON)
set(CMAKE_INSTALL_RPATH $ORIGIN/lib)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
